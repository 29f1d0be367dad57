package faults

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/clusterautoscaler"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const frozen = "it is frozen"

var dryRun = []string{metav1.DryRunAll}

// The server takes up a change of admission a moment after it is stored.
func (s scene) awaitAdmission(admits func() bool, want bool) {
	rig.Eventually(s.T, func() error {
		if admits() != want {
			return fmt.Errorf("admission is not yet %t", want)
		}
		return nil
	})
}

func (s scene) admitsHold() bool {
	node, err := s.Client.CoreV1().Nodes().Patch(context.Background(), "web-02", types.MergePatchType, []byte(holdPatch), metav1.PatchOptions{DryRun: dryRun})
	return err == nil && node.Annotations[clusterautoscaler.ScaleDownDisabledAnnotation] == "true"
}

func (s scene) admitsPod() bool {
	_, err := s.Client.CoreV1().Pods(rig.Namespace).Create(context.Background(), controlplane.Pod(rig.Namespace, "probe", "", nil), metav1.CreateOptions{DryRun: dryRun})
	return err == nil
}

// restrict applies manifests that turn admits false, and returns what lifts them. The end of the test does so too.
func (s scene) restrict(manifests string, admits func() bool) (lift func()) {
	s.Apply(manifests)
	lift = sync.OnceFunc(func() {
		_, err := s.Kubectl(context.Background(), manifests, "delete", "-f", "-")
		rig.Must(s.T, err)
		s.awaitAdmission(admits, true)
	})
	s.T.Cleanup(lift)
	s.awaitAdmission(admits, false)
	return lift
}

// webhook serves one answer, and returns the manifest that registers it. With none, the webhook fails.
func (s scene) webhook(operation registrationv1.OperationType, resource, condition string, response *admissionv1.AdmissionResponse) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || response == nil {
			http.Error(w, frozen, http.StatusInternalServerError)
			return
		}
		review.Response = response.DeepCopy()
		review.Response.UID = review.Request.UID
		_ = json.NewEncoder(w).Encode(review) // The API server reports a broken answer.
	}))
	s.T.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: freeze}
webhooks:
- name: freeze.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [%s], resources: [%s]}]
  matchConditions: [{name: frozen, expression: %q}]
`, server.URL, base64.StdEncoding.EncodeToString(authority), operation, resource, condition)
}

func denial(code int32) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{Result: &metav1.Status{Code: code, Message: frozen}}
}

func policyAgainst(nodes string) string {
	return `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes], resourceNames: [` + nodes + `]}]}
  validations: [{expression: "false", message: ` + frozen + `}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze}
spec: {policyName: freeze, validationActions: [Deny]}
`
}

func TestAdmission(t *testing.T) {
	c := startCluster(t)

	onOneNode := func(response *admissionv1.AdmissionResponse) func(scene) string {
		return func(s scene) string {
			return s.webhook(registrationv1.Update, "nodes", "object.metadata.name == 'web-02'", response)
		}
	}
	strip := &admissionv1.AdmissionResponse{
		Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[{"op": "remove", "path": "/metadata/annotations"}]`),
	}
	for name, test := range map[string]struct {
		manifests func(scene) string
		cause     string
	}{
		"a webhook denies":          {onOneNode(denial(http.StatusForbidden)), frozen},
		"a webhook answers 404 for": {onOneNode(denial(http.StatusNotFound)), frozen},
		"a webhook fails for":       {onOneNode(nil), "failed calling webhook"},
		"a webhook strips":          {onOneNode(strip), "undid the change"},
		"a policy denies":           {func(scene) string { return policyAgainst("web-02") }, frozen},
	} {
		c.run(name+" one node, and another stands in", func(t *testing.T, s scene) {
			s.web()
			s.restrict(test.manifests(s), s.admitsHold)
			s.Pass().Fails(t, "cannot patch node web-02", test.cause)
			s.WantHeld("web-03")
			rig.Contains(t, s.wantEvents("HoldRefused", 1)[0].Message, "web-02", test.cause)
			s.Pass().OK(t)
			s.wantWrites("nodes", 2)

			s.patchNode("web-03", erasePatch)
			s.Daemon().AwaitPasses(5)
			s.WantHeld("web-03")
			s.wantWrites("nodes", 4)
		})
	}

	c.run("one pass gets past several nodes that refuse", func(t *testing.T, s scene) {
		s.web()
		s.restrict(policyAgainst("web-02, web-03"), s.admitsHold)
		s.Pass().Fails(t, frozen)
		s.WantHeld("web-04")
	})

	c.run("a pinned node that refuses serves without a hold", func(t *testing.T, s scene) {
		s.swap()
		s.restrict(policyAgainst("web-02"), s.admitsHold)
		s.Daemon().AwaitMetric(`passes_total{result="Succeeded"}`, 3)
		s.WantHeld()
		s.wantWrites("nodes", 2) // The refused hold, and the release of web-04.
	})

	c.run("a node that refuses its release keeps the hold, and is named", func(t *testing.T, s scene) {
		s.web()
		s.patchNode("web-02", holdPatch)
		s.keepFree(1, 0)
		lift := s.restrict(policyAgainst("web-02"), s.admitsHold)
		s.Pass().Fails(t, "cannot patch node web-02", frozen)
		s.WantHeld("web-02")
		lift()
		s.Pass().OK(t)
		s.WantHeld()
	})

	c.inBothModes("a webhook refuses the placeholder", func(t *testing.T, s scene, pass func()) {
		s.webAndCI()
		lift := s.restrict(s.webhook(registrationv1.Create, "pods", "true", denial(http.StatusForbidden)), s.admitsPod)
		pass()
		s.WantHeld("web-02")
		rig.Contains(t, s.wantEvents("PlaceholderRefused", 1)[0].Message, "group ci", frozen)

		lift()
		pass()
		s.wantPlaceholders(2)
		s.wantEvents("OrderPlaced", 1)
	})

	c.run("a quota refuses the second placeholder", func(t *testing.T, s scene) {
		s.webAndCI()
		// The status is the work of a controller that does not run here.
		quotas := s.Client.CoreV1().ResourceQuotas(rig.Namespace)
		quota, err := quotas.Create(t.Context(), &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Name: "few"}, Spec: corev1.ResourceQuotaSpec{Hard: controlplane.Resources("pods=1")},
		}, metav1.CreateOptions{})
		rig.Must(t, err)
		t.Cleanup(func() {
			rig.Must(t, quotas.Delete(context.Background(), quota.Name, metav1.DeleteOptions{}))
			s.awaitAdmission(s.admitsPod, true)
		})
		for _, used := range []string{"pods=1", "pods=0"} {
			quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: controlplane.Resources(used)}
			quota, err = quotas.UpdateStatus(t.Context(), quota, metav1.UpdateOptions{})
			rig.Must(t, err)
			s.awaitAdmission(s.admitsPod, used == "pods=0")
		}

		s.Pass().Fails(t, "exceeded quota: few")
		s.WantHeld("web-02")
		s.wantPlaceholders(1)
		rig.Contains(t, s.wantEvents("PlaceholderRefused", 1)[0].Message, "exceeded quota: few")
	})

	c.run("the placeholder is restricted, and has the policy's image and priority class", func(t *testing.T, s scene) {
		lax := controlplane.Pod(rig.Namespace, "lax", "", nil)
		lax.Spec.Containers[0].SecurityContext = nil
		_, err := s.Client.CoreV1().Pods(rig.Namespace).Create(t.Context(), lax, metav1.CreateOptions{})
		rig.Contains(t, fmt.Sprint(err), `violates PodSecurity "restricted`)

		s.webAndCI()
		s.keepFree(4, 12, "placeholder: {image: example.com/pause:1, priorityClassName: spare}")
		s.Pass().Fails(t, "no PriorityClass with name spare")
		s.Kube("create", "priorityclass", "spare", "--value=-5")
		rig.Eventually(t, func() error {
			s.Pass()
			return s.checkPlaceholders(2)
		})
		for _, pod := range s.Placeholders() {
			if container := pod.Spec.Containers[0]; container.Image != "example.com/pause:1" || *pod.Spec.Priority != -5 || len(container.Resources.Requests) > 0 {
				t.Errorf("the placeholder is %+v", pod.Spec)
			}
		}
	})
}
