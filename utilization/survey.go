package utilization

import (
	"slices"
	"time"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// Cluster is the nodes in their groups, with their pods summed.
type Cluster struct {
	// Groups are sorted by name. One that the policy names is there even with no node.
	Groups []*Group
	// Ungrouped nodes could be in a group but match none. Excluded ones are virtual or of the control plane.
	Ungrouped, Excluded []*Node
	// PendingGPUPods wait for a node, oldest first.
	PendingGPUPods []*Pod
	// Placeholders are of every namespace and phase, in no order.
	Placeholders []*Pod
}

// Group is the nodes that share one floor.
type Group struct {
	// Name is Pool, or Pool/Zone for a group per zone.
	Name, Pool, Zone string
	Settings         policy.Settings
	// Members are sorted by name.
	Members []*Member
	// NewNode is what the group's next node is taken to be. It is nil if that is unknown.
	NewNode *Shape
	// Seen is the shape to remember for when the pool has no node. It may be nil.
	Seen *Shape
	// Selector picks the group's nodes by label. It is nil if no label does.
	Selector map[string]string
}

// State says whether a node's room counts.
type State string

// The states of a node in a group.
const (
	Ready    State = "ready"
	Starting State = "starting"
	Leaving  State = "leaving"
	Broken   State = "broken"
	Blocked  State = "blocked"
)

// Member is a node in a group, with its state and its pods.
type Member struct {
	*Node
	State State
	// Shape is the node as it is if it is ready, and else as it is expected to become.
	Shape Shape
	// UnknownGPUs is true for a starting node that has a GPU sign and nothing that tells how many.
	UnknownGPUs bool

	// Pods are the node's demand, in no order, and Demand is their sum.
	Pods   []*Pod
	Demand Resources
	// Mounting are its DaemonSet and mirror pods that have volumes, which take attachments too.
	Mounting []*Pod
	// SettledDemand leaves out the pods that are not Settled.
	SettledDemand Resources

	// Utilization is by Cluster Autoscaler's formula.
	Utilization float64
	// Busy nodes are above its threshold. Undrainable ones have a pod that it will not evict.
	Busy, Undrainable bool

	record inventory.Member
}

// Settled is true for a pod that is old enough to cause an order.
func (m *Member) Settled(pod *Pod) bool { return m.record.Settled(pod.internal()) }

// MissingGPULabel is the node's, at its expected size. A pointer receiver would take it from plain Members.
func (m Member) MissingGPULabel() string {
	expected := *m.Node
	expected.Allocatable = m.Shape.Allocatable
	return expected.MissingGPULabel()
}

// Survey groups nodes as the policy says, gives each its state at the time now, and sums its
// pods. Remembered holds an earlier Group.Seen by pool. The order of nodes and pods does not matter.
func Survey(nodes []*Node, pods []*Pod, p *policy.Policy, remembered map[string]*Shape, now time.Time) *Cluster {
	p, _ = p.Complete() // A caller who wants the mistakes asks Complete itself.
	nodeRecords, givenNodes := toInternal(nodes, (*Node).internal)
	podRecords, givenPods := toInternal(pods, (*Pod).internal)
	shapes := map[string]*inventory.Shape{}
	for pool, shape := range remembered {
		shapes[pool] = shape.internal()
	}
	surveyed := inventory.Survey(inventory.Input{Now: now, Policy: p, Nodes: nodeRecords, Pods: inventory.NewPods(podRecords), Remembered: shapes})

	pendingGPUPods := slices.DeleteFunc(surveyed.PendingDemand, func(pod *inventory.Pod) bool { return pod.Requests.GPUCount() == 0 })
	cluster := &Cluster{
		Ungrouped: givenNodes.of(surveyed.Ungrouped), Excluded: givenNodes.of(surveyed.Excluded),
		PendingGPUPods: givenPods.of(pendingGPUPods), Placeholders: givenPods.of(surveyed.Placeholders),
	}
	for _, g := range surveyed.Groups {
		group := &Group{Name: g.Name, Pool: g.Pool, Zone: g.Zone, Settings: g.Settings, NewNode: newShape(g.NewNode), Seen: newShape(g.Seen), Selector: g.Selector}
		if len(g.Expressions) > 0 {
			group.Selector = nil // Labels alone would pick too many nodes.
		}
		for _, m := range g.Members {
			_, settled := m.SettledDemand()
			group.Members = append(group.Members, &Member{
				Node: givenNodes[m.Node], State: State(m.State), Shape: *newShape(&m.Shape), UnknownGPUs: m.UnknownGPUs,
				Pods: givenPods.of(m.Pods), Demand: Resources{m.Demand}, Mounting: givenPods.of(m.Mounting), SettledDemand: Resources{settled},
				Utilization: m.Utilization, Busy: m.Stays.Has(autoscaler.Busy), Undrainable: m.Stays.Has(autoscaler.Pins), record: *m,
			})
		}
		cluster.Groups = append(cluster.Groups, group)
	}
	return cluster
}

// given leads from internal records back to the caller's own.
type given[Internal, Public any] map[*Internal]*Public

func toInternal[Internal, Public any](public []*Public, convert func(*Public) *Internal) ([]*Internal, given[Internal, Public]) {
	records, origins := make([]*Internal, len(public)), make(given[Internal, Public], len(public))
	for i, each := range public {
		records[i] = convert(each)
		origins[records[i]] = each
	}
	return records, origins
}

func (g given[Internal, Public]) of(records []*Internal) (public []*Public) {
	for _, record := range records {
		public = append(public, g[record])
	}
	return public
}
