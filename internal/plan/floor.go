package plan

import (
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// floor is a group's targets, resource by resource. Sums over a group are big integers,
// so that no cluster and no quantity can overflow them.
type floor struct {
	rules []rule
}

type rule struct {
	resource corev1.ResourceName
	ratio    *big.Rat
	minFree  *big.Int
	// minFreeFrom names the policy field behind minFree.
	minFreeFrom string
}

func (g *group) newFloor() *floor {
	f := &floor{}
	for _, name := range g.Settings.Resources {
		f.rule(name).ratio = g.Settings.ScaleDownBufferRatio.Rat()
	}
	atLeast := func(name corev1.ResourceName, amount *big.Int, field string) {
		if r := f.rule(name); amount.Cmp(r.minFree) > 0 {
			r.minFree, r.minFreeFrom = amount, field
		}
	}
	for name, amount := range inventory.NewResources(g.Settings.MinFree).All() {
		atLeast(name, big.NewInt(amount), "minFree")
	}
	if count := int64(*g.Settings.SpareNodes); count > 0 && g.NewNode != nil {
		for name, amount := range g.spareNode().All() {
			atLeast(name, times(amount, count), "spareNodes")
		}
	}
	return f
}

func times(amount, count int64) *big.Int {
	return new(big.Int).Mul(big.NewInt(amount), big.NewInt(count))
}

// spareNode is a new node's usable CPU, memory and GPUs. Templates are rounded and twins differ
// by kilobytes, so a node that is up to a tenth smaller sets the size: else a second would be
// bought for the crumbs.
func (g *group) spareNode() inventory.Resources {
	usable := g.NewNode.Usable()
	spare := usable.GPUs()
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		full := usable.Get(name)
		size := full
		for _, n := range g.nodes {
			if own := n.usable.Get(name); n.State != inventory.Leaving && own >= full-full/10 {
				size = min(size, own)
			}
		}
		spare = spare.With(name, size)
	}
	return spare
}

func (f *floor) rule(name corev1.ResourceName) *rule {
	i := slices.IndexFunc(f.rules, func(r rule) bool { return r.resource == name })
	if i < 0 {
		i = len(f.rules)
		f.rules = append(f.rules, rule{resource: name, ratio: new(big.Rat), minFree: new(big.Int)})
	}
	return &f.rules[i]
}

func (f *floor) hasTarget() bool {
	return slices.ContainsFunc(f.rules, func(r rule) bool { return r.ratio.Sign() > 0 || r.minFree.Sign() > 0 })
}

// zero returns the floor that only asks for the demand to fit.
func (f *floor) zero() *floor {
	zero := &floor{}
	for _, r := range f.rules {
		zero.rule(r.resource)
	}
	return zero
}

// target rounds up, which is exact because what is free is a whole number.
func (r *rule) target(allocatable *big.Int) *big.Int {
	if r.ratio.Sign() == 0 {
		return r.minFree
	}
	share := new(big.Int).Mul(allocatable, r.ratio.Num())
	share.Neg(share).Div(share, r.ratio.Denom()).Neg(share)
	return larger(share, r.minFree)
}

func larger(a, b *big.Int) *big.Int {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}

// ledger sums a set of kept nodes against a floor.
type ledger struct {
	*floor
	allocatable, free []big.Int // By rule. Free is usable less demand, and may be negative.
	scratch           big.Int
}

// newLedger starts with the demand of all nodes and the room of none.
func newLedger(f *floor, nodes []*node) *ledger {
	l := &ledger{floor: f, allocatable: make([]big.Int, len(f.rules)), free: make([]big.Int, len(f.rules))}
	for _, n := range nodes {
		for i, r := range f.rules {
			l.free[i].Sub(&l.free[i], l.scratch.SetInt64(n.demand.Get(r.resource)))
		}
	}
	return l
}

// count adds a node's room, or with a sign of -1 takes it away.
func (l *ledger) count(n *node, sign int64) {
	for i, r := range l.rules {
		l.allocatable[i].Add(&l.allocatable[i], l.scratch.SetInt64(sign*n.allocatable.Get(r.resource)))
		l.free[i].Add(&l.free[i], l.scratch.SetInt64(sign*n.usable.Get(r.resource)))
	}
}

// nothing is shared, and never written to.
var nothing = new(big.Int)

func (l *ledger) shortfalls() []*big.Int {
	shortfalls := make([]*big.Int, len(l.rules))
	for i := range l.rules {
		shortfalls[i] = nothing
		if target := l.rules[i].target(&l.allocatable[i]); target.Cmp(&l.free[i]) > 0 {
			shortfalls[i] = new(big.Int).Sub(target, &l.free[i])
		}
	}
	return shortfalls
}
