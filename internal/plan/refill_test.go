package plan_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
)

func refilling(settings string) string { return general("refill: true, " + settings) }

func TestRefill(t *testing.T) {
	ratio := refilling("scaleDownBufferRatio: 0.25")
	spareGPU := refilling("minFree: {nvidia.com/gpu: 1}")
	gpuNode := func(podAge time.Duration) *cluster {
		return loaded(spareGPU, 0).change("a", Size("nvidia.com/gpu=1")).with(Pod("a", "nvidia.com/gpu=1", PodAged(podAge)))
	}
	lateGPU := gpuNode(time.Hour)
	lateGPU.join("b")
	paused, partial := loaded(ratio, 8), loaded(ratio, 8)
	paused.rest.State.Paused, partial.rest.Gaps = true, []error{errors.New("the state is damaged")}
	emptied := loaded(refilling("spareNodes: 1"), 0).change("a", Label("karpenter.sh/nodepool", "ci"))
	emptied.pass(t)
	emptied.remove("a")
	const template = "nodeTemplate: {allocatable: {cpu: 8, memory: 32Gi}}"

	runGroupCases(t, []groupCase{
		{name: "14 of 16 CPUs used", result: verdict.Ordering, add: 1, cluster: loaded(ratio, 4, 4, 3, 3).change("a b c d", Size("cpu=4"))},
		{name: "the new nodes raise the target", result: verdict.Ordering, add: 4, cluster: loaded(refilling("scaleDownBufferRatio: 0.5"), 8, 8, 8, 8)},
		{name: "maxRefillStep", result: verdict.Ordering, add: 2, cluster: loaded(refilling("spareNodes: 5, maxRefillStep: 2"), 8)},
		{name: "a new node is like the largest", result: verdict.Ordering, add: 1, cluster: loaded(refilling("minFree: {cpu: 16}"), 8, 16).change("b", Size("cpu=16"))},
		{name: "with its DaemonSets", result: verdict.Ordering, add: 2, cluster: loaded(refilling("minFree: {cpu: 8}"), 7).with(Pod("a", "cpu=1", Daemon))},
		{name: "a surge", result: verdict.WaitingForPods, cluster: loaded(ratio, 5).with(Pod("a", "cpu=3", PodAged(29*time.Second)))},
		{name: "a surge that lasts", result: verdict.Ordering, add: 1, cluster: loaded(ratio, 5).with(Pod("a", "cpu=3", PodAged(30*time.Second)))},
		{name: "GPU pods settle later", result: verdict.WaitingForPods, cluster: gpuNode(59 * time.Second)},
		{name: "a settled GPU pod", result: verdict.Ordering, add: 1, cluster: gpuNode(time.Minute)},
		{name: "a GPU that shows late", result: verdict.Holding, hold: "b", cluster: lateGPU},
		{name: "a GPU node of unknown size", result: verdict.WaitingForNodes, message: "show its GPUs", cluster: loaded(spareGPU, 0).change("a", Young, GPUSign)},
		{name: "pending pods", result: verdict.NothingNeeded, cluster: loaded(ratio, 5).with(Pod("", "cpu=8"))},
		{name: "an upgrade cordons every node", result: verdict.WaitingForNodes, message: "leaving", cluster: loaded(ratio, 6, 6).change("a b", Cordoned)},
		{name: "a broken node", result: verdict.WaitingForNodes, message: "broken", cluster: loaded(ratio, 8, 0).change("b", NotReady)},
		{name: "a node that was let go", result: verdict.WaitingForNodes, cluster: loaded(ratio, 8, 0).change("b", ScaleDownDisabled("false"))},
		{name: "a starting node counts", result: verdict.Ordering, hold: "b", add: 1, cluster: loaded(refilling("spareNodes: 2"), 8, 0).change("b", Young, NotReady)},
		{name: "up to the ceiling", result: verdict.Ordering, hold: "b", add: 1, cluster: loaded(refilling("spareNodes: 5, maxExtraNodes: 2"), 8, 0)},
		{name: "at the ceiling", result: verdict.AtCeiling, hold: "b", cluster: loaded(refilling("spareNodes: 5, maxExtraNodes: 1"), 8, 0)},
		{name: "nodes yet to be removed count against it", result: verdict.AtCeiling,
			cluster: loaded(refilling("minFree: {cpu: 16}, maxExtraNodes: 1"), 8, 0).change("b", ScaleDownDisabled("false"))},
		{name: "so do broken ones, which may only be slow", result: verdict.WaitingForNodes, message: "broken",
			cluster: loaded(refilling("spareNodes: 5, maxExtraNodes: 1"), 8, 0).change("b", NotReady)},
		{name: "a resource that no node has", result: verdict.OutOfReach, message: "would not help", cluster: loaded(spareGPU, 8)},
		{name: "DaemonSets eat the ratio", result: verdict.OutOfReach, cluster: loaded(ratio, 1).with(Pod("a", "cpu=7", Daemon))},
		{name: "no label to select by", result: verdict.OutOfReach, message: "nodeSelector",
			cluster: loaded(ratio, 8).change("a", NoPool, Annotation("cluster.x-k8s.io/owner-name", "general"))},
		{name: "no node and no template", result: verdict.OutOfReach, message: "nodeTemplate", cluster: loaded(refilling("nodeSelector: {pool: ci}, minFree: {cpu: 1}"))},
		{name: "no node, but a template", result: verdict.Ordering, add: 2, cluster: loaded(refilling("nodeSelector: {pool: ci}, spareNodes: 2, " + template))},
		{name: "no node, and one key in groupBy", result: verdict.Ordering, add: 1, cluster: loaded("groupBy: [{label: pool}]\n" + refilling("spareNodes: 1, "+template))},
		{name: "no node, in a NodePool", result: verdict.OutOfReach, message: "Karpenter",
			cluster: loaded(refilling("nodeSelector: {karpenter.sh/nodepool: ci}, spareNodes: 1, " + template))},
		{name: "no node, and a NodePool's label in the template", result: verdict.OutOfReach, message: "Karpenter",
			cluster: loaded(refilling("nodeSelector: {pool: ci}, spareNodes: 1, nodeTemplate: {allocatable: {cpu: 8}, labels: {karpenter.sh/nodepool: ci}}"))},
		{name: "no node, and the last one was Karpenter's", result: verdict.OutOfReach, message: "Karpenter", cluster: emptied},
		{name: "paused", result: verdict.Paused, cluster: paused},
		{name: "a partial view", result: verdict.Short, message: "partial", cluster: partial},
	})
}

func TestAnEmptyGroupIsRefilledInItsLastShape(t *testing.T) {
	c := loaded(refilling("minFree: {cpu: 7}"), 0).change("a", Taint("team=ci")).with(Pod("a", "cpu=1", Daemon))
	c.pass(t)
	c.remove("a")
	c.policy = refilling("minFree: {cpu: 8}")
	p := c.pass(t)
	expect(t, "addNodes", p.Groups[0].AddNodes, 2)
	expect(t, "warnings", warnings(p), "")
	expect(t, "selector", fmt.Sprint(p.CreatePlaceholders[0].Spec.NodeSelector), "map[nodepool:general]")
	expect(t, "tolerations", asJSON(t, p.CreatePlaceholders[0].Spec.Tolerations), `[{"key":"team","operator":"Equal","value":"ci","effect":"NoSchedule"}]`)
}

func TestAnEmptyZoneIsRefilled(t *testing.T) {
	c := loaded(refilling("spareNodes: 1, perZone: true, zones: [east, west]"), 0).change("a", Zone("east"))
	p := c.pass(t)
	expect(t, "east", groupOf(t, p, "general/east").Result, verdict.Holding)
	expect(t, "west", groupOf(t, p, "general/west").AddNodes, 1)
	expect(t, "zone", p.CreatePlaceholders[0].Spec.NodeSelector[corev1.LabelTopologyZone], "west")
}
