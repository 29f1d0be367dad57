package faults

import (
	"maps"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/clusterautoscaler"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// passWith makes a single pass, and a change just before the server gets the pass's first such request.
func (s scene) passWith(at match, change func()) {
	s.T.Helper()
	s.slowPassWith(at, 0, change)
}

// slowPassWith also dates the answer to that request, as if it had taken so long.
func (s scene) slowPassWith(at match, took time.Duration, change func()) {
	s.T.Helper()
	held := newGate()
	s.spoil(first(1, at), func(request faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
		held.fault(request, shiftedWriter{w, took}, r, next)
	})
	keeper := s.Daemon("--interval=0")
	s.awaitGate(held)
	change()
	held.open()
	if code := keeper.Wait(); code != 0 {
		s.T.Fatalf("exit code %d", code)
	}
}

func (s scene) wantAnnotations(name string, want map[string]string) {
	s.T.Helper()
	node, err := s.Client.CoreV1().Nodes().Get(s.T.Context(), name, metav1.GetOptions{})
	rig.Must(s.T, err)
	if !maps.Equal(node.Annotations, want) {
		s.T.Fatalf("%s has %v, want %v", name, node.Annotations, want)
	}
}

func TestChangesInTheMiddleOfAPass(t *testing.T) {
	c := startCluster(t)
	const disabled = clusterautoscaler.ScaleDownDisabledAnnotation

	for _, node := range []string{"web-02", "web-04"} {
		c.run("a heartbeat of "+node+" costs one more try", func(t *testing.T, s scene) {
			s.swap()
			s.passWith(toNode(node), func() {
				heartbeat := newNode("web", node)
				current, err := s.Client.CoreV1().Nodes().Get(t.Context(), node, metav1.GetOptions{})
				rig.Must(t, err)
				heartbeat.ObjectMeta, heartbeat.Status.Conditions[0].Message = current.ObjectMeta, "still here"
				_, err = s.Client.CoreV1().Nodes().UpdateStatus(t.Context(), heartbeat, metav1.UpdateOptions{})
				rig.Must(t, err)
			})
			s.WantHeld("web-02")
			s.wantWrites("nodes", 3)
		})
	}

	c.run("the node to hold is deleted, and another takes its place", func(t *testing.T, s scene) {
		s.web()
		s.passWith(toNode("web-02"), func() { s.deleteNode("web-02") })
		s.WantHeld("web-03")
	})

	c.run("the node to hold is made anew in another group, and the old hold stays", func(t *testing.T, s scene) {
		s.swap()
		s.passWith(toNode("web-02"), func() {
			s.deleteNode("web-02")
			s.AddNode(newNode("other", "web-02"))
		})
		s.WantHeld("web-04")
		s.wantWrites("nodes", 1)
	})

	c.run("an operator lets go of the node to hold", func(t *testing.T, s scene) {
		s.web()
		s.passWith(toNode("web-02"), func() { s.patchNode("web-02", `{"metadata":{"annotations":{"`+disabled+`":"false"}}}`) })
		s.WantHeld("web-03")
		s.wantAnnotations("web-02", map[string]string{disabled: "false"})
	})

	c.run("the node to release is deleted", func(t *testing.T, s scene) {
		s.swap()
		s.passWith(toNode("web-04"), func() { s.deleteNode("web-04") })
		s.WantHeld("web-02")
		s.wantEvents("BufferReleased", 0)
	})

	c.run("the node to release is made anew, with another's hold", func(t *testing.T, s scene) {
		s.swap()
		node := newNode("web", "web-04")
		node.Annotations = map[string]string{disabled: "true"}
		s.passWith(toNode("web-04"), func() {
			s.deleteNode("web-04")
			s.AddNode(node)
		})
		s.wantAnnotations("web-04", node.Annotations)
	})

	c.run("the pause switch comes just before the order", func(t *testing.T, s scene) {
		s.webAndCI()
		s.keepFree(4, 1)
		s.Pass().OK(t)
		s.keepFree(0, 12)
		s.passWith(to(faultproxy.Update, "configmaps"), func() { s.Admin("pause").OK(t) })
		s.WantHeld("web-02")
		s.wantWrites("pods", 0)
	})

	c.run("a plan that has grown old releases nothing", func(t *testing.T, s scene) {
		s.swap()
		s.slowPassWith(toNode("web-02"), 10*time.Minute, func() { s.load("burst", "web-02", "cpu=7") })
		s.WantHeld("web-02", "web-04")
		s.wantWrites("nodes", 1)
	})
	c.run("a plan that has grown old orders nothing", func(t *testing.T, s scene) {
		s.webAndCI()
		s.slowPassWith(toNode("web-02"), 10*time.Minute, func() {
			s.AddNode(newNode("ci", "ci-01"))
			s.AddNode(newNode("ci", "ci-02"))
		})
		s.wantWrites("pods", 0)
	})

	c.run("a controller that keeps erasing the hold causes no storm", func(t *testing.T, s scene) {
		s.web()
		s.spoil(to(faultproxy.Patch, "nodes"), func(request faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(w, r)
			s.patchNode(request.Name, erasePatch)
		})
		keeper := s.Daemon()
		keeper.AwaitLog("something keeps erasing the hold on node web-02")
		keeper.AwaitPasses(10)
		writes := s.Writes("nodes")
		if len(writes) < 3 {
			t.Fatalf("the writes were %v", writes)
		}
		for i := 3; i < len(writes); i++ {
			if writes[i].Time.Sub(writes[i-1].Time) < 15*time.Second {
				t.Fatalf("the writes were %v", writes)
			}
		}
		s.wantEvents("HoldErased", 1)
	})
}
