// Package keep is the second stage of the decision: which nodes of a group stay, and which of
// those need our hold. The autoscaler drains other nodes onto a held one, so what is held is a
// floor under the group's size, and not particular empty nodes.
package keep

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// Past is what earlier passes have learned.
type Past struct {
	// Refusing nodes turned a hold down lately, so others are preferred.
	Refusing sets.Set[string]
	// Churning is true if refill keeps buying back the nodes that the group releases.
	Churning bool
}

// Choice is the nodes that a group keeps. Later stages only read it.
type Choice struct {
	*targets.Tally
	// Reasons is by node.
	Reasons []Reason
	// Extra are the kept nodes that only the buffer needs.
	Extra   []*targets.Node
	Ceiling Ceiling
	// OverCeiling is true if the ceiling has cost a node that a target needs.
	OverCeiling bool
	past        Past
}

// Choose decides for each node of a group.
func Choose(g *targets.Group, past Past) *Choice {
	chosen, base, ceiling := choose(g, past)
	choice := &Choice{Tally: chosen.Tally, Reasons: make([]Reason, len(g.Nodes)), Ceiling: ceiling, OverCeiling: len(chosen.overCeiling) > 0, past: past}
	managed := g.HasTarget()
	for i := range g.Nodes {
		choice.Reasons[i] = chosen.reasonFor(i, managed)
	}
	for _, i := range slices.Backward(chosen.ranked) {
		if chosen.Kept[i] && len(choice.Extra) < chosen.KeptCount-base {
			choice.Extra = append(choice.Extra, g.Nodes[i])
		}
	}
	return choice
}

// choose also returns how many nodes a target of zero keeps.
func choose(g *targets.Group, past Past) (chosen *selection, base int, ceiling Ceiling) {
	chosen = selectBySums(g, g.Floor.Zero())
	if base = chosen.KeptCount; g.HasTarget() {
		ceiling = newCeiling(g, base, past)
		chosen = selectNodes(g, ceiling, past)
	}
	return chosen, base, ceiling
}

// IsShort is true if a target is not met.
func (c *Choice) IsShort() bool {
	return c.HasTarget() && (c.Short.Exists() || c.SizeUnknown())
}

// WouldKeep returns those of some new nodes that the group would keep once they are there.
func (c *Choice) WouldKeep(added []*targets.Node) (kept []*targets.Node) {
	if len(added) == 0 {
		return nil
	}
	future, _, _ := choose(c.With(slices.Concat(c.Nodes, added)), c.past)
	for i, n := range added {
		if future.Kept[len(c.Nodes)+i] {
			kept = append(kept, n)
		}
	}
	return kept
}
