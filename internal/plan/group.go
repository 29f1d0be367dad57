package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/utilization"
)

// group carries the decision for one group.
type group struct {
	*utilization.Group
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
	*utilization.Member
	allocatable, usable utilization.Resources
	// demand and pods include the pending pods that await the node.
	demand   utilization.Resources
	pods     []*utilization.Pod
	hold     utilization.Hold
	awaited  bool
	refusing bool
	// imagined nodes stand for the ones that refill would order.
	imagined bool
}

func (d *decision) newGroup(surveyed *utilization.Group) *group {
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
		if cpu := member.Allocatable.Get(corev1.ResourceCPU); member.State == utilization.Ready && cpu > mostCPU {
			g.model, mostCPU = member.Name, cpu
		}
	}
	return g
}

// imagine returns nodes as refill would get them.
func (g *group) imagine(count int) []*node {
	fresh := &node{
		Member:      &utilization.Member{Node: &utilization.Node{}, State: utilization.Ready, Shape: *g.NewNode},
		allocatable: g.NewNode.Allocatable,
		usable:      g.NewNode.Usable(),
		hold:        utilization.NotHeld,
		imagined:    true,
	}
	return slices.Repeat([]*node{fresh}, count)
}

func (g *group) hasTarget() bool {
	return g.floor.hasTarget() || *g.Settings.SpareNodes > 0 || len(g.slots) > 0
}

func (g *group) ofKarpenter() bool {
	return len(g.nodes) > 0 && !slices.ContainsFunc(g.nodes, func(n *node) bool { return !n.OfKarpenter() })
}

// size counts the ready and starting nodes.
func (g *group) size() int {
	return g.count(utilization.Ready) + g.count(utilization.Starting)
}

func (g *group) count(state utilization.State) (count int) {
	for _, n := range g.nodes {
		if n.State == state {
			count++
		}
	}
	return count
}

func (g *group) hasNodes(state utilization.State) bool { return g.count(state) > 0 }

func (n *node) hasRoom() bool {
	return n.State == utilization.Ready || n.State == utilization.Starting
}

// holdable is true if a hold of ours would keep the node.
func (n *node) holdable() bool {
	return n.hasRoom() && n.hold != utilization.LetGo && n.hold != utilization.HeldByOthers && !n.OfKarpenter()
}

func (n *node) isOurs() bool {
	return n.hold == utilization.HeldByUs || n.hold == utilization.HoldErased
}

// stays is true for the nodes that are kept whatever the floor needs.
func (n *node) stays() bool {
	return n.hasRoom() && (n.Busy || n.awaited || n.hold == utilization.HeldByOthers)
}
