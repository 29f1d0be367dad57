package plan

import (
	"math"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
)

// ceiling is the most nodes that a group keeps.
type ceiling struct {
	// floor is what base was counted for. Allowance comes on top of base.
	floor           *floor
	base, allowance int
	// forSlots is true if the policy sets none, so that it binds slots only.
	forSlots bool
}

func (g *group) newCeiling() ceiling {
	switch {
	case g.Settings.MaxExtraNodes != nil:
		return ceiling{floor: g.floor.zero(), base: g.base, allowance: int(*g.Settings.MaxExtraNodes)}
	case len(g.slots) > 0 && g.NewNode != nil:
		// The scheduler puts small pods on the emptiest node, so a large slot could be chased without end.
		empty := fit.EmptyNodesFor(g.host(g.imagine(1)[0]), fitSlots(g.slots), g.fitting)
		return ceiling{floor: g.floor, base: g.countOnly(g.nodes, g.floor).count, allowance: int(min(2*empty, math.MaxInt32)), forSlots: true}
	}
	return ceiling{}
}

func (c ceiling) limit() int {
	if c.floor == nil {
		return math.MaxInt
	}
	return c.base + c.allowance
}

// enforce lets go of the last nodes above the ceiling. A pinned group that is short stays
// at the ceiling, because refill would buy back what it let go of.
func (c ceiling) enforce(chosen *choice, pinned bool) {
	before := chosen.count
	for _, i := range slices.Backward(chosen.ranked) {
		if chosen.count > c.limit() && chosen.kept[i] && (!c.forSlots || !chosen.floorNeeds(i)) {
			chosen.set(i, false)
			chosen.overCeiling[i] = true
		}
	}
	if pinned && chosen.short.exists() {
		for _, i := range chosen.ranked {
			if chosen.count < c.limit() {
				chosen.set(i, true)
			}
		}
	}
	if chosen.count != before {
		chosen.measure()
	}
	if len(chosen.overCeiling) > 0 {
		chosen.swapOnlyForGain()
	}
	if !chosen.short.exists() {
		clear(chosen.overCeiling)
	}
}

// swapOnlyForGain goes back to the nodes that we hold if they are as many and lack no more.
// Else a group at its ceiling could trade holds in every pass.
func (c *choice) swapOnlyForGain() {
	var in, out []int
	for _, i := range c.ranked {
		if c.kept[i] && !c.held[i] {
			in = append(in, i)
		} else if c.held[i] && !c.kept[i] {
			out = append(out, i)
		}
	}
	if len(in) == 0 || len(in) != len(out) || slices.ContainsFunc(in, func(i int) bool { return c.nodes[i].Undrainable }) {
		return
	}
	swapped := c.short
	c.setAll(in, false)
	c.setAll(out, true)
	if c.measure(); swapped.compare(c.short) < 0 {
		c.setAll(in, true)
		c.setAll(out, false)
		c.short = swapped
		return
	}
	for k := range in {
		c.overCeiling[in[k]] = true
		delete(c.overCeiling, out[k])
	}
}

// roomToOrder is how many more nodes the ceiling allows, broken ones aside.
func (g *group) roomToOrder() int {
	limit := g.ceiling.limit()
	if g.isPinned() {
		// Whether nodes are busy depends on how many there are, so a limit that counts busy
		// nodes rises and falls with our own orders. Count what the demand needs.
		idle := make([]*node, len(g.nodes))
		for i, n := range g.nodes {
			idle[i] = new(*n)
			idle[i].Member = new(*n.Member)
			idle[i].Busy = false
		}
		limit = min(limit, g.countOnly(idle, g.ceiling.floor).count+g.ceiling.allowance)
	}
	return max(limit-g.size(), 0)
}
