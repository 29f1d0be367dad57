package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

const (
	// Each try of a set of nodes repacks the group's pods. Above this many candidates, a group
	// with slots tries runs of nodes, within a budget.
	maxSingleTries = 24
	budgetPerPod   = 8
	leastBudget    = 100_000
	// maxRounds ends the rare choice that never settles.
	maxRounds = 5
)

// choice is a view whose kept nodes have been decided.
type choice struct {
	*view
	// ranked are the nodes that a hold can keep or let go, best to keep first.
	ranked []int
	// held are the nodes that rank as carrying our hold.
	held []bool
	// overCeiling are needed, but not kept.
	overCeiling map[int]bool
	// needed remembers the classes of nodes that slots could not spare.
	needed map[class]bool
}

// class is equal for nodes that serve slots alike.
type class struct {
	kind         int
	instanceType string
	cpu          int64
}

func (g *group) choose() {
	g.floor = g.newFloor()
	base := g.countOnly(g.nodes, g.floor.zero())
	g.base = base.count
	if !g.hasTarget() {
		g.choice = base
		return
	}
	g.ceiling = g.newCeiling()
	g.choice = g.chooseAmong(g.nodes)
}

// chooseAmong looks ahead: our holds change the ranking, and with slots or at the ceiling the
// next pass could then choose otherwise. It goes on until that pass would agree.
func (g *group) chooseAmong(nodes []*node) *choice {
	c := g.newChoice(nodes, g.floor, g.slots)
	for i, n := range nodes {
		c.held[i] = n.isOurs()
	}
	for round := 1; ; round++ {
		c.rank(true)
		c.letGoOfSpare()
		g.ceiling.enforce(c, g.isPinned())
		settled := c.packing == nil && len(c.overCeiling) == 0 || !slices.ContainsFunc(c.ranked, func(i int) bool { return c.held[i] != c.kept[i] })
		if settled || round == maxRounds || c.packing != nil && c.packing.Work > leastBudget {
			return c
		}
		copy(c.held, c.kept)
		c.startOver()
	}
}

// countOnly chooses without slots, and without regard to our holds: a yardstick must not
// move with what it measures.
func (g *group) countOnly(nodes []*node, f *floor) *choice {
	c := g.newChoice(nodes, f, nil)
	c.rank(false)
	c.letGoOfSpare()
	return c
}

func (g *group) newChoice(nodes []*node, f *floor, slots []slot) *choice {
	c := &choice{
		view:        g.newView(nodes, f, slots, func(n *node) bool { return n.stays() || n.holdable() }),
		held:        make([]bool, len(nodes)),
		overCeiling: map[int]bool{},
		needed:      map[class]bool{},
	}
	for i, n := range nodes {
		if n.holdable() && !n.stays() {
			c.ranked = append(c.ranked, i)
		}
	}
	return c
}

func (c *choice) startOver() {
	clear(c.overCeiling)
	clear(c.needed)
	c.setAll(c.ranked, true)
	c.measure()
}

func (c *choice) rank(avoidRefusing bool) {
	type standing struct {
		demerits    int
		utilization float64
	}
	standings := make([]standing, len(c.nodes))
	for _, i := range c.ranked {
		n := c.nodes[i]
		standings[i] = standing{demeritsOf(n.imagined, avoidRefusing && n.refusing, !n.Undrainable, !c.held[i], n.State != inventory.Ready), n.Utilization}
	}
	slices.SortFunc(c.ranked, func(a, b int) int {
		return cmp.Or(standings[a].demerits-standings[b].demerits, cmp.Compare(standings[b].utilization, standings[a].utilization), a-b)
	})
}

// demeritsOf ranks by a list of faults, of which each outweighs all later ones.
func demeritsOf(faults ...bool) (sum int) {
	for _, fault := range faults {
		if sum *= 2; fault {
			sum++
		}
	}
	return sum
}

// letGoOfSpare starts from all nodes, because taking nodes until the slots fit can buy and
// release for ever.
func (c *choice) letGoOfSpare() {
	open := c.ranked
	if c.packing != nil {
		// Packing is not monotonic. Where the nodes that we hold will do, do not look for others.
		last := len(open)
		for last > 0 && !c.held[open[last-1]] {
			last--
		}
		if last > 0 && last < len(open) && c.letGo(open[last:]...) {
			open = open[:last]
		}
	}
	if c.triesRuns() {
		c.letGoInRuns(slices.Clone(open))
		return
	}
	// The loss of one node can make another spare, if it carried more overhead than room.
	for again := true; again; {
		again = false
		keptOne := false
		for _, i := range slices.Backward(open) {
			if !c.kept[i] {
				continue
			}
			dropped := c.letGo(i)
			again, keptOne = again || dropped && keptOne, keptOne || !dropped
		}
	}
}

func (c *choice) triesRuns() bool {
	return c.packing != nil && len(c.ranked) > maxSingleTries
}

// letGoInRuns finds by bisection how many of the last nodes can go. The next one is needed,
// and so is taken to be every better-ranked node of its class. That errs towards keeping.
func (c *choice) letGoInRuns(open []int) {
	pods := 0
	for _, n := range c.nodes {
		pods += len(n.pods) + 1
	}
	budget := c.packing.Work + max(leastBudget, budgetPerPod*pods)
	for len(open) > 0 && c.packing.Work < budget {
		last := open[len(open)-1]
		open = open[:len(open)-1]
		if !c.letGo(last) {
			c.needed[c.classOf(last)] = true
			open = slices.DeleteFunc(open, func(i int) bool { return c.needed[c.classOf(i)] })
			continue
		}
		for most := len(open); most > 0; {
			half := (most + 1) / 2
			if c.letGo(open[len(open)-half:]...) {
				open, most = open[:len(open)-half], most-half
			} else {
				most = half - 1
			}
		}
	}
}

func (c *choice) classOf(i int) class {
	return class{c.packing.Kind(i), c.nodes[i].InstanceType(), c.nodes[i].allocatable.Get(corev1.ResourceCPU)}
}

// needs is true if the loss of one kept node would add to a shortfall.
func (c *choice) needs(i int) bool {
	if c.packing == nil || len(c.nodes) <= maxSingleTries {
		_, harmless := c.without(i)
		return !harmless
	}
	if c.floorNeeds(i) {
		return true
	}
	needed, known := c.needed[c.classOf(i)]
	if !known {
		_, harmless := c.without(i)
		needed = !harmless
		c.needed[c.classOf(i)] = needed
	}
	return needed
}
