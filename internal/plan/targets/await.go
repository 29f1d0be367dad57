package targets

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// awaitGPUs places pending GPU pods on the starting nodes that they would fit. The autoscaler
// sees such a node as idle, and would remove it before its GPUs show and buy another.
func awaitGPUs(groups []*Group, pending []*inventory.Pod) {
	type startingNode struct {
		*Node
		group *Group
	}
	var starting []startingNode
	for _, g := range groups {
		for _, n := range g.Nodes {
			if n.State == inventory.Starting && (n.Holdable() || n.Hold == autoscaler.HeldByOthers) {
				starting = append(starting, startingNode{n, g})
			}
		}
	}
	if len(starting) == 0 {
		return
	}
	slices.SortFunc(starting, func(a, b startingNode) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	})
	hosts := make([]fit.Node, len(starting))
	for i, n := range starting {
		hosts[i] = n.group.Host(n.Node)
	}
	pending = slices.DeleteFunc(slices.Clone(pending), func(pod *inventory.Pod) bool { return pod.Requests.GPUCount() == 0 })
	fit.FirstFit(hosts, pending, func(i int, pod *inventory.Pod) bool {
		return starting[i].await(pod, starting[i].group.Fitting.Ignored)
	})
}

// await makes a pending pod the node's demand, if it fits.
func (n *Node) await(pod *inventory.Pod, ignored []corev1.ResourceName) bool {
	if n.UnknownGPUs && !n.Awaited {
		// It was bought for such a pod, so it has at least these GPUs.
		n.Allocatable, n.Usable = n.Allocatable.Plus(pod.Requests.GPUs()), n.Usable.Plus(pod.Requests.GPUs())
	} else if n.UnknownGPUs || !fit.Covers(n.Usable, n.Demand, pod.Requests, ignored) {
		return false
	}
	n.Awaited, n.Demand, n.Pods = true, n.Demand.Plus(pod.Requests), append(n.Pods, pod)
	return true
}
