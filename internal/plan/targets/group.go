package targets

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// Group is a group with its targets. Later stages only read it.
type Group struct {
	*inventory.Group
	Nodes []*Node
	Floor *Floor
	Slots []Slot
	// UnknownSlot is true if a slot has no known shape because of an error.
	UnknownSlot bool
	Fitting     fit.Options
	// attachModel names the node whose attach limits a new one is taken to have.
	attachModel string
}

// Node is a member as the decision sees it.
type Node struct {
	*inventory.Member
	Allocatable, Usable inventory.Resources
	// Demand and Pods include the pending pods that await the node.
	Demand  inventory.Resources
	Pods    []*inventory.Pod
	Hold    autoscaler.Hold
	Stays   autoscaler.Reasons
	Awaited bool
	// Imagined nodes stand for the ones that refill would order.
	Imagined bool
}

func newGroup(surveyed *inventory.Group, storage *fit.Storage) *Group {
	g := &Group{
		Group:   surveyed,
		Nodes:   make([]*Node, len(surveyed.Members)),
		Fitting: fit.Options{Ignored: surveyed.Settings.IgnorePodResources, Storage: storage},
	}
	nodes := make([]Node, len(surveyed.Members))
	var mostCPU int64
	for i, member := range surveyed.Members {
		nodes[i], g.Nodes[i] = newNode(member), &nodes[i]
		if cpu := member.Allocatable.Get(corev1.ResourceCPU); member.State == inventory.Ready && cpu > mostCPU {
			g.attachModel, mostCPU = member.Name, cpu
		}
	}
	return g
}

func newNode(m *inventory.Member) Node {
	return Node{Member: m, Allocatable: m.Shape.Allocatable, Usable: m.Shape.Usable(), Demand: m.Demand, Pods: m.Pods, Hold: m.Hold(), Stays: m.Stays}
}

// Imagine returns a node as refill would get it.
func (g *Group) Imagine() *Node {
	n := newNode(&inventory.Member{Node: &inventory.Node{Autoscaler: g.Autoscaler}, Load: &inventory.Load{}, State: inventory.Ready, Shape: *g.NewNode})
	n.Hold, n.Imagined = autoscaler.NotHeld, true
	return &n
}

// With returns the group as it would be with other nodes.
func (g *Group) With(nodes []*Node) *Group {
	other := *g
	other.Nodes = nodes
	return &other
}

// HasTarget is true if anything should be free now.
func (g *Group) HasTarget() bool {
	return g.Floor.hasTarget() || *g.Settings.SpareNodes > 0 || len(g.Slots) > 0
}

// SizeUnknown is true if a target counts in nodes whose size nothing tells.
func (g *Group) SizeUnknown() bool {
	return *g.Settings.SpareNodes > 0 && g.NewNode == nil
}

// Size counts the ready and starting nodes.
func (g *Group) Size() int {
	return g.Count(inventory.Ready) + g.Count(inventory.Starting)
}

// Count counts the nodes in a state.
func (g *Group) Count(state inventory.State) (count int) {
	for _, n := range g.Nodes {
		if n.State == state {
			count++
		}
	}
	return count
}

// Has is true if a node is in that state.
func (g *Group) Has(state inventory.State) bool {
	return slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.State == state })
}

// Counts is true if the node's room counts.
func (n *Node) Counts() bool {
	return n.State == inventory.Ready || n.State == inventory.Starting
}

// Holdable is true if a hold of ours would keep the node.
func (n *Node) Holdable() bool {
	return n.Counts() && n.Hold != autoscaler.OptedOut && n.Hold != autoscaler.HeldByOthers && n.Autoscaler.Traits().Unsupported == ""
}

// IsOurs is true if the node has our hold, or had it until someone erased it.
func (n *Node) IsOurs() bool {
	return n.Hold == autoscaler.HeldByUs || n.Hold == autoscaler.HoldErased
}

// IsBusy is true if the node is too full for its autoscaler to remove.
func (n *Node) IsBusy() bool { return n.Stays.Has(autoscaler.Busy) }

// StaysAnyway is true for the nodes that are kept whatever the targets need.
func (n *Node) StaysAnyway() bool {
	return n.Counts() && (n.IsBusy() || n.Awaited || n.Hold == autoscaler.HeldByOthers)
}
