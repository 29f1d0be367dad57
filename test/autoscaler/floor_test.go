package autoscaler

import (
	"testing"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
)

const quarterWithRefill = "defaults: {scaleDownBufferRatio: 0.25, refill: true, newPodScaleUpDelay: 0s}"

func TestScaleDownStopsAtTheFloor(t *testing.T) {
	s := newScene(t, controlplane.Options{ControllerManager: true})
	kept, alone := pool{group: "kept", allocatable: eightCPUs}, pool{group: "alone", allocatable: eightCPUs}
	for _, p := range []pool{kept, alone} {
		s.addNodes(p, make([]string, 20)...)
		s.deploy(20, appPod(p.group, "cpu=2", p.selector()))
		s.awaitRunning(p.group, 20)
	}
	s.startKeeper("groups: [{name: kept, scaleDownBufferRatio: 0.3}]")
	s.startAutoscaler(kept, alone)

	s.awaitNodes(kept, 8)
	s.awaitNodes(alone, 5)
	s.awaitRunning(kept.group, 20)
	s.awaitRunning(alone.group, 20)
	s.settle()
	s.want("nodes with a buffer", len(s.nodesOf(kept)), 8)
	s.want("nodes without", len(s.nodesOf(alone)), 5)
	s.want("nodes bought back", s.autoscaler.bought(kept), 0)
	t.Logf("writes to nodes: %d", len(s.Writes("nodes")))
}

func TestAfterASpikeTheGroupReturnsToItsFloor(t *testing.T) {
	s := newScene(t, controlplane.Options{ControllerManager: true})
	web := pool{group: "web", allocatable: fourCPUs}
	s.addNodes(web, "", "", "")
	s.deploy(7, appPod("steady", "cpu=1", nil)) // Two nodes would hold them, and the floor needs three.
	s.awaitRunning("steady", 7)
	s.startKeeper(quarterWithRefill)
	s.startAutoscaler(web)

	s.deploy(11, appPod("spike", "cpu=1", nil))
	s.awaitRunning("spike", 11)
	s.awaitNodes(web, 6)
	s.await("placeholders", 0, func() int { return len(s.Placeholders()) })
	placed := s.orders("web", orders.Placed)

	s.Kube("delete", "deployment", "spike")
	s.awaitNodes(web, 3)
	s.awaitRunning("steady", 7)
	s.settle()
	s.want("nodes", len(s.nodesOf(web)), 3)
	s.want("nodes bought", s.autoscaler.bought(web), 3)
	s.want("orders since the peak", s.orders("web", orders.Placed)-placed, 0)
}

func TestTheBufferTakesOverFromPausePods(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	web := pool{group: "web", allocatable: fourCPUs}
	s.addNodes(web, "cpu=4", "")
	s.Apply(pauseClass)
	s.AddPod(pausePod("cpu=4", web))
	s.awaitRunning("pause", 1)
	s.startKeeper("ignorePods: {matchLabels: {app: pause}}\n" + quarterWithRefill)
	s.startAutoscaler(web)
	s.awaitResult("web", verdict.NothingNeeded)

	s.DeletePods(s.podsOf("pause")[0].Name)
	s.settle()
	s.WantHeld("web-01")
	s.want("orders", s.orders("web", orders.Placed), 0)
	s.want("nodes bought", s.autoscaler.bought(web), 0)
}
