package targets

import (
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ledger sums a set of kept nodes against a floor.
type ledger struct {
	*Floor
	allocatable, free []big.Int // By rule. Free is usable less demand, and may be negative.
	// demand is by rule, and nil unless the room is on spares. Free is then the kept nodes' own.
	demand []big.Int
	// The rest spares allocations, as every node is tried.
	scratch, remainder big.Int
	met                []*big.Int
}

// These are shared, and never written to.
var zero, one = new(big.Int), big.NewInt(1)

// newLedger starts with the demand of all nodes and the room of none.
func newLedger(g *Group) *ledger {
	f := g.Floor
	l := &ledger{Floor: f, allocatable: make([]big.Int, len(f.rules)), free: make([]big.Int, len(f.rules)), met: slices.Repeat([]*big.Int{zero}, len(f.rules))}
	for _, n := range g.Nodes {
		for i := range f.rules {
			l.free[i].Sub(&l.free[i], l.scratch.SetInt64(n.Demand.Get(f.rules[i].resource)))
		}
	}
	if g.OnSpares {
		l.demand, l.free = l.free, make([]big.Int, len(f.rules))
		for i := range l.demand {
			l.demand[i].Neg(&l.demand[i])
		}
	}
	return l
}

// count adds a node's room, or with a sign of -1 takes it away.
func (l *ledger) count(n *Node, sign int64) {
	for i := range l.rules {
		name := l.rules[i].resource
		l.allocatable[i].Add(&l.allocatable[i], l.scratch.SetInt64(sign*n.Allocatable.Get(name)))
		room := n.Room(name)
		if l.demand != nil {
			room = max(room-n.Demand.Get(name), 0)
		}
		l.free[i].Add(&l.free[i], l.scratch.SetInt64(sign*room))
	}
}

// target returns a rule's target, valid until the ledger's next use. Room is of use only with a place
// for a pod, so a target that the kept nodes can serve also asks for one of those.
func (l *ledger) target(i int) *big.Int {
	if r := &l.rules[i]; r.resource != corev1.ResourcePods || r.isTarget() {
		return l.ownTarget(i)
	}
	for other := range l.rules {
		if l.rules[other].isTarget() && l.allocatable[other].Sign() > 0 {
			return one
		}
	}
	return zero
}

// ownTarget rounds up, which is exact because what is free is a whole number.
func (l *ledger) ownTarget(i int) *big.Int {
	r := &l.rules[i]
	if r.ratio.Sign() == 0 {
		return r.minFree
	}
	whole, ratio := &l.allocatable[i], r.ratio
	if l.demand != nil {
		whole, ratio = &l.demand[i], r.perDemand()
	}
	share := l.scratch.Mul(whole, ratio.Num())
	if share.QuoRem(share, ratio.Denom(), &l.remainder); l.remainder.Sign() > 0 {
		share.Add(share, one)
	}
	if share.Cmp(r.minFree) < 0 {
		return r.minFree
	}
	return share
}

// lack returns a rule's target less what is free, valid until the ledger's next use.
func (l *ledger) lack(i int) *big.Int { return l.scratch.Sub(l.target(i), &l.free[i]) }

// shortfalls returns what is missing, by rule.
func (l *ledger) shortfalls() []*big.Int {
	shortfalls := l.met
	for i := range l.rules {
		if lack := l.lack(i); lack.Sign() > 0 {
			shortfalls = slices.Clone(shortfalls)
			shortfalls[i] = new(big.Int).Set(lack)
		}
	}
	return shortfalls
}

// lacksMoreThan is true if any rule misses more than these shortfalls say.
func (l *ledger) lacksMoreThan(shortfalls []*big.Int) bool {
	for i := range l.rules {
		if l.lack(i).Cmp(shortfalls[i]) > 0 {
			return true
		}
	}
	return false
}
