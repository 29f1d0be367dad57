package keep

import (
	"math"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// Ceiling is the most nodes that a group keeps. The zero value is none.
type Ceiling struct {
	// Allowance comes on top of base, which is how many nodes that floor keeps.
	Allowance, base int
	floor           *targets.Floor
	// ForSlots is true if the policy sets none, so that it binds only slots and empty nodes.
	ForSlots bool
	// churning groups have bought back what they released. While they are short, they keep all that the ceiling allows.
	churning bool
}

func newCeiling(g *targets.Group, base int, past Past) Ceiling {
	switch {
	case g.Settings.MaxExtraNodes != nil:
		return Ceiling{floor: g.Floor.Zero(), base: base, Allowance: int(*g.Settings.MaxExtraNodes), churning: past.Churning}
	case len(g.Slots) > 0 && g.NewNode != nil || len(g.Slots) == 0 && g.NeedsPacking():
		// The scheduler puts small pods on the emptiest node, so a large slot could be chased without end.
		empty := g.Fitting.EmptyNodes
		if len(g.Slots) > 0 {
			empty = max(empty, fit.EmptyNodesFor(g.Host(g.Imagine()), g.FitSlots(), g.Fitting))
		}
		if g.Floor.HasTarget() || g.FitsElsewhere {
			base = selectBySums(g, g.Floor).KeptCount
		}
		return Ceiling{floor: g.Floor, base: base, Allowance: int(min(2*empty, math.MaxInt32)), ForSlots: true, churning: past.Churning}
	}
	return Ceiling{}
}

// Exists is true if there is a ceiling.
func (c Ceiling) Exists() bool { return c.floor != nil }

func (c Ceiling) limit() int {
	if !c.Exists() {
		return math.MaxInt
	}
	return c.base + c.Allowance
}

// enforce drops the last nodes above the ceiling.
func (c Ceiling) enforce(chosen *selection, past Past) {
	before := chosen.KeptCount
	for _, i := range slices.Backward(chosen.ranked) {
		if chosen.KeptCount > c.limit() && chosen.Kept[i] && (!c.ForSlots || !chosen.FloorNeeds(i)) {
			chosen.Set(false, i)
			chosen.overCeiling[i] = true
		}
	}
	if c.churning && chosen.Short.Exists() {
		for _, i := range chosen.ranked {
			if chosen.KeptCount < c.limit() && !chosen.Nodes[i].Expired && !chosen.IsTooSmall(chosen.Nodes[i]) {
				chosen.Set(true, i)
			}
		}
	}
	if chosen.KeptCount != before {
		chosen.Measure()
	}
	if len(chosen.overCeiling) > 0 {
		chosen.swapOnlyForGain(past)
	}
	if !chosen.Short.Exists() {
		clear(chosen.overCeiling)
	}
}

// swapOnlyForGain goes back to the nodes that we hold if they are as many and lack no more.
// Else a group at its ceiling could trade holds in every pass.
func (c *selection) swapOnlyForGain(past Past) {
	var in, out []int
	for _, i := range c.ranked {
		if c.Kept[i] && !c.held[i] {
			in = append(in, i)
		} else if c.held[i] && !c.Kept[i] {
			out = append(out, i)
		}
	}
	lingers, expired := func(i int) bool { return past.Memory.lingers(c.Nodes[i].Name) }, func(i int) bool { return c.Nodes[i].Expired }
	if len(in) == 0 || len(in) != len(out) || slices.ContainsFunc(in, lingers) || slices.ContainsFunc(out, expired) {
		return
	}
	swapped := c.Short
	c.Set(false, in...)
	c.Set(true, out...)
	if c.Measure(); swapped.Compare(c.Short) < 0 {
		c.Set(true, in...)
		c.Set(false, out...)
		c.Short = swapped
		return
	}
	for k := range in {
		c.overCeiling[in[k]] = true
		delete(c.overCeiling, out[k])
	}
}

func (c Ceiling) headroom(g *targets.Group) int {
	limit, size := c.limit(), g.Size()
	if c.churning && limit > size {
		// Whether nodes are busy depends on how many there are, so a limit that counts busy
		// nodes rises and falls with our own orders. Count what the demand needs.
		idle, copies := make([]*targets.Node, len(g.Nodes)), make([]targets.Node, len(g.Nodes))
		for i, n := range g.Nodes {
			copies[i], idle[i] = *n, &copies[i]
			idle[i].Stays &^= autoscaler.Busy
		}
		limit = min(limit, selectBySums(g.With(idle), c.floor).KeptCount+c.Allowance)
	}
	return max(limit-size, 0)
}
