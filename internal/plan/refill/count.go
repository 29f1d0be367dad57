package refill

import (
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// No forecast goes beyond the largest cluster that Kubernetes supports.
const mostNodes = 5000

// view is a group as refill sees it, and the nodes whose room it counts on.
type view struct {
	*targets.Group
	absent map[*targets.Node]bool
}

// cautious leaves out what others already buy for, and counts the room that may yet come.
// An expired node that only a hold would keep gives no room, and its pods need some.
func cautious(g *targets.Group, settledOnly bool) view {
	v := view{g.With(make([]*targets.Node, len(g.Nodes))), map[*targets.Node]bool{}}
	copies := make([]targets.Node, len(g.Nodes))
	for i, n := range g.Nodes {
		seen := &copies[i]
		*seen, v.Nodes[i] = *n, seen
		switch {
		case n.State == inventory.Leaving || n.State == inventory.Blocked:
			seen.Pods, seen.Demand, v.absent[seen] = nil, inventory.Resources{}, true
		case settledOnly:
			seen.Pods, seen.Demand = n.SettledDemand()
		default:
			seen.Pods, seen.Demand = n.Member.Pods, n.Member.Demand
		}
		if n.Expired && n.Counts() && !n.StaysAnyway() {
			v.absent[seen] = true
		}
		seen.Hold = autoscaler.HeldByOthers // Nothing else moves in this view.
	}
	return v
}

func (v view) sumsOnly() view { return view{v.SumsOnly(v.Floor), v.absent} }

// tally counts the nodes that are there, and none of those added.
func (v view) tally(added []*targets.Node) *targets.Tally {
	count := 0
	return targets.NewTally(v.With(slices.Concat(v.Nodes, added)), func(n *targets.Node) bool {
		count++
		return count <= len(v.Nodes) && !v.absent[n]
	})
}

// isShort is true if the group would miss a target even with all its nodes.
func (v view) isShort() bool { return v.tally(nil).Short.Exists() }

// fewestNewNodes adds nodes, up to most, for as long as one lessens a shortfall. Of several kinds it takes the one that helps most.
func (v view) fewestNewNodes(most int) (added []*targets.Node) {
	kinds := v.Orderable()
	var offered []*targets.Node
	for _, kind := range kinds {
		offered = append(offered, slices.Repeat([]*targets.Node{kind}, most)...)
	}
	tally, taken := v.tally(offered), make([]int, len(kinds))
	next := func(kind int) int { return len(v.Nodes) + kind*most + taken[kind] }
	for before := tally.Short; len(added) < most && before.Exists(); {
		best, after := -1, before
		for kind := range kinds {
			tally.Set(true, next(kind))
			if tally.Measure(); before.Exceeds(tally.Short) && (best < 0 || tally.Short.Compare(after) < 0) {
				best, after = kind, tally.Short
			}
			tally.Set(false, next(kind))
		}
		if best < 0 {
			break
		}
		tally.Set(true, next(best))
		taken[best]++
		added, before = append(added, kinds[best]), after
	}
	return added
}

// Forecast returns how many more nodes a short group would have to keep to meet its targets, whatever
// its ceiling, refill and steps allow. It is zero if no number would do, or a new node's size is unknown.
func Forecast(c *keep.Choice) (nodes int) {
	if !c.IsShort() {
		return 0
	}
	for _, reason := range c.Reasons {
		if reason == keep.OverCeiling {
			nodes++
		}
	}
	if c.NewNode == nil {
		return nodes
	}
	all := cautious(c.Group, false)
	for most := 16; most < 4*mostNodes; most *= 4 {
		if added := len(all.fewestNewNodes(most)); added < most {
			return nodes + added
		}
	}
	return 0
}
