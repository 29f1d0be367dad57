package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// group carries the decision for one group.
type group struct {
	*inventory.Group
	nodes []*node
	slots []slot
	// blind is true if one of its slots has no known shape.
	blind   bool
	state   GroupState
	fitting fit.Options
	// model names the node whose attach limits a new one is taken to have.
	model string

	floor *floor
	// base is how many nodes a target of zero keeps.
	base    int
	ceiling ceiling
	choice  *choice

	result       Result
	message      string
	addNodes     int
	placeholders int
}

// node is a member as the decision sees it.
type node struct {
	*inventory.Member
	allocatable, usable inventory.Resources
	// demand and pods include the pending pods that await the node.
	demand   inventory.Resources
	pods     []*inventory.Pod
	hold     inventory.Hold
	awaited  bool
	refusing bool
	// imagined nodes stand for the ones that refill would order.
	imagined bool
}

func (d *decision) newGroup(surveyed *inventory.Group) *group {
	g := &group{
		Group:   surveyed,
		state:   d.State.Groups[surveyed.Name],
		fitting: fit.Options{Ignored: surveyed.Settings.IgnorePodResources, Storage: d.Storage},
	}
	var mostCPU int64
	for _, member := range surveyed.Members {
		g.nodes = append(g.nodes, &node{
			Member:      member,
			allocatable: member.Shape.Allocatable,
			usable:      member.Shape.Usable(),
			demand:      member.Demand,
			pods:        member.Pods,
			hold:        member.Hold(),
			refusing:    d.Refusing.Has(member.Name),
		})
		if cpu := member.Allocatable.Get(corev1.ResourceCPU); member.State == inventory.Ready && cpu > mostCPU {
			g.model, mostCPU = member.Name, cpu
		}
	}
	return g
}

// imagine returns nodes as refill would get them.
func (g *group) imagine(count int) []*node {
	fresh := &node{
		Member:      &inventory.Member{Node: &inventory.Node{}, State: inventory.Ready, Shape: *g.NewNode},
		allocatable: g.NewNode.Allocatable,
		usable:      g.NewNode.Usable(),
		hold:        inventory.NotHeld,
		imagined:    true,
	}
	return slices.Repeat([]*node{fresh}, count)
}

func (g *group) hasTarget() bool {
	return g.floor.hasTarget() || *g.Settings.SpareNodes > 0 || len(g.slots) > 0
}

// ofKarpenter goes by the labels of the next node where the group has none.
func (g *group) ofKarpenter() bool {
	if len(g.nodes) == 0 {
		return inventory.NamesNodePool(g.Selector) || g.NewNode != nil && inventory.NamesNodePool(g.NewNode.Labels)
	}
	return !slices.ContainsFunc(g.nodes, func(n *node) bool { return !n.OfKarpenter() })
}

// size counts the ready and starting nodes.
func (g *group) size() int {
	return g.count(inventory.Ready) + g.count(inventory.Starting)
}

func (g *group) count(state inventory.State) (count int) {
	for _, n := range g.nodes {
		if n.State == state {
			count++
		}
	}
	return count
}

func (g *group) hasNodes(state inventory.State) bool { return g.count(state) > 0 }

func (n *node) hasRoom() bool {
	return n.State == inventory.Ready || n.State == inventory.Starting
}

// holdable is true if a hold of ours would keep the node.
func (n *node) holdable() bool {
	return n.hasRoom() && n.hold != inventory.LetGo && n.hold != inventory.HeldByOthers && !n.OfKarpenter()
}

func (n *node) isOurs() bool {
	return n.hold == inventory.HeldByUs || n.hold == inventory.HoldErased
}

// stays is true for the nodes that are kept whatever the floor needs.
func (n *node) stays() bool {
	return n.hasRoom() && (n.Busy || n.awaited || n.hold == inventory.HeldByOthers)
}
