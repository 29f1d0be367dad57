package plan

import (
	"cmp"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// account splits the free room of CPU, memory, GPUs and whatever else a target names.
func (g *group) account() []Amount {
	names := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	add := func(name corev1.ResourceName) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, r := range g.floor.rules {
		add(r.resource)
	}
	for _, n := range g.nodes {
		for name := range n.allocatable.GPUs().All() {
			add(name)
		}
	}
	for _, s := range g.slots {
		for name := range s.Pod.Requests.With(corev1.ResourcePods, 0).All() {
			if !slices.Contains(g.fitting.Ignored, name) {
				add(name)
			}
		}
	}
	slices.Sort(names[2:])

	amounts := make([]Amount, len(names))
	for i, name := range names {
		amounts[i] = g.accountFor(name)
	}
	return amounts
}

func (g *group) accountFor(name corev1.ResourceName) Amount {
	var onKept, removable, after, scratch big.Int
	for i, n := range g.nodes {
		usable, demand := n.usable.Get(name), n.demand.Get(name)
		after.Sub(&after, scratch.SetInt64(demand))
		if g.choice.kept[i] {
			after.Add(&after, scratch.SetInt64(usable))
			onKept.Add(&onKept, scratch.SetInt64(max(usable-demand, 0)))
		} else if n.hasRoom() {
			removable.Add(&removable, scratch.SetInt64(max(usable-demand, 0)))
		}
	}
	amount := Amount{
		Resource:  name,
		FreeNow:   new(big.Int).Add(&onKept, &removable),
		FreeAfter: larger(&after, new(big.Int)),
		Target:    new(big.Int),
		Shortfall: new(big.Int),
		Removable: &removable,
	}
	if i := slices.IndexFunc(g.floor.rules, func(r rule) bool { return r.resource == name }); i >= 0 && g.hasTarget() {
		amount.Target.Set(g.floor.rules[i].target(&g.choice.ledger.allocatable[i]))
		amount.Shortfall.Set(g.choice.short.floor[i])
	}
	forSlots := new(big.Int)
	for _, s := range g.slots {
		forSlots.Add(forSlots, times(s.Pod.Requests.Get(name), s.Count))
	}
	if amount.Buffer = new(big.Int).Set(larger(amount.Target, forSlots)); amount.Buffer.Cmp(&onKept) > 0 {
		amount.Buffer = &onKept
	}
	amount.Stranded = new(big.Int).Sub(&onKept, amount.Buffer)
	return amount
}

func (g *group) countSlots() []SlotCount {
	if len(g.slots) == 0 {
		return nil
	}
	counts := make([]SlotCount, len(g.slots))
	for i, available := range g.choice.packing.Available(g.choice.kept) {
		counts[i] = SlotCount{Name: g.slots[i].name, Wanted: g.slots[i].Count, Available: available}
	}
	return counts
}

// largestPod is the free room of one ready node: the one with most GPUs, then CPU, then memory.
func (g *group) largestPod() inventory.Resources {
	var largest inventory.Resources
	for _, n := range g.nodes {
		free := n.usable.Minus(n.demand)
		if n.State == inventory.Ready && free.Get(corev1.ResourcePods) > 0 && cmp.Or(
			cmp.Compare(free.GPUCount(), largest.GPUCount()),
			cmp.Compare(free.Get(corev1.ResourceCPU), largest.Get(corev1.ResourceCPU)),
			cmp.Compare(free.Get(corev1.ResourceMemory), largest.Get(corev1.ResourceMemory)),
		) > 0 {
			largest = free
		}
	}
	return largest.GPUs().
		With(corev1.ResourceCPU, largest.Get(corev1.ResourceCPU)).
		With(corev1.ResourceMemory, largest.Get(corev1.ResourceMemory))
}

// extraNodes charges the buffer with the kept nodes that rank last.
func (g *group) extraNodes() map[string]int {
	byType := map[string]int{}
	extra := g.choice.count - g.base
	for _, i := range slices.Backward(g.choice.ranked) {
		if extra > 0 && g.choice.kept[i] {
			byType[g.nodes[i].InstanceType()]++
			extra--
		}
	}
	return byType
}
