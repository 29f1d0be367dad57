package refill

import (
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// cautious returns the group without what others already buy for, and with the room that may yet come.
func cautious(g *targets.Group, settledOnly bool) *targets.Group {
	var nodes []*targets.Node
	for _, n := range g.Nodes {
		if n.State == inventory.Leaving {
			continue
		}
		seen := *n
		if seen.Pods, seen.Demand = n.Member.Pods, n.Member.Demand; settledOnly {
			seen.Pods, seen.Demand = n.SettledDemand()
		}
		seen.Hold = autoscaler.HeldByOthers // Nothing moves in this view.
		nodes = append(nodes, &seen)
	}
	return g.With(nodes)
}

// isShort is true if the group would miss a target even with all its nodes.
func isShort(g *targets.Group) bool {
	return targets.NewTally(g, func(*targets.Node) bool { return true }).Short.Exists()
}

// fewestNewNodes adds nodes, up to most, for as long as each lessens a shortfall.
func fewestNewNodes(g *targets.Group, most int) []*targets.Node {
	added := slices.Repeat([]*targets.Node{g.Imagine()}, most)
	tally := targets.NewTally(g.With(slices.Concat(g.Nodes, added)), func(n *targets.Node) bool { return !n.Imagined })
	for count := range most {
		before := tally.Short
		tally.Set(true, len(g.Nodes)+count)
		if tally.Measure(); !before.Exceeds(tally.Short) {
			return added[:count]
		}
	}
	return added
}
