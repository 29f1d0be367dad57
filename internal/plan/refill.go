package plan

import (
	"fmt"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

func (g *group) sizeUnknown() bool {
	return *g.Settings.SpareNodes > 0 && g.NewNode == nil
}

func (g *group) isShort() bool {
	return g.hasTarget() && (g.choice.short.exists() || g.sizeUnknown())
}

const noSize = "the size of a new node is unknown: give nodeTemplate.allocatable"

// judge finds the group's result and addNodes, before any order is looked at.
func (g *group) judge() {
	switch {
	case g.blind && !g.isShort():
		g.result, g.message = OutOfReach, "the pod of a slot cannot be read, so no hold is released"
	case !g.hasTarget():
		g.result = NoTarget
	case g.ofKarpenter():
		g.result, g.message = OutOfReach, "Karpenter ignores holds"
	case !g.isShort():
		g.result = NothingNeeded
	case g.sizeUnknown():
		g.result, g.message = OutOfReach, noSize
	case len(g.choice.overCeiling) > 0:
		g.result, g.message = g.atCeiling()
	case !*g.Settings.Refill:
		g.result, g.message = Short, "holding cannot create room: set refill: true to order nodes"
	default:
		g.result, g.message = g.refill()
	}
}

func (g *group) atCeiling() (Result, string) {
	if g.ceiling.forSlots {
		return Fragmented, "the free room is fragmented, and the group is at its ceiling for slots: set maxExtraNodes to allow more nodes"
	}
	message := fmt.Sprintf("the group is at its ceiling of %s: raise maxExtraNodes", plural(g.ceiling.allowance, "extra node"))
	if !g.choice.short.missesFloor() && len(g.choice.overCeiling) == 0 && len(g.nodes) > 0 {
		message = "the free room is fragmented, and " + message
	}
	return AtCeiling, message
}

// refill sets addNodes for a group that is short.
func (g *group) refill() (Result, string) {
	if slices.ContainsFunc(g.nodes, func(n *node) bool { return n.State == inventory.Starting && n.UnknownGPUs }) {
		return WaitingForNodes, "waiting for a starting node to show its GPUs"
	}
	settled := g.cautiousNodes(true)
	if !g.viewOfAll(settled, g.slots).short.exists() {
		if g.viewOfAll(g.cautiousNodes(false), g.slots).short.exists() {
			return WaitingForPods, "waiting for new pods to settle before ordering"
		}
		return WaitingForNodes, "waiting for " + g.absentNodes()
	}
	if g.NewNode == nil {
		return OutOfReach, noSize
	}
	if g.Selector == nil {
		return OutOfReach, "refill needs a node label to select the group by: give it a nodeSelector"
	}
	wanted := g.fewestNewNodes(settled, g.slots)
	if wanted == 0 {
		return OutOfReach, "a new node would not help: compare the targets with the group's node size, labels and taints"
	}
	// A broken node may only be slow, and would then push the ordered one over the ceiling.
	room := g.roomToOrder()
	allowed := max(room-g.count(inventory.Broken), 0)
	if g.ceiling.forSlots {
		allowed = max(allowed, g.fewestNewNodes(settled, nil))
	}
	if g.addNodes = g.wouldHold(min(wanted, allowed)); g.addNodes == 0 {
		if allowed > 0 && !g.ceiling.forSlots || allowed == 0 && room > 0 {
			return WaitingForNodes, "waiting for " + g.absentNodes()
		}
		return g.atCeiling()
	}
	return Ordering, "ordering " + plural(g.addNodes, "node")
}

func (g *group) absentNodes() string {
	switch {
	case g.hasNodes(inventory.Broken):
		return "broken nodes to recover or be removed"
	case g.hasNodes(inventory.Leaving):
		return "leaving nodes to go: their pods are not ours to buy for"
	case g.hasNodes(inventory.Starting):
		return "starting nodes"
	}
	return "the autoscaler to remove the nodes that cannot be held"
}

// cautiousNodes leaves out what others already buy for, and counts the room that may yet come.
func (g *group) cautiousNodes(settledOnly bool) []*node {
	var nodes []*node
	for _, n := range g.nodes {
		if n.State == inventory.Leaving {
			continue
		}
		cautious := *n
		cautious.demand, cautious.pods = n.Demand, n.Pods
		if settledOnly {
			cautious.demand = n.SettledDemand
			if len(g.slots) > 0 {
				cautious.pods = slices.DeleteFunc(slices.Clone(n.Pods), func(pod *inventory.Pod) bool { return !n.Settled(pod) })
			}
		}
		cautious.hold = inventory.HeldByOthers // Nothing moves in this view.
		nodes = append(nodes, &cautious)
	}
	return nodes
}

func (g *group) viewOfAll(nodes []*node, slots []slot) *view {
	return g.newView(nodes, g.floor, slots, func(n *node) bool { return !n.imagined })
}

// fewestNewNodes adds nodes for as long as each lessens a shortfall.
func (g *group) fewestNewNodes(nodes []*node, slots []slot) int {
	step := int(*g.Settings.MaxRefillStep)
	v := g.viewOfAll(slices.Concat(nodes, g.imagine(step)), slots)
	for added := range step {
		before := v.short
		v.set(len(nodes)+added, true)
		if v.measure(); !before.exceeds(v.short) {
			return added
		}
	}
	return step
}

// wouldHold returns how many of so many new nodes the plan would keep once they are there.
func (g *group) wouldHold(count int) (held int) {
	if count == 0 {
		return 0
	}
	nodes := slices.Concat(g.nodes, g.imagine(count))
	future := *g
	future.nodes = nodes
	future.base = g.countOnly(nodes, g.floor.zero()).count
	future.ceiling = future.newCeiling()
	for _, kept := range future.chooseAmong(nodes).kept[len(g.nodes):] {
		if kept {
			held++
		}
	}
	return held
}
