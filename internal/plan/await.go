package plan

import (
	"cmp"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/utilization"
)

// awaitGPUs places pending GPU pods on the starting nodes that they would fit. The autoscaler
// sees such a node as idle, and would remove it before its GPUs show and buy another.
func (d *decision) awaitGPUs() {
	type startingNode struct {
		*node
		group *group
	}
	var starting []startingNode
	for _, g := range d.groups {
		for _, n := range g.nodes {
			if n.State == utilization.Starting && (n.holdable() || n.hold == utilization.HeldByOthers) {
				starting = append(starting, startingNode{n, g})
			}
		}
	}
	slices.SortFunc(starting, func(a, b startingNode) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	})

	allowed := map[utilization.Placement][]startingNode{}
	for _, pod := range d.cluster.PendingGPUPods {
		nodes, known := allowed[pod.Placement]
		if !known {
			constraints := fit.NewConstraints(pod.Placement)
			nodes = slices.DeleteFunc(slices.Clone(starting), func(n startingNode) bool { return !constraints.Allow(n.Name, &n.Shape) })
			allowed[pod.Placement] = nodes
		}
		for _, n := range nodes {
			if n.UnknownGPUs && !n.awaited {
				// It was bought for such a pod, so it has at least these GPUs.
				n.allocatable, n.usable = n.allocatable.Plus(pod.Requests.GPUs()), n.usable.Plus(pod.Requests.GPUs())
			} else if n.UnknownGPUs || !fit.Covers(n.usable, n.demand, pod.Requests, n.group.fitting.Ignored) {
				continue
			}
			n.awaited, n.demand, n.pods = true, n.demand.Plus(pod.Requests), append(n.pods, pod)
			break
		}
	}
}
