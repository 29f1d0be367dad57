package controlplane

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	gpu corev1.ResourceName = "nvidia.com/gpu"
	// hiddenGPUsAnnotation tells the stand-in kubelet how many GPUs to show.
	hiddenGPUsAnnotation = "stand-in.bufferkeeper.io/hidden-gpus"
)

// HideNewGPUs makes the nodes created from now on appear without their
// nvidia.com/gpu, as before a device plugin starts. The stand-in kubelet shows
// them after DevicesAfter.
func (c *Cluster) HideNewGPUs(ctx context.Context) error {
	// A webhook, because mutating admission policies differ between 1.34 and 1.36.
	if err := c.startGPUWebhook(ctx); err != nil {
		return fmt.Errorf("starting the GPU webhook: %w", err)
	}
	probe := Node("gpu-webhook-probe", nil, Resources(string(gpu)+"=1"))
	err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		node, err := c.Client.CoreV1().Nodes().Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && metav1.HasAnnotation(node.ObjectMeta, hiddenGPUsAnnotation), err
	})
	if err != nil {
		return fmt.Errorf("waiting for the GPU webhook: %w", err)
	}
	return nil
}

func (c *Cluster) startGPUWebhook(ctx context.Context) error {
	keyPair, err := tls.LoadX509KeyPair(filepath.Join(c.Dir, certFile), filepath.Join(c.Dir, keyFile))
	if err != nil {
		return err
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(reviewNode))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{keyPair}}
	// The API server drops spare connections mid-handshake, which is no fault.
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	c.onStop(server.Close)

	_, err = c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "hide-gpus-"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:         "hide-gpus.stand-in.bufferkeeper.io",
			ClientConfig: registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: c.credentials.certificate},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
			}},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	return err
}

func reviewNode(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var node corev1.Node
	if json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &node) != nil {
		http.Error(w, "not an admission review of a node", http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if count, has := node.Status.Allocatable[gpu]; has {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, hiddenGPUsAnnotation, count.String())
		delete(node.Status.Capacity, gpu)
		delete(node.Status.Allocatable, gpu)
		// Both were just decoded from JSON, so they encode.
		annotations, _ := json.Marshal(node.Annotations)
		status, _ := json.Marshal(node.Status)
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		response.Patch = fmt.Appendf(nil,
			`[{"op":"add","path":"/metadata/annotations","value":%s},{"op":"add","path":"/status","value":%s}]`, annotations, status)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

func showGPUs(node *corev1.Node) error {
	hidden, has := node.Annotations[hiddenGPUsAnnotation]
	if !has {
		return nil
	}
	count, err := resource.ParseQuantity(hidden)
	if err != nil {
		return fmt.Errorf("%s: %w", hiddenGPUsAnnotation, err)
	}
	delete(node.Annotations, hiddenGPUsAnnotation)
	for _, list := range []*corev1.ResourceList{&node.Status.Capacity, &node.Status.Allocatable} {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[gpu] = count
	}
	return nil
}
