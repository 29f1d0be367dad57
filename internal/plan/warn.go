package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

func (d *decision) addWarning(reason WarningReason, subject, message string) {
	if !slices.ContainsFunc(d.plan.Warnings, func(w Warning) bool { return w.Reason == reason && w.Subject == subject }) {
		d.plan.Warnings = append(d.plan.Warnings, Warning{reason, subject, message})
	}
}

func (d *decision) warn() {
	for i, gap := range d.Gaps {
		d.addWarning(PartialView, fmt.Sprint(i), fmt.Sprintf("%v; until that is mended, holds are added but nothing is released or ordered", gap))
	}
	if ungrouped := d.cluster.Ungrouped; len(ungrouped) > 0 {
		var names []string
		for _, node := range ungrouped[:min(len(ungrouped), 3)] {
			names = append(names, node.Name)
		}
		if len(ungrouped) > len(names) {
			names = append(names, "...")
		}
		d.addWarning(UngroupedNodes, "", fmt.Sprintf("%s in no group and left alone (%s): name their pool's label in groupBy, or give a group a nodeSelector that matches them",
			plural(len(ungrouped), "node"), strings.Join(names, ", ")))
	}
	for _, g := range d.groups {
		d.warnAbout(g)
	}
}

func (d *decision) warnAbout(g *group) {
	inPool := func(other *group) bool { return other.Pool == g.Pool && len(other.nodes) > 0 }
	if len(g.nodes) == 0 && g.Seen == nil && !slices.ContainsFunc(d.groups, inPool) {
		d.addWarning(EmptyGroup, g.Pool, fmt.Sprintf("no node matches group %s: unless it is scaled to zero, check its name and nodeSelector", g.Pool))
	}
	if *g.Settings.PerZone && g.Zone == "" && len(g.nodes) > 0 {
		d.addWarning(MissingZone, g.Pool, fmt.Sprintf("group %s is per zone, but has nodes with no zone: label them with topology.kubernetes.io/zone", g.Pool))
	}
	if g.ratioMissesEveryNode() {
		d.addWarning(UnknownResources, g.Pool, fmt.Sprintf("no node of group %s offers any of %v, so its ratio keeps nothing free: check the names in resources", g.Pool, g.Settings.Resources))
	}
	if g.addNodes > 0 && *d.Policy.Autoscaler.ExpendablePodsPriorityCutoff > 0 && d.Policy.Placeholder.PriorityClassName == "" {
		d.addWarning(ExpendableOrders, "", "placeholders of priority 0 are below expendablePodsPriorityCutoff and buy nothing: set placeholder.priorityClassName")
	}
	if slices.ContainsFunc(g.nodes, func(n *node) bool { return n.OfKarpenter() }) {
		d.addWarning(KarpenterPool, g.Pool, fmt.Sprintf("group %s has nodes of Karpenter, which ignores holds, so none is held: keep a buffer in a pool of Cluster Autoscaler", g.Pool))
	}
	for _, n := range g.nodes {
		if (n.allocatable.GPUCount() > 0 || n.UnknownGPUs) && !n.OfKarpenter() && n.MissingGPULabel() != "" {
			proviso := ""
			if n.UnknownGPUs {
				proviso = ", unless they have only MIG, shared or DRA devices"
			}
			d.addWarning(MissingGPULabel, g.Pool, fmt.Sprintf("GPU group %s lacks the autoscaler's GPU label, so a pending GPU pod buys node after node while drivers load: label its nodes and its template with %s%s",
				g.Pool, n.MissingGPULabel(), proviso))
			break
		}
	}
}

// ratioMissesEveryNode waits for a ready node, since a starting one may have yet to show its devices.
func (g *group) ratioMissesEveryNode() bool {
	offered := func(name corev1.ResourceName) bool {
		return slices.ContainsFunc(g.nodes, func(n *node) bool { return n.allocatable.Get(name) > 0 })
	}
	resources := g.Settings.Resources
	return len(resources) > 0 && g.Settings.ScaleDownBufferRatio.Rat().Sign() > 0 && g.hasNodes(inventory.Ready) && !slices.ContainsFunc(resources, offered)
}
