package autoscaler

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	oneGPU      = "nvidia.com/gpu=1"
	gpuNode     = eightCPUs + "," + oneGPU
	gpuTemplate = "nodeTemplate: {allocatable: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}}"
)

func newSceneWithLateGPUs(t *testing.T) *scene {
	t.Helper()
	s := newScene(t, controlplane.Options{})
	rig.Must(t, s.HideNewGPUs(t.Context()))
	return s
}

// showGPUs starts a second stand-in kubelet, which hides none.
func (s *scene) showGPUs() {
	s.T.Helper()
	rig.Must(s.T, s.StartKubelet(s.T.Context(), controlplane.KubeletOptions{ReadyAfter: bootTime}))
}

func TestASpareGPUThatShowsLateIsBoughtOnce(t *testing.T) {
	const lateScans = 50
	s := newSceneWithLateGPUs(t)
	label := map[string]string{gpuLabel: "a100"}
	labelled, bare := pool{group: "labelled", allocatable: gpuNode, labels: label}, pool{group: "bare", allocatable: gpuNode}
	pauseLabelled, pauseBare := pool{group: "pause-labelled", allocatable: gpuNode, labels: label}, pool{group: "pause-bare", allocatable: gpuNode}
	pools := []pool{labelled, bare, pauseLabelled, pauseBare}
	s.Apply(pauseClass)
	s.AddPod(pausePod(oneGPU, pauseLabelled))
	s.AddPod(pausePod(oneGPU, pauseBare))
	s.startKeeper(fmt.Sprintf(`
groups:
- {name: labelled, nodeSelector: {%[1]s: labelled}, spareNodes: 1, refill: true, %[2]s}
- {name: bare, nodeSelector: {%[1]s: bare}, spareNodes: 1, refill: true, %[2]s}`, rig.GroupLabel, gpuTemplate))
	s.startAutoscaler(pools...)

	for _, p := range pools {
		s.await("a first node in "+p.id(), 1, func() int { return min(s.autoscaler.bought(p), 1) })
	}
	s.autoscaler.awaitScans(lateScans)
	s.want("orders that succeeded with no GPU", s.orders("labelled", orders.Succeeded)+s.orders("bare", orders.Succeeded), 0)
	s.showGPUs()
	s.awaitRunning("pause", 2)
	s.settle()

	for _, p := range []pool{labelled, bare} {
		s.want("nodes bought in "+p.id(), s.autoscaler.bought(p), 1)
		s.want("held nodes in "+p.id(), len(s.holdsIn(p)), 1)
		s.want("orders that succeeded in "+p.id(), s.orders(p.group, orders.Succeeded), 1)
	}
	s.want("placeholders", len(s.Placeholders()), 0)
	s.want("nodes bought by a pause pod, with the label", s.autoscaler.bought(pauseLabelled), 1)
	wasted := s.autoscaler.bought(pauseBare)
	if wasted < 2 {
		t.Errorf("without the label a pause pod bought %d nodes, so the GPUs were not late enough to show anything", wasted)
	}
	t.Logf("nodes bought by a pause pod, without the label: %d", wasted)
}

func TestARealPodBuysOneNodeWithAwaitDevices(t *testing.T) {
	const lateScans = 40
	s := newSceneWithLateGPUs(t)
	fromZero, withSibling, alone := pool{group: "zero", allocatable: gpuNode}, pool{group: "sibling", allocatable: gpuNode}, pool{group: "alone", allocatable: gpuNode}
	pools := []pool{fromZero, withSibling, alone}
	s.addNodes(withSibling, oneGPU)
	s.Kube("patch", "node/sibling-00", "--subresource=status", "-p", `{"status": {"capacity": {"nvidia.com/gpu": "1"}, "allocatable": {"nvidia.com/gpu": "1"}}}`)
	s.SetPolicy(fmt.Sprintf("groups: [{name: zero, awaitDevices: true, %s}, {name: sibling, awaitDevices: true}]", gpuTemplate))
	s.keeper = s.Daemon("--interval=15s") // The default, so that only an event can bring the taint in time.
	s.keeper.AwaitMetric(`passes_total{result="Succeeded"}`, 1)
	s.startAutoscaler(pools...)

	for _, p := range pools {
		s.AddPod(appPod("job", oneGPU, p.selector()))
	}
	for _, p := range pools {
		s.await("a first node in "+p.id(), 1, func() int { return min(s.autoscaler.bought(p), 1) })
	}
	s.autoscaler.awaitScans(lateScans)
	s.showGPUs()
	s.awaitRunning("job", len(pools))
	s.await("nodes that still have a taint", 0, func() int {
		return len(slices.DeleteFunc(slices.Concat(s.nodesOf(fromZero), s.nodesOf(withSibling)), func(n corev1.Node) bool { return len(n.Spec.Taints) == 0 }))
	})

	s.want("nodes bought from zero", s.autoscaler.bought(fromZero), 1)
	s.want("nodes bought beside a sibling", s.autoscaler.bought(withSibling), 1)
	wasted := s.autoscaler.bought(alone)
	if wasted < 2 {
		t.Errorf("the autoscaler alone bought %d nodes, so the GPUs were not late enough to show anything", wasted)
	}
	t.Logf("nodes bought by the autoscaler alone: %d", wasted)
}

func TestAnAwaitedGPUNodeStaysUntilItsTimeout(t *testing.T) {
	s := newSceneWithLateGPUs(t)
	// Without its GPU label the autoscaler takes such a node for idle. At their maximum the pools cannot grow instead.
	awaited, alone := pool{group: "awaited", allocatable: gpuNode, maxNodes: 1}, pool{group: "alone", allocatable: gpuNode, maxNodes: 1}
	for _, p := range []pool{awaited, alone} {
		s.addNodes(p, "")
		s.AddPod(appPod(p.group, oneGPU, p.selector()))
	}
	created := s.nodesOf(awaited)[0].CreationTimestamp.Time
	const policy = "groups: [{name: awaited, scaleDownBufferRatio: 0.1, nodeStartupTimeout: %s, " + gpuTemplate + "}]"
	s.startKeeper(fmt.Sprintf(policy, time.Hour))
	s.startAutoscaler(awaited, alone)

	s.awaitGone("alone-00")
	s.settle()
	if holds := s.holdsIn(awaited); !maps.Equal(holds, map[string]keep.Reason{"awaited-00": keep.AwaitingGPU}) {
		t.Fatalf("holds: %v, want the awaited node", holds)
	}

	// The timeout is set only now, so that a slow machine cannot reach it early.
	timeout := time.Since(created).Round(time.Second) + 5*time.Second
	s.SetPolicy(fmt.Sprintf(policy, timeout))
	s.AwaitHeld()
	if age := time.Since(created); age < timeout {
		t.Errorf("released at the age of %s, before the timeout of %s", age, timeout)
	}
	s.awaitGone("awaited-00")
}

func (s *scene) awaitGone(node string) {
	s.T.Helper()
	s.Kube("wait", "--for=delete", "node/"+node, "--timeout="+patience.String())
}
