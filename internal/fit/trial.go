package fit

import (
	"math"
	"slices"
)

// Outcome is what finds no room on a set of nodes.
type Outcome struct {
	// Unplaced counts the pods of other nodes.
	Unplaced int
	// Missing counts the pods of each slot.
	Missing []int64
	// MissingEmpty counts empty nodes.
	MissingEmpty int64
}

// trial is the scratch space of one try.
type trial struct {
	room     []int64
	barred   []bool
	occupied []bool
	// Each kept node is in one of these: by its kind, or by what it was last found short of.
	open, parked   []emptiestFirst
	best           emptiestFirst
	skipped, ranks []ranked
	// order is the kept nodes, fullest first.
	order []int
}

// Try moves the pods of the nodes that are not kept as the scheduler would, largest first and
// each to the best node, and then counts empty nodes and slots. It gives up past maxUnplaced pods.
func (p *Packing) Try(kept []bool, maxUnplaced int) Outcome {
	t := &p.trial
	t.room, t.barred, t.occupied = append(t.room[:0], p.room...), append(t.barred[:0], p.barred...), append(t.occupied[:0], p.occupied...)
	p.Work += len(kept)

	outcome := Outcome{Unplaced: p.move(kept, maxUnplaced), Missing: make([]int64, len(p.slots))}
	if outcome.Unplaced > maxUnplaced {
		return outcome
	}
	outcome.MissingEmpty = max(p.emptyNodes-p.countEmpty(kept), 0)
	if len(p.slots) > 0 {
		p.fillSlots(kept, outcome.Missing)
	}
	return outcome
}

func (p *Packing) countEmpty(kept []bool) (empty int64) {
	for node, keep := range kept {
		if keep && !p.trial.occupied[node] {
			empty++
		}
	}
	return empty
}

// Available returns how many pods of each slot fit on the kept nodes beside the other slots, and how many nodes stay empty.
func (p *Packing) Available(kept []bool) (pods []int64, emptyNodes int64) {
	missing := p.Try(kept, math.MaxInt).Missing
	pods = make([]int64, len(p.slots))
	for s, slot := range p.slots {
		pods[s] = slot.count - missing[s] + p.countMore(s)
	}
	return pods, p.countEmpty(kept)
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
	return ranked{emptiness(p.roomOf(node), p.weights[node]), node}
}

func emptiness(room []int64, weights [2]float64) float64 {
	// The conversions stop the compiler from fusing, so every processor gives the same plan.
	return float64(float64(room[cpu])*weights[cpu]) + float64(float64(room[memory])*weights[memory])
}
