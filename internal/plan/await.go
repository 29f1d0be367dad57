package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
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
			if n.State == inventory.Starting && (n.holdable() || n.hold == inventory.HeldByOthers) {
				starting = append(starting, startingNode{n, g})
			}
		}
	}
	slices.SortFunc(starting, func(a, b startingNode) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	})

	// A search goes on where the last one ended if its pod is no smaller, since room only shrinks.
	type search struct {
		allowed, rest []startingNode
		last          inventory.Resources
	}
	searches := map[inventory.Placement]*search{}
	for _, pod := range d.cluster.PendingGPUPods {
		s := searches[pod.Placement]
		if s == nil {
			constraints := fit.NewConstraints(pod.Placement)
			allowed := slices.DeleteFunc(slices.Clone(starting), func(n startingNode) bool { return !constraints.Allow(n.Name, &n.Shape) })
			s = &search{allowed: allowed, rest: allowed}
			searches[pod.Placement] = s
		}
		if !fit.Covers(pod.Requests, inventory.Resources{}, s.last, nil) {
			s.rest = s.allowed
		}
		for s.last = pod.Requests; len(s.rest) > 0 && !s.rest[0].await(pod, s.rest[0].group.fitting.Ignored); {
			s.rest = s.rest[1:]
		}
	}
}

// await makes a pending pod the node's demand, if it fits.
func (n *node) await(pod *inventory.Pod, ignored []corev1.ResourceName) bool {
	if n.UnknownGPUs && !n.awaited {
		// It was bought for such a pod, so it has at least these GPUs.
		n.allocatable, n.usable = n.allocatable.Plus(pod.Requests.GPUs()), n.usable.Plus(pod.Requests.GPUs())
	} else if n.UnknownGPUs || !fit.Covers(n.usable, n.demand, pod.Requests, ignored) {
		return false
	}
	n.awaited, n.demand, n.pods = true, n.demand.Plus(pod.Requests), append(n.pods, pod)
	return true
}
