package plan

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// view measures what a changing set of kept nodes falls short of.
type view struct {
	nodes   []*node
	kept    []bool
	count   int
	ledger  *ledger
	packing *fit.Packing // Nil without slots.
	// short is as of the last measure.
	short shortfall
}

// shortfall is all that a set of nodes lacks.
type shortfall struct {
	floor []*big.Int // By rule.
	fit.Outcome
}

func (s shortfall) missesFloor() bool {
	return slices.ContainsFunc(s.floor, func(amount *big.Int) bool { return amount.Sign() > 0 })
}

func (s shortfall) exists() bool {
	return s.missesFloor() || s.Unplaced > 0 || slices.ContainsFunc(s.Missing, func(count int64) bool { return count > 0 })
}

// exceeds is true if any part is larger than in other.
func (s shortfall) exceeds(other shortfall) bool {
	for i, amount := range s.floor {
		if amount.Cmp(other.floor[i]) > 0 {
			return true
		}
	}
	for i, missing := range s.Missing {
		if missing > other.Missing[i] {
			return true
		}
	}
	return s.Unplaced > other.Unplaced
}

// compare puts all shortfalls in one order, the floor first.
func (s shortfall) compare(other shortfall) int {
	return cmp.Or(
		slices.CompareFunc(s.floor, other.floor, (*big.Int).Cmp),
		cmp.Compare(s.Unplaced, other.Unplaced),
		slices.Compare(s.Missing, other.Missing),
	)
}

// newView starts from the nodes that keep accepts. It counts slots only if there are any.
func (g *group) newView(nodes []*node, f *floor, slots []slot, keep func(*node) bool) *view {
	v := &view{nodes: nodes, kept: make([]bool, len(nodes)), ledger: newLedger(f, nodes)}
	for i, n := range nodes {
		v.set(i, keep(n))
	}
	if len(slots) > 0 {
		hosts := make([]fit.Node, len(nodes))
		for i, n := range nodes {
			hosts[i] = g.host(n)
			hosts[i].Movable = !v.kept[i] || n.holdable() && (!n.stays() || n.isOurs())
		}
		v.packing = fit.NewPacking(hosts, fitSlots(slots), g.fitting)
	}
	v.measure()
	return v
}

func (g *group) host(n *node) fit.Node {
	host := fit.Node{Name: n.Name, Shape: &n.Shape, Used: n.demand, Pods: n.pods, Mounting: n.Mounting}
	if n.imagined || n.State != inventory.Ready {
		host.Like = g.model
	}
	return host
}

func (v *view) set(i int, keep bool) {
	if v.kept[i] == keep {
		return
	}
	sign := -1
	if keep {
		sign = 1
	}
	v.kept[i] = keep
	v.count += sign
	v.ledger.count(v.nodes[i], int64(sign))
}

func (v *view) setAll(indexes []int, keep bool) {
	for _, i := range indexes {
		v.set(i, keep)
	}
}

func (v *view) measure() {
	v.short = shortfall{floor: v.ledger.shortfalls()}
	if v.packing != nil {
		v.short.Outcome = v.packing.Try(v.kept, math.MaxInt)
	}
}

// floorNeeds is true if the loss of a kept node would add to a shortfall of the floor.
func (v *view) floorNeeds(i int) bool {
	v.set(i, false)
	defer v.set(i, true)
	return shortfall{floor: v.ledger.shortfalls()}.exceeds(v.short)
}

// without returns the shortfall after losing these kept nodes, and whether it is no worse.
func (v *view) without(indexes ...int) (after shortfall, harmless bool) {
	v.setAll(indexes, false)
	defer v.setAll(indexes, true)
	after.floor = v.ledger.shortfalls()
	if v.packing != nil && !after.exceeds(v.short) {
		after.Outcome = v.packing.Try(v.kept, v.short.Unplaced)
	}
	return after, !after.exceeds(v.short)
}

// letGo drops these nodes if their loss adds to no shortfall.
func (v *view) letGo(indexes ...int) bool {
	after, harmless := v.without(indexes...)
	if harmless {
		v.setAll(indexes, false)
		v.short = after
	}
	return harmless
}
