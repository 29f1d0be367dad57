package fit

import "slices"

// move returns how many pods of the nodes that are not kept find no place.
func (p *Packing) move(kept []bool, maxUnplaced int) (unplaced int) {
	t := &p.trial
	t.open, t.parked = emptied(t.open, p.kinds), emptied(t.parked, p.width)
	for node, keep := range kept {
		if keep {
			t.open[p.kindOf[node]].push(p.rank(node))
		}
	}
	for i, origins := range p.origins {
		count := 0
		for _, node := range origins {
			if !kept[node] {
				count++
			}
		}
		p.Work += 1 + len(origins)/16
		if count == 0 {
			continue
		}
		if unplaced += p.place(p.movers[i], count); unplaced > maxUnplaced {
			break
		}
	}
	return unplaced
}

func emptied(heaps []emptiestFirst, count int) []emptiestFirst {
	heaps = slices.Grow(heaps[:0], count)[:count]
	for i := range heaps {
		heaps[i] = heaps[i][:0]
	}
	return heaps
}

// place puts pods on the emptiest node that fits, one by one, and returns how many are left.
func (p *Packing) place(m *movers, count int) int {
	p.unpark(m.need)
	best := &p.trial.best // The emptiest fitting node of each kind.
	*best = (*best)[:0]
	for _, kind := range p.allowed[m.constraints] {
		if top, found := p.emptiestFitting(kind, m.need); found {
			best.push(top)
		}
	}
	for count > 0 && len(*best) > 0 {
		node := best.pop().node
		p.take(node, m.need, 1, m.bars)
		p.trial.open[p.kindOf[node]].replaceTop(p.rank(node))
		if count--; count == 0 {
			break
		}
		if top, found := p.emptiestFitting(p.kindOf[node], m.need); found {
			best.push(top)
		}
	}
	return count
}

// emptiestFitting parks the emptier nodes, so that pods as large do not look at them again.
func (p *Packing) emptiestFitting(kind int, need []int64) (top ranked, found bool) {
	open := &p.trial.open[kind]
	for len(*open) > 0 {
		p.Work++
		top = (*open)[0]
		room, d := p.roomOf(top.node), 0
		for d < len(need) && need[d] <= room[d] {
			d++
		}
		if d == len(need) {
			return top, true
		}
		open.pop()
		p.trial.parked[d].push(ranked{float64(room[d]), top.node})
	}
	return ranked{}, false
}

// unpark brings back the nodes that have enough of what they were short of.
func (p *Packing) unpark(need []int64) {
	for d, amount := range need {
		for parked := &p.trial.parked[d]; len(*parked) > 0 && (*parked)[0].emptiness >= float64(amount); {
			node := parked.pop().node
			p.trial.open[p.kindOf[node]].push(p.rank(node))
		}
	}
}
