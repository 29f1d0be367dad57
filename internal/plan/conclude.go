package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/account"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/internal/words"
)

// decided is what the stages have returned.
type decided struct {
	Input
	cluster   *inventory.Cluster
	workloads *targets.Workloads
	targets   *targets.Targets
	groups    []orders.Group
	orders    orders.Progress
	accounts  []account.Account
}

// plan puts the stages' values together.
func (d *decided) plan() *Plan {
	p := &Plan{
		Time: d.Time, Paused: d.State.Paused, Nodes: make([]Node, 0, len(d.Nodes)), Warnings: d.warnings(), Next: d.nextState(),
		CreatePlaceholders: d.orders.Create, DeletePlaceholders: d.orders.Delete, OrderEvents: d.orders.Events,
	}
	for i, g := range d.groups {
		first := len(p.Nodes)
		for k, n := range g.Nodes {
			p.Nodes = append(p.Nodes, d.withWrite(Node{Node: n.Node, Member: n.Member, Group: g.Name, Reason: g.Reasons[k], Kept: g.Kept[k]}, g.UnknownSlot))
		}
		p.Groups = append(p.Groups, d.group(i, p.Nodes[first:]))
	}
	for _, node := range d.cluster.Ungrouped {
		p.Nodes = append(p.Nodes, d.withWrite(Node{Node: node, Reason: keep.NoGroup}, false))
	}
	for _, node := range d.cluster.Excluded {
		p.Nodes = append(p.Nodes, d.withWrite(Node{Node: node, Reason: keep.Excluded}, false))
	}
	p.Buffers = d.buffers(p.Groups)
	p.NeedsFreshView = !maps.EqualFunc(d.State.orders(), d.orders.Memory, storedAlike) || len(p.CreatePlaceholders)+len(p.DeletePlaceholders) > 0 ||
		slices.ContainsFunc(p.Nodes, func(n Node) bool { return n.Action == Release })
	return p
}

// withWrite finds the write that a node's reason calls for, as far as writes are allowed.
// While a target may be missing from the view, no hold is released.
func (d *decided) withWrite(n Node, unknownSlot bool) Node {
	heldNow := n.Hold() == autoscaler.HeldByUs
	marker, marked := n.Marker()
	switch {
	case d.State.Paused:
		n.Held = heldNow
	case n.Reason.Holds():
		if n.Held = true; !heldNow || marker != string(n.Reason) {
			n.Action = Hold
		}
	case heldNow && (unknownSlot || d.targets.UnknownBuffer || len(d.Gaps) > 0):
		n.Held = true
	case heldNow:
		n.Action = Release
	case marked:
		n.Action = Unmark
	}
	return n
}

func (d *decided) group(i int, nodes []Node) Group {
	g, standing := d.groups[i], d.orders.Groups[i]
	out := Group{
		Name: g.Name, Short: g.IsShort(), Nodes: map[inventory.State]int{}, Kept: g.KeptCount, Hold: []string{},
		AddNodes: standing.AddNodes, Placeholders: standing.Placeholders, Account: d.accounts[i],
	}
	for _, n := range nodes {
		if out.Nodes[n.Member.State]++; n.Held {
			out.Hold = append(out.Hold, n.Name)
		}
	}
	out.Verdict = d.verdict(i, len(out.Hold) > 0)
	if lack := describeShortfall(g.Choice, out.Amounts); lack != "" {
		out.Message = "short by " + lack + "; " + out.Message
	}
	return out
}

// verdict is the first that applies: the pause switch, the group's order, its need.
func (d *decided) verdict(i int, holds bool) verdict.Verdict {
	switch ofOrder, ofNeed := d.orders.Groups[i].Verdict, d.groups[i].Need.Verdict; {
	case d.State.Paused:
		return verdict.Of(verdict.Paused, "holds stay as they are and nothing is ordered, until resume")
	case ofOrder.Result != "":
		return ofOrder
	case ofNeed.Result == verdict.NothingNeeded && holds:
		return verdict.Of(verdict.Holding, "")
	default:
		return ofNeed
	}
}

func describeShortfall(c *keep.Choice, amounts []account.Amount) string {
	if !c.IsShort() {
		return ""
	}
	var parts []string
	for _, amount := range amounts {
		if amount.Shortfall.Sign() > 0 {
			parts = append(parts, words.Format(amount.Resource, amount.Shortfall)+" "+string(amount.Resource))
		}
	}
	for i, missing := range c.Short.Missing {
		if missing > 0 {
			parts = append(parts, fmt.Sprintf("%d of %s", missing, c.Slots[i].Title()))
		}
	}
	if unplaced := c.Short.Unplaced; unplaced > 0 {
		parts = append(parts, "room for "+words.Plural(unplaced, "pod")+" that must move")
	}
	return strings.Join(parts, ", ")
}

// buffers gives each CapacityBuffer that has a group its reason.
func (d *decided) buffers(groups []Group) []targets.Assignment {
	buffers := slices.Clone(d.targets.Buffers)
	for i := range buffers {
		b, name := &buffers[i], buffers[i].String()
		at := slices.IndexFunc(groups, func(g Group) bool { return g.Name == b.Group })
		if at < 0 {
			continue
		}
		g := groups[at]
		b.Reason, b.Message = targets.RoomIsFree, fmt.Sprintf("group %s keeps room for %s", g.Name, words.Plural(b.Wanted, "pod"))
		for _, count := range g.Slots {
			if count.Name == name && count.Available < count.Wanted {
				b.Reason = targets.BufferReason(g.Result)
				b.Message = fmt.Sprintf("group %s has room for %d of %s: %s", g.Name, count.Available, words.Plural(count.Wanted, "pod"), d.verdict(at, true).Message)
			}
		}
	}
	return buffers
}
