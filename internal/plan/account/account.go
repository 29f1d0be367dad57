// Package account is the last stage of the decision: what is free in a group, what for, and what it costs.
package account

import (
	"cmp"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// Account is a group's free room and its cost.
type Account struct {
	Amounts []Amount
	Slots   []SlotCount
	// LargestPod is the most that one pod can get now.
	LargestPod inventory.Resources
	// ExtraNodes counts, by instance type, the nodes that are kept only for the buffer.
	ExtraNodes       map[string]int
	PricePerNodeHour *float64
}

// Amount is one resource of a group, in millicores or whole units.
// Buffer, Stranded and Removable add up to FreeNow.
type Amount struct {
	Resource corev1.ResourceName
	// FreeAfter is what is free once the autoscaler has removed the nodes that are not kept.
	FreeNow, FreeAfter          *big.Int
	Target, Shortfall           *big.Int
	Buffer, Stranded, Removable *big.Int
}

// SlotCount is how many pods of a slot are wanted, and how many fit on the kept nodes.
type SlotCount struct {
	Name      string `json:"name"`
	Wanted    int64  `json:"wanted"`
	Available int64  `json:"available"`
}

// Of accounts for a choice.
func Of(c *keep.Choice) Account {
	a := Account{Amounts: amounts(c), Slots: countSlots(c), LargestPod: largestPod(c), ExtraNodes: map[string]int{}, PricePerNodeHour: c.Settings.PricePerNodeHour}
	for _, n := range c.Extra {
		a.ExtraNodes[n.InstanceType()]++
	}
	return a
}

// Extra is the number of nodes that the buffer costs.
func (a *Account) Extra() (nodes int) {
	for _, count := range a.ExtraNodes {
		nodes += count
	}
	return nodes
}

// amounts splits the free room of CPU, memory, GPUs and whatever else a target names.
func amounts(g *keep.Choice) []Amount {
	names := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	add := func(name corev1.ResourceName) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range g.Floor.Resources() {
		add(name)
	}
	for _, n := range g.Nodes {
		for name := range n.Allocatable.GPUs().All() {
			add(name)
		}
	}
	for _, s := range g.Slots {
		for name := range s.Pod.Requests.With(corev1.ResourcePods, 0).All() {
			if !slices.Contains(g.Fitting.Ignored, name) {
				add(name)
			}
		}
	}
	slices.Sort(names[2:])

	amounts := make([]Amount, len(names))
	for i, name := range names {
		amounts[i] = amountOf(g, name)
	}
	return amounts
}

func amountOf(g *keep.Choice, name corev1.ResourceName) Amount {
	var onKept, removable, after, scratch big.Int
	for i, n := range g.Nodes {
		usable, demand := n.Usable.Get(name), n.Demand.Get(name)
		after.Sub(&after, scratch.SetInt64(demand))
		if g.Kept[i] {
			after.Add(&after, scratch.SetInt64(usable))
			onKept.Add(&onKept, scratch.SetInt64(max(usable-demand, 0)))
		} else if n.Counts() {
			removable.Add(&removable, scratch.SetInt64(max(usable-demand, 0)))
		}
	}
	amount := Amount{
		Resource:  name,
		FreeNow:   new(big.Int).Add(&onKept, &removable),
		FreeAfter: larger(&after, new(big.Int)),
		Removable: &removable,
	}
	amount.Target, amount.Shortfall = g.Amounts(name)
	forSlots := new(big.Int)
	for _, s := range g.Slots {
		forSlots.Add(forSlots, targets.Times(s.Pod.Requests.Get(name), s.Count))
	}
	if amount.Buffer = new(big.Int).Set(larger(amount.Target, forSlots)); amount.Buffer.Cmp(&onKept) > 0 {
		amount.Buffer = &onKept
	}
	amount.Stranded = new(big.Int).Sub(&onKept, amount.Buffer)
	return amount
}

func countSlots(g *keep.Choice) []SlotCount {
	if len(g.Slots) == 0 {
		return nil
	}
	counts := make([]SlotCount, len(g.Slots))
	for i, available := range g.Packing.Available(g.Kept) {
		counts[i] = SlotCount{Name: g.Slots[i].Name, Wanted: g.Slots[i].Count, Available: available}
	}
	return counts
}

// largestPod is the free room of one ready node: the one with most GPUs, then CPU, then memory.
func largestPod(g *keep.Choice) inventory.Resources {
	var largest inventory.Resources
	for _, n := range g.Nodes {
		free := n.Usable.Minus(n.Demand)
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

func larger(a, b *big.Int) *big.Int {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}
