package plan

import (
	"fmt"
	"strings"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// conclude turns a group's decision into values, and adds its nodes to the plan.
func (d *decision) conclude(g *group) Group {
	out := Group{
		Name:             g.Name,
		Short:            g.isShort(),
		Nodes:            map[inventory.State]int{},
		Kept:             g.choice.count,
		Hold:             []string{},
		AddNodes:         g.addNodes,
		Placeholders:     g.placeholders,
		Amounts:          g.account(),
		Slots:            g.countSlots(),
		LargestPod:       g.largestPod(),
		ExtraNodes:       g.extraNodes(),
		PricePerNodeHour: g.Settings.PricePerNodeHour,
	}
	managed := g.hasTarget()
	for i, n := range g.nodes {
		out.Nodes[n.State]++
		reason := g.reasonFor(i, managed)
		decided := Node{Node: n.Node, Member: n.Member, Group: g.Name, Reason: reason, Kept: g.choice.kept[i], Held: reason == NeededForBuffer || reason == AwaitingGPU}
		if d.addNode(decided, g.blind).Held {
			out.Hold = append(out.Hold, n.Name)
		}
	}

	out.Result, out.Message = g.result, g.message
	switch {
	case d.State.Paused:
		out.Result, out.Message = Paused, "holds stay as they are and nothing is ordered, until resume"
	case out.Result == NothingNeeded && len(out.Hold) > 0:
		out.Result = Holding
	}
	if lack := g.describeShortfall(out); lack != "" {
		out.Message = "short by " + lack + "; " + out.Message
	}
	return out
}

func (g *group) reasonFor(i int, managed bool) Reason {
	switch n := g.nodes[i]; {
	case n.State == inventory.Leaving:
		return Leaving
	case n.State == inventory.Broken:
		return Broken
	case n.hold == inventory.HeldByOthers:
		return HeldByOthers
	case n.OfKarpenter():
		return Karpenter
	case !managed:
		return Unmanaged
	case n.Busy && n.isOurs() && g.choice.needs(i):
		// Else a node that hovers at the threshold would flap.
		return NeededForBuffer
	case n.Busy:
		return Busy
	case n.hold == inventory.LetGo:
		return LetGoByOthers
	case n.awaited:
		return AwaitingGPU
	case g.choice.kept[i]:
		return NeededForBuffer
	case g.choice.overCeiling[i]:
		return OverCeiling
	}
	return Surplus
}

func (g *group) describeShortfall(out Group) string {
	if !out.Short {
		return ""
	}
	var parts []string
	for _, amount := range out.Amounts {
		if amount.Shortfall.Sign() > 0 {
			parts = append(parts, Format(amount.Resource, amount.Shortfall)+" "+string(amount.Resource))
		}
	}
	for i, s := range g.slots {
		if missing := g.choice.short.Missing[i]; missing > 0 {
			parts = append(parts, fmt.Sprintf("%d of %s", missing, s.title()))
		}
	}
	if unplaced := g.choice.short.Unplaced; unplaced > 0 {
		parts = append(parts, "room for "+plural(unplaced, "pod")+" that must move")
	}
	return strings.Join(parts, ", ")
}
