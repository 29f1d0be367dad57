package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/warning"
	"github.com/bufferkeeper/buffer-keeper/internal/words"
)

func (d *decided) warnings() warning.List {
	list := slices.Concat(d.workloads.Warnings, d.targets.Warnings)
	for i, gap := range d.Gaps {
		list.Add(warning.PartialView, fmt.Sprint(i), fmt.Sprintf("%v; until that is mended, holds are added but nothing is released or ordered", gap))
	}
	if ungrouped := d.cluster.Ungrouped; len(ungrouped) > 0 {
		var names []string
		for _, node := range ungrouped[:min(len(ungrouped), 3)] {
			names = append(names, node.Name)
		}
		if len(ungrouped) > len(names) {
			names = append(names, "...")
		}
		list.Add(warning.UngroupedNodes, "", fmt.Sprintf("%s in no group and left alone (%s): name their pool's label in groupBy, or give a group a nodeSelector that matches them",
			words.Plural(len(ungrouped), "node"), strings.Join(names, ", ")))
	}
	for i, g := range d.targets.Groups {
		d.warnAbout(g, d.orders.Groups[i].AddNodes > 0, &list)
	}
	return list
}

func (d *decided) warnAbout(g *targets.Group, ordering bool, list *warning.List) {
	inPool := func(other *targets.Group) bool { return other.Pool == g.Pool && len(other.Nodes) > 0 }
	if len(g.Nodes) == 0 && g.Seen == nil && !slices.ContainsFunc(d.targets.Groups, inPool) {
		list.Add(warning.EmptyGroup, g.Pool, fmt.Sprintf("no node matches group %s: unless it is scaled to zero, check its name and nodeSelector", g.Pool))
	}
	if *g.Settings.PerZone && g.Zone == "" && len(g.Nodes) > 0 {
		list.Add(warning.MissingZone, g.Pool, fmt.Sprintf("group %s is per zone, but has nodes with no zone: label them with topology.kubernetes.io/zone", g.Pool))
	}
	if ratioMissesEveryNode(g) {
		list.Add(warning.UnknownResources, g.Pool, fmt.Sprintf("no node of group %s offers any of %v, so its ratio keeps nothing free: check the names in resources", g.Pool, g.Settings.Resources))
	}
	if ordering && *d.Policy.Autoscaler.ExpendablePodsPriorityCutoff > 0 && d.Policy.Placeholder.PriorityClassName == "" {
		list.Add(warning.ExpendableOrders, "", "placeholders of priority 0 are below expendablePodsPriorityCutoff and buy nothing: set placeholder.priorityClassName")
	}
	if isUnsupported(g.Autoscaler) || slices.ContainsFunc(g.Nodes, func(n *targets.Node) bool { return isUnsupported(n.Autoscaler) }) {
		list.Add(warning.KarpenterPool, g.Pool, fmt.Sprintf("group %s has nodes of Karpenter, which ignores holds, so none is held: keep a buffer in a pool of Cluster Autoscaler", g.Pool))
	}
	for _, n := range g.Nodes {
		if (n.Allocatable.GPUCount() > 0 || n.UnknownGPUs) && !isUnsupported(n.Autoscaler) && n.MissingGPULabel(n.Shape.Allocatable) != "" {
			proviso := ""
			if n.UnknownGPUs {
				proviso = ", unless they have only MIG, shared or DRA devices"
			}
			list.Add(warning.MissingGPULabel, g.Pool, fmt.Sprintf("GPU group %s lacks the autoscaler's GPU label, so a pending GPU pod buys node after node while drivers load: label its nodes and its template with %s%s",
				g.Pool, n.MissingGPULabel(n.Shape.Allocatable), proviso))
			break
		}
	}
}

// ratioMissesEveryNode waits for a ready node, since a starting one may have yet to show its devices.
func ratioMissesEveryNode(g *targets.Group) bool {
	offered := func(name corev1.ResourceName) bool {
		return slices.ContainsFunc(g.Nodes, func(n *targets.Node) bool { return n.Allocatable.Get(name) > 0 })
	}
	resources := g.Settings.Resources
	return len(resources) > 0 && g.Settings.ScaleDownBufferRatio.Rat().Sign() > 0 && g.Has(inventory.Ready) && !slices.ContainsFunc(resources, offered)
}

func isUnsupported(a autoscaler.Autoscaler) bool { return a.Traits().Unsupported != "" }
