package inventory

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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

type survey struct {
	policy           *policy.Policy
	now              time.Time
	startup, leaving taintPatterns
	ignored          labels.Selector
	pools            map[string]*pool
}

// pool is a group before it is split by zone.
type pool struct {
	name       string
	settings   policy.Settings
	selector   map[string]string
	members    []*Member
	remembered *Shape
}

// Survey groups nodes as the policy says, gives each its state at the time now, and sums its
// pods. Remembered holds an earlier Group.Seen by pool. The order of nodes and pods does not matter.
func Survey(nodes []*Node, pods []*Pod, p *policy.Policy, remembered map[string]*Shape, now time.Time) *Cluster {
	s := survey{
		policy:  p,
		now:     now,
		startup: slices.Concat(startupTaints, p.StartupTaints),
		leaving: slices.Concat(leavingTaints, p.LeavingTaints),
		pools:   map[string]*pool{},
	}
	if p.IgnorePods != nil {
		s.ignored, _ = metav1.LabelSelectorAsSelector(p.IgnorePods) // The policy is validated.
	}
	for _, entry := range p.Groups {
		s.pool(entry.Name).selector = entry.NodeSelector
	}

	cluster := &Cluster{}
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })
	members := make([]*Member, len(nodes))
	var enrolling sync.WaitGroup
	enrolling.Go(func() {
		for i, node := range nodes {
			members[i] = s.enrol(node, cluster)
		}
	})
	podsOn, unbound := sortByNode(pods, nodes)
	enrolling.Wait()
	s.addPods(members, podsOn, cluster)
	s.addUnbound(unbound, cluster)

	cluster.Groups = s.groups(remembered)
	return cluster
}

// groups judges the pools side by side, as each touches only its own members.
func (s *survey) groups(remembered map[string]*Shape) []*Group {
	byPool := make([][]*Group, len(s.pools))
	var judging sync.WaitGroup
	for i, name := range slices.Sorted(maps.Keys(s.pools)) {
		judging.Go(func() {
			pool := s.pools[name]
			pool.remembered = remembered[name]
			s.judgeStates(pool)
			byPool[i] = s.groupsOf(pool)
		})
	}
	judging.Wait()
	groups := slices.Concat(byPool...)
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

func (s *survey) pool(name string) *pool {
	if s.pools[name] == nil {
		s.pools[name] = &pool{name: name, settings: s.policy.SettingsAt(name, s.now)}
	}
	return s.pools[name]
}

// enrol returns nil for a node that is in no group.
func (s *survey) enrol(node *Node, cluster *Cluster) *Member {
	if node.virtual || s.isTaintedControlPlane(node) {
		cluster.Excluded = append(cluster.Excluded, node)
		return nil
	}
	pool := s.poolOf(node)
	if pool == nil {
		cluster.Ungrouped = append(cluster.Ungrouped, node)
		return nil
	}
	member := &Member{
		Node:       node,
		settledBy:  s.now.Add(-pool.settings.NewPodScaleUpDelay.Duration),
		gpuSettled: s.now.Add(-pool.settings.NewGPUPodScaleUpDelay.Duration),
	}
	pool.members = append(pool.members, member)
	return member
}

func (s *survey) isTaintedControlPlane(node *Node) bool {
	return slices.ContainsFunc(node.Taints, func(taint corev1.Taint) bool {
		return repels(taint) && slices.Contains(controlPlaneRoles, taint.Key)
	}) || node.controlPlane && len(s.lastingTaints(node)) > 0
}

func (s *survey) poolOf(node *Node) *pool {
	for _, entry := range s.policy.Groups {
		if entry.NodeSelector != nil && labels.ValidatedSetSelector(entry.NodeSelector).Matches(labels.Set(node.Labels)) {
			return s.pool(entry.Name)
		}
	}
	for _, key := range s.policy.GroupBy {
		name := node.Labels[key.Label]
		if key.Label == "" {
			name = node.annotations[key.Annotation]
		}
		if name == "" {
			continue
		}
		if slices.ContainsFunc(s.policy.Groups, func(g policy.Group) bool { return g.Name == name && g.NodeSelector != nil }) {
			return nil // The name is taken by a selector that turned this node down.
		}
		pool := s.pool(name)
		if pool.selector == nil && key.Label != "" {
			pool.selector = map[string]string{key.Label: name}
		}
		return pool
	}
	return nil
}

// groupsOf splits a pool by zone, if the policy says so. Nodes with no zone keep the pool's name.
func (s *survey) groupsOf(pool *pool) []*Group {
	zones := map[string][]*Member{}
	perZone := *pool.settings.PerZone
	if perZone {
		for _, zone := range pool.settings.Zones {
			zones[zone] = nil
		}
	}
	for _, member := range pool.members {
		zone := ""
		if perZone {
			_, zone = member.zone()
		}
		zones[zone] = append(zones[zone], member)
	}
	if len(zones) == 0 {
		zones[""] = nil
	}

	seen := cmp.Or(s.largestReady(pool.members), pool.remembered)
	var groups []*Group
	for zone, members := range zones {
		group := &Group{Name: pool.name, Pool: pool.name, Zone: zone, Settings: pool.settings, Members: members, Seen: seen}
		if zone != "" {
			group.Name += "/" + zone
		}
		group.Selector = s.selectorOf(pool, group)
		group.NewNode = s.newNode(pool, group)
		groups = append(groups, group)
	}
	return groups
}
