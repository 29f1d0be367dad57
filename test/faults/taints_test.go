package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	fillLast     = "defaults: {fillLast: true}"
	awaitDevices = "- {name: gpu, awaitDevices: true, nodeTemplate: {allocatable: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 4}}}"
	showGPUs     = `{"status":{"capacity":{"nvidia.com/gpu":"4"},"allocatable":{"nvidia.com/gpu":"4"}}}`
)

type tainted = map[string]autoscaler.SoftTaints

func (s scene) checkTaints(want tainted) error {
	if got := s.OurTaints(); !maps.Equal(got, want) {
		return fmt.Errorf("our taints: %v, want %v", got, want)
	}
	return nil
}

func (s scene) wantTaints(want tainted) {
	s.T.Helper()
	rig.Must(s.T, s.checkTaints(want))
}

func (s scene) awaitTaints(want tainted) {
	s.T.Helper()
	rig.Eventually(s.T, func() error { return s.checkTaints(want) })
}

func taintPatch(taints []corev1.Taint) string {
	encoded, _ := json.Marshal(taints) // Taints always encode.
	return fmt.Sprintf(`{"spec":{"taints":%s}}`, encoded)
}

// theirs are soft taints of someone else's.
func theirs(count int) (taints []corev1.Taint) {
	for i := range count {
		taints = append(taints, corev1.Taint{Key: fmt.Sprint("example.com/", count-i), Value: "theirs", Effect: corev1.TaintEffectPreferNoSchedule})
	}
	return taints
}

func (s scene) wantOthersTaints(name string, want []corev1.Taint) {
	s.T.Helper()
	node, err := s.Client.CoreV1().Nodes().Get(s.T.Context(), name, metav1.GetOptions{})
	rig.Must(s.T, err)
	wantEqual(s.T.(*testing.T), "others' taints", autoscaler.SoftTaints(0).On(node.Spec.Taints), want)
}

// overtake adds a taint to a node just before each of the keeper's first patches of it.
func (s scene) overtake(name string, times int) {
	var patches atomic.Int64
	s.spoil(toNode(name), func(_ faultproxy.Request, w http.ResponseWriter, r *http.Request, server http.Handler) {
		if patch := int(patches.Add(1)); patch <= times {
			s.patchNode(name, taintPatch(theirs(patch)))
		}
		server.ServeHTTP(w, r)
	})
}

// admitsTaints is true if a dry run can put our taints on a node that lacks them, or take them off one that has them.
func (s scene) admitsTaints(name string, want autoscaler.SoftTaints) func() bool {
	return func() bool {
		node, err := s.Client.CoreV1().Nodes().Patch(context.Background(), name, types.MergePatchType, []byte(taintPatch(want.On(nil))), metav1.PatchOptions{DryRun: dryRun})
		return err == nil && autoscaler.SoftTaintsIn(node.Spec.Taints...) == want
	}
}

// lateGPUs is swap with fillLast, and a new node whose GPUs have yet to show.
func (s scene) lateGPUs() {
	s.swap()
	s.patchNode("web-04", taintPatch(autoscaler.OfHold.On(nil)))
	s.AddNode(newNode("gpu", "gpu-00"))
	s.keepFree(4, 0, awaitDevices, fillLast)
}

var afterLateGPUs = tainted{"web-02": autoscaler.FillLast, "gpu-00": autoscaler.AwaitingDevices}

func TestTaints(t *testing.T) {
	c := startCluster(t)
	taintsComeAndGo(c)
	taintsSurviveFaults(c)
	taintsDoNotStick(c)
}

func taintsComeAndGo(c cluster) {
	c.run("a policy without the new fields sends no taints", func(t *testing.T, s scene) {
		s.swap()
		s.AddNode(newNode("gpu", "gpu-00"))
		s.keepFree(4, 0, "- {name: gpu, nodeTemplate: {allocatable: {cpu: 8, nvidia.com/gpu: 4}}}")
		s.patchNode("web-02", taintPatch(theirs(2)))
		s.Pass().OK(t)
		s.WantHeld("web-02")
		s.wantTaints(nil)
		for _, node := range s.Nodes() {
			for _, fields := range node.ManagedFields {
				var owned map[string]json.RawMessage
				if rig.Must(t, json.Unmarshal(fields.FieldsV1.GetRawBytes(), &owned)); fields.Manager == "buffer-keeper" && owned["f:spec"] != nil {
					t.Errorf("the keeper owns %s of node %s", owned["f:spec"], node.Name)
				}
			}
		}
	})

	c.inBothModes("they come and go in the hold's patch", func(t *testing.T, s scene, pass func()) {
		s.web()
		s.patchNode("web-02", taintPatch(theirs(2)))
		s.keepFree(4, 0, fillLast)
		pass()
		s.wantTaints(tainted{"web-02": autoscaler.OfHold})
		s.wantWrites("nodes", 1)

		s.load("small", "web-02", "cpu=1")
		pass()
		s.wantTaints(tainted{"web-02": autoscaler.FillLast})

		s.keepFree(0, 0, fillLast)
		pass()
		s.WantHeld()
		s.wantTaints(nil)
		s.wantWrites("nodes", 3)
		s.wantOthersTaints("web-02", theirs(2))
	})

	c.run("the start-up taint goes while paused, and on a partial view", func(t *testing.T, s scene) {
		s.AddNodes("gpu", eightCPUs, "", "")
		s.keepFree(0, 0, awaitDevices)
		s.Pass().OK(t)
		s.wantTaints(tainted{"gpu-00": autoscaler.AwaitingDevices, "gpu-01": autoscaler.AwaitingDevices})

		s.Admin("pause").OK(t)
		s.Kube("patch", "node", "gpu-00", "--subresource=status", "-p", showGPUs)
		s.Pass().OK(t)
		s.wantTaints(tainted{"gpu-01": autoscaler.AwaitingDevices})

		s.Kube("-n", rig.Namespace, "patch", "configmap", "buffer-keeper-state", "-p", `{"data":{"paused":"false","state.json":"{"}}`)
		s.Kube("patch", "node", "gpu-01", "--subresource=status", "-p", showGPUs)
		s.Pass().Fails(t, "is damaged")
		s.wantTaints(nil)
	})

	c.run("release leaves none, also where there is no marker", func(t *testing.T, s scene) {
		s.lateGPUs()
		s.patchNode("web-03", taintPatch(autoscaler.OfHold.On(theirs(1))))
		s.patchNode("gpu-00", taintPatch(autoscaler.AwaitingDevices.On(nil)))
		rig.Contains(t, s.Admin("release", "--dry-run").OK(t).Stdout, "node/web-03 untainted (dry run)")
		rig.Contains(t, s.Admin("release").OK(t).Stdout, "node/gpu-00 untainted", "node/web-03 untainted", "node/web-04 released")
		s.wantTaints(nil)
		s.wantOthersTaints("web-03", theirs(1))
	})
}

func taintsSurviveFaults(c cluster) {
	const startup, state, hold, release = 1, 1, 1, 1
	for done := range startup + state + hold + release + 1 {
		c.run(fmt.Sprintf("killed after %d writes", done), func(t *testing.T, s scene) {
			s.lateGPUs()
			s.killAfter(done)
			left := s.OurTaints()
			if first := left["gpu-00"] != 0; first != (done > 0) {
				t.Errorf("the start-up taint is not the first write: %v", left)
			}
			delete(left, "gpu-00")
			wantEqual(t, "nodes with the taints of a hold", slices.Sorted(maps.Keys(left)), s.Held())

			s.Pass().OK(t)
			s.wantTaints(afterLateGPUs)
		})
	}

	for name, times := range map[string]int{"web-02": 3, "gpu-00": 12} {
		c.run("taints that come meanwhile are kept on "+name, func(t *testing.T, s scene) {
			s.lateGPUs()
			s.overtake(name, times)
			s.Pass().OK(t)
			s.wantTaints(afterLateGPUs)
			s.wantOthersTaints(name, theirs(times))
		})
	}

	c.run("a held node gets both its patches with no conflict", func(t *testing.T, s scene) {
		s.AddNode(newNode("gpu", "gpu-00"))
		s.keepFree(0, 0, awaitDevices, "defaults: {emptyNodes: 1}")
		s.Pass().OK(t)
		s.wantTaints(tainted{"gpu-00": autoscaler.OfHold | autoscaler.AwaitingDevices})
		s.wantWrites("nodes", 2)
	})

	c.run("a failed hold and an unstored state keep no other taint back", func(t *testing.T, s scene) {
		s.lateGPUs()
		s.patchNode("web-03", taintPatch(autoscaler.OfHold.On(nil)))
		s.spoil(func(r faultproxy.Request) bool { return toNode("web-02")(r) || to(faultproxy.Create, "configmaps")(r) },
			func(_ faultproxy.Request, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.WriteHeader(http.StatusInternalServerError)
			})
		s.Pass().Fails(t, "cannot patch node web-02", "cannot store ConfigMap")
		s.wantTaints(tainted{"web-04": autoscaler.OfHold, "gpu-00": autoscaler.AwaitingDevices})
	})
}

func taintsDoNotStick(c cluster) {
	c.run("a controller erases them", func(t *testing.T, s scene) {
		s.web()
		s.keepFree(4, 0, fillLast)
		keeper := s.Daemon()
		for range 3 {
			s.awaitTaints(tainted{"web-02": autoscaler.OfHold})
			s.patchNode("web-02", taintPatch(nil))
		}
		keeper.AwaitPasses(5)
		s.WantHeld("web-02")
		s.wantWrites("nodes", 3)
		rig.Contains(t, s.wantEvents("TaintErased", 1)[0].Message, "web-02", "buffer-keeper-fill-last")
	})

	for name, test := range map[string]struct {
		response *admissionv1.AdmissionResponse
		cause    string
	}{
		"refuses": {denial(http.StatusForbidden), frozen},
		"strips": {&admissionv1.AdmissionResponse{
			Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[{"op": "remove", "path": "/spec/taints"}]`),
		}, "undid the change"},
	} {
		c.run("a webhook "+name+" them, and the hold stays", func(t *testing.T, s scene) {
			s.web()
			s.keepFree(4, 0, fillLast)
			lift := s.restrict(s.webhook(registrationv1.Update, "nodes", "has(object.spec.taints)", test.response), s.admitsTaints("web-02", autoscaler.OfHold))
			s.Pass().OK(t)
			s.WantHeld("web-02")
			rig.Contains(t, s.wantEvents("TaintRefused", 1)[0].Message, "web-02", test.cause)

			before, keeper := len(s.Writes("nodes")), s.Daemon()
			keeper.AwaitPasses(8)
			s.wantWrites("nodes", before+3)
			if status := s.Status(); status.Error != "" || len(status.Plan.Warnings) != 1 {
				t.Errorf("the status is %+v, with %v", status, status.Plan.Warnings)
			}
			keeper.Stop()

			lift()
			s.Pass().OK(t)
			s.wantTaints(tainted{"web-02": autoscaler.OfHold})
		})
	}

	c.run("a webhook keeps them on, and release says so", func(t *testing.T, s scene) {
		s.lateGPUs()
		s.restrict(s.webhook(registrationv1.Update, "nodes", "!has(object.spec.taints)", denial(http.StatusForbidden)), s.admitsTaints("web-04", 0))
		s.Admin("release").Fails(t, "cannot take our taints off node web-04", frozen)
		s.WantHeld()
	})
}
