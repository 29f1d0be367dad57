package plan

import (
	"maps"
	"slices"
	"sync"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// decision carries one call of Decide.
type decision struct {
	Input
	cluster *inventory.Cluster
	groups  []*group
	plan    *Plan
	// blind is true if a target may be missing from the view, in any group.
	blind bool
}

// Decide makes the plan for one pass.
func Decide(in Input) *Plan {
	in.Time = in.Time.UTC().Round(0)
	d := &decision{
		Input:   in,
		cluster: inventory.Survey(in.Nodes, in.Pods, in.Policy, in.State.NodeShapes, in.Time),
		blind:   len(in.Gaps) > 0,
		plan: &Plan{Time: in.Time, Paused: in.State.Paused, Next: State{
			Paused:       in.State.Paused,
			Groups:       map[string]GroupState{},
			NodeShapes:   map[string]*inventory.Shape{},
			Workloads:    map[string]*Workload{},
			BufferGroups: map[string]string{},
		}},
	}
	d.plan.Nodes = make([]Node, 0, len(in.Nodes))
	for _, surveyed := range d.cluster.Groups {
		d.groups = append(d.groups, d.newGroup(surveyed))
	}
	d.rememberWorkloads()
	d.awaitGPUs()
	d.resolveSlots()
	d.assignBuffers()
	// A group's choice touches only that group.
	var choosing sync.WaitGroup
	for _, g := range d.groups {
		choosing.Go(func() {
			g.choose()
			g.judge()
		})
	}
	choosing.Wait()
	d.advanceOrders()

	for _, g := range d.groups {
		d.plan.Groups = append(d.plan.Groups, d.conclude(g))
		if g.Seen != nil && d.policyNames(g.Pool) {
			d.plan.Next.NodeShapes[g.Pool] = g.Seen
		}
	}
	for _, node := range d.cluster.Ungrouped {
		d.addNode(Node{Node: node, Reason: NoGroup}, false)
	}
	for _, node := range d.cluster.Excluded {
		d.addNode(Node{Node: node, Reason: Excluded}, false)
	}
	d.concludeBuffers()
	d.warn()

	if len(in.Gaps) > 0 {
		d.plan.Next = in.State
	}
	ordersChanged := !maps.EqualFunc(in.State.Groups, d.plan.Next.Groups, storedAlike)
	d.plan.NeedsFreshView = ordersChanged || len(d.plan.CreatePlaceholders)+len(d.plan.DeletePlaceholders) > 0 ||
		slices.ContainsFunc(d.plan.Nodes, func(n Node) bool { return n.Action == Release })
	return d.plan
}

func (d *decision) policyNames(pool string) bool {
	return slices.ContainsFunc(d.Policy.Groups, func(g policy.Group) bool { return g.Name == pool })
}

// addNode finds the write that brings a node to n.Held, as far as writes are allowed.
func (d *decision) addNode(n Node, keepHold bool) Node {
	hold := n.Hold()
	marker, marked := n.Marker()
	switch {
	case d.State.Paused:
		n.Held = hold == inventory.HeldByUs
	case n.Held && (hold != inventory.HeldByUs || marker != string(n.Reason)):
		n.Action = Hold
	case n.Held:
	case hold == inventory.HeldByUs && (keepHold || d.blind):
		n.Held = true
	case hold == inventory.HeldByUs:
		n.Action = Release
	case marked:
		n.Action = Unmark
	}
	d.plan.Nodes = append(d.plan.Nodes, n)
	return n
}
