package plan_test

import (
	"fmt"
	"math/big"
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
	"github.com/bufferkeeper/buffer-keeper/internal/words"
)

func TestAccounting(t *testing.T) {
	for _, tc := range []struct {
		name    string
		cluster *cluster
		// CPUs: buffer, stranded, removable, and free once the autoscaler is done.
		cpus  string
		extra int
	}{
		{"a quarter", loaded(quarter, 7, 7, 0, 0), "6 4 8 10", 1},
		{"a tenth", loaded(general("scaleDownBufferRatio: 0.1"), 7, 7, 0, 0), "1.6 0.4 16 2", 0},
		{"a half", loaded(general("scaleDownBufferRatio: 0.5"), 7, 7, 0, 0), "16 2 0 18", 2},
		{"no target", loaded("", 7, 7, 0, 0), "0 2 16 2", 0},
		{"short", loaded(quarter, 7, 7), "2 0 0 2", 0},
		{"slots above the ratio", loaded(general("scaleDownBufferRatio: 0.1, slots: [{name: ci, requests: {cpu: 3}, replicas: 2}]"), 7, 7, 0, 0), "6 4 8 10", 1},
		{"pods that have yet to move", loaded(quarter, 3, 2), "2 3 6 3", 0},
		{"an overfull node has nothing free", loaded(quarter, 11, 0), "4 4 0 5", 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := tc.cluster.pass(t).Groups[0]
			cpu := g.Amounts[0]
			got := spaced([]*big.Int{cpu.Buffer, cpu.Stranded, cpu.Removable, cpu.FreeAfter}, func(n *big.Int) string { return words.Format(cpu.Resource, n) })
			expect(t, "CPUs", got, tc.cpus)
			expect(t, "extra nodes", g.Extra(), tc.extra)
		})
	}
}

func TestExtraNodesAreCountedByInstanceType(t *testing.T) {
	c := loaded(general("minFree: {cpu: 16}, pricePerNodeHour: 0.4"), 8, 0, 0, 0).change("a b", Type("m5")).change("c d", Type("m6"))
	g := c.pass(t).Groups[0]
	expect(t, "extra nodes", fmt.Sprint(g.ExtraNodes), "map[m5:1 m6:1]")
	expect(t, "price", *g.NewNodePrice, 0.4)
}

func TestAmountsShareNoNumbers(t *testing.T) {
	seen := map[*big.Int]bool{}
	for _, a := range loaded(quarter, 7, 7).pass(t).Groups[0].Amounts {
		for _, number := range []*big.Int{a.FreeNow, a.FreeAfter, a.Target, a.Shortfall, a.Buffer, a.Stranded, a.Removable} {
			expect(t, "shared in "+string(a.Resource), seen[number], false)
			seen[number] = true
		}
	}
}

func TestLargestPod(t *testing.T) {
	for _, tc := range []struct {
		name    string
		cluster *cluster
		want    string
	}{
		{"the room of one node", loaded("", 5, 3).with(Pod("b", "memory=30Gi")), `{"cpu":"5","memory":"2Gi"}`},
		{"ready nodes only", loaded("", 5, 0, 0).change("b", Young, NotReady).change("c", Cordoned), `{"cpu":"3","memory":"32Gi"}`},
		{"not at the pod limit", loaded("", 5, 1).change("b", Size("pods=1")), `{"cpu":"3","memory":"32Gi"}`},
		{"GPUs first", loaded("", 7, 0).change("a b", Size("nvidia.com/gpu=2")).with(Pod("b", "nvidia.com/gpu=1")), `{"cpu":"1","memory":"32Gi","nvidia.com/gpu":"2"}`},
	} {
		expect(t, tc.name, asJSON(t, tc.cluster.pass(t).Groups[0].LargestPod), tc.want)
	}
}

func TestFormat(t *testing.T) {
	for _, tc := range []struct {
		resource corev1.ResourceName
		amount   int64
		want     string
	}{
		{"cpu", 1500, "1.5"}, {"cpu", 1, "0.001"}, {"memory", 0, "0"}, {"memory", 3 << 29, "1.5Gi"},
		{"memory", 1 << 20, "1Mi"}, {"pods", 2048, "2048"}, {"nvidia.com/gpu", 1024, "1024"},
	} {
		expect(t, string(tc.resource), words.Format(tc.resource, big.NewInt(tc.amount)), tc.want)
	}
}
