package fit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Counting the pods of a spreading slot stops after so many looks at a node, which errs towards fewer slots.
const mostSpreadSteps = 2_000_000

// noDomain is that of a node which lacks the label.
const noDomain = -1

// packedSpread is a rule on the nodes of one packing, with the counts of the current try.
type packedSpread struct {
	spread
	domainOf []int // By node.
	initial  []int64
	// lasting domains count even when none of their nodes here is kept.
	lasting []bool

	counts []int64
	active []bool
	// least is the count of the emptiest domain, and atLeast how many have it. With too few domains it stays zero.
	least   int64
	atLeast int
}

// packSpread numbers the domains. A zone lasts, as the buffer is wanted in each; a hostname goes with its node.
func packSpread(rule spread, nodes []Node) *packedSpread {
	p := &packedSpread{spread: rule, domainOf: make([]int, len(nodes))}
	numbers := make(map[string]int, len(rule.matching))
	add := func(count int64, lasting bool) int {
		p.initial, p.lasting = append(p.initial, count), append(p.lasting, lasting)
		return len(p.initial) - 1
	}
	for domain, count := range rule.matching {
		numbers[domain] = add(count, true)
	}
	perNode := rule.key == corev1.LabelHostname
	for i, node := range nodes {
		domain, labelled := node.Shape.Labels[rule.key]
		number, known := numbers[domain]
		switch {
		case labelled && known:
			p.lasting[number] = p.lasting[number] && !perNode
		case labelled:
			number = add(0, false)
			numbers[domain] = number
		case perNode && node.Name == "":
			number = add(0, false) // A node that is yet to come.
		default:
			number = noDomain
		}
		p.domainOf[i] = number
	}
	return p
}

// reset starts a try in which the slot's pod may run on the nodes that are both kept and allowed.
func (p *packedSpread) reset(kept, allowed []bool) {
	p.counts, p.active = append(p.counts[:0], p.initial...), append(p.active[:0], p.lasting...)
	for node, domain := range p.domainOf {
		if kept[node] && domain != noDomain && (allowed[node] || domain < len(p.matching)) {
			p.active[domain] = true
		}
	}
	p.findLeast()
}

func (p *packedSpread) findLeast() {
	p.least, p.atLeast = math.MaxInt64, 0
	domains := 0
	for domain, count := range p.counts {
		if !p.active[domain] {
			continue
		}
		if domains++; count < p.least {
			p.least, p.atLeast = count, 0
		}
		if count == p.least {
			p.atLeast++
		}
	}
	if domains < max(p.minDomains, 1) {
		p.least, p.atLeast = 0, math.MaxInt
	}
}

// allows is true if one more pod may go to the node.
func (p *packedSpread) allows(node int) bool {
	domain := p.domainOf[node]
	switch {
	case domain == noDomain:
		return p.exclusive // Anti-affinity does not apply to such a node, and spread refuses it.
	case p.exclusive:
		return p.counts[domain] == 0
	case p.countsItself:
		return p.counts[domain]+1-p.least <= p.maxSkew
	}
	return p.counts[domain]-p.least <= p.maxSkew
}

func (p *packedSpread) add(node int) {
	domain := p.domainOf[node]
	if domain == noDomain || !p.countsItself {
		return
	}
	if p.counts[domain]++; p.counts[domain]-1 == p.least {
		if p.atLeast--; p.atLeast == 0 {
			p.findLeast()
		}
	}
}

// fillSpread places up to so many pods of a slot one by one, as each changes where the next may go.
func (p *Packing) fillSpread(s int, most int64) (placed int64) {
	slot := &p.slots[s]
	refuses := func(node int) bool {
		return slices.ContainsFunc(slot.spreads, func(rule *packedSpread) bool { return !rule.allows(node) })
	}
	for before := int64(-1); placed > before && placed < most && slot.steps < mostSpreadSteps; {
		before = placed
		slot.open = slices.DeleteFunc(slot.open, func(node int) bool { return p.timesFitting(s, node) == 0 })
		for _, node := range slot.open {
			for placed < most && !refuses(node) && p.timesFitting(s, node) > 0 {
				p.take(node, slot.need, 1, slot.bars)
				for _, rule := range slot.spreads {
					rule.add(node)
				}
				placed++
			}
		}
		slot.steps += len(slot.open)
		p.Work += len(slot.open)
	}
	return placed
}
