package fit

import (
	"cmp"
	"math"
	"slices"
)

// Outcome is what finds no room on a set of nodes.
type Outcome struct {
	// Unplaced counts the pods of other nodes.
	Unplaced int
	// Missing counts the pods of each slot.
	Missing []int64
}

// trial is the scratch space of one try.
type trial struct {
	room   []int64
	barred []bool
	// Each kept node is in one of these: by its kind, or by what it was last found short of.
	open, parked   []emptiestFirst
	best           emptiestFirst
	skipped, order []ranked
}

// Try moves the pods of the nodes that are not kept as the scheduler would, largest first and
// each to the emptiest node, and then counts slots. It gives up past maxUnplaced pods.
func (p *Packing) Try(kept []bool, maxUnplaced int) Outcome {
	t := &p.trial
	t.room = append(t.room[:0], p.room...)
	t.barred = append(t.barred[:0], p.barred...)
	p.Work += len(kept)

	outcome := Outcome{Unplaced: p.move(kept, maxUnplaced), Missing: make([]int64, len(p.slots))}
	if outcome.Unplaced > maxUnplaced {
		return outcome
	}
	// Slots fill the fullest nodes first, which leaves the large gaps whole.
	t.order = t.order[:0]
	for node, keep := range kept {
		if keep {
			t.order = append(t.order, p.rank(node))
		}
	}
	slices.SortFunc(t.order, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.emptiness, b.emptiness), cmp.Compare(a.node, b.node))
	})
	for _, s := range p.slotOrder {
		missing := p.slots[s].count
		for i := 0; i < len(t.order) && missing > 0; i++ {
			node := t.order[i].node
			if count := min(missing, p.timesFitting(s, node)); count > 0 {
				p.take(node, p.slots[s].need, count, p.slots[s].bars)
				missing -= count
			}
		}
		outcome.Missing[s] = missing
	}
	return outcome
}

// Available returns how many pods of each slot fit on the kept nodes, beside the other slots.
func (p *Packing) Available(kept []bool) []int64 {
	outcome := p.Try(kept, math.MaxInt)
	available := make([]int64, len(p.slots))
	for s, slot := range p.slots {
		available[s] = slot.count - outcome.Missing[s]
		for _, entry := range p.trial.order {
			available[s] += p.timesFitting(s, entry.node)
		}
	}
	return available
}

func (p *Packing) timesFitting(s, node int) int64 {
	slot := &p.slots[s]
	if !slot.allowed[node] || p.trial.barred[s*len(p.weights)+node] {
		return 0
	}
	times := int64(math.MaxInt32)
	if slices.Contains(slot.bars, s) {
		times = 1
	}
	room := p.roomOf(node)
	for d, amount := range slot.need {
		if amount > room[d] {
			return 0
		} else if amount > 0 {
			times = min(times, room[d]/amount)
		}
	}
	return times
}

func (p *Packing) take(node int, need []int64, times int64, bars []int) {
	room := p.roomOf(node)
	for d, amount := range need {
		room[d] -= amount * times
	}
	for _, s := range bars {
		p.trial.barred[s*len(p.weights)+node] = true
	}
}

func (p *Packing) roomOf(node int) []int64 {
	return p.trial.room[node*p.width:][:p.width]
}

// rank scores as the scheduler's LeastAllocated does.
func (p *Packing) rank(node int) ranked {
	room, weights := p.roomOf(node), p.weights[node]
	// The conversions stop the compiler from fusing, so every processor gives the same plan.
	return ranked{float64(float64(room[cpu])*weights[cpu]) + float64(float64(room[memory])*weights[memory]), node}
}

// EmptyNodesFor counts the empty nodes that would hold all slots. A pod that does not fit
// such a node counts as one node.
func EmptyNodesFor(empty Node, slots []Slot, options Options) int64 {
	packing := NewPacking([]Node{empty}, slots, options)
	var nodes int64
	for {
		// Fill one node, and repeat that pattern for as long as it lasts.
		missing := packing.Try([]bool{true}, 0).Missing
		repeats := int64(math.MaxInt64)
		for s, slot := range packing.slots {
			if placed := slot.count - missing[s]; placed > 0 {
				repeats = min(repeats, slot.count/placed)
			}
		}
		if repeats == math.MaxInt64 {
			for _, left := range missing {
				nodes += left
			}
			return nodes
		}
		for s := range packing.slots {
			packing.slots[s].count -= repeats * (packing.slots[s].count - missing[s])
		}
		nodes += repeats
	}
}
