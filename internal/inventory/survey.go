package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/known"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// Cluster is the nodes in their groups, with their pods summed.
type Cluster struct {
	// Groups are sorted by name. One that the policy names is there even with no node.
	Groups []*Group
	// Ungrouped nodes could be in a group but match none. Excluded ones are virtual or of the control plane.
	Ungrouped, Excluded []*Node
	// Pending pods could make an autoscaler add a node. PendingDemand are those that will be demand, oldest first.
	Pending, PendingDemand []*Pod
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
	// Autoscaler would add the group's next node.
	Autoscaler autoscaler.Autoscaler
}

type survey struct {
	policy *policy.Policy
	now    time.Time
	flags  autoscaler.Settings
	// passing are the taints that come and go.
	passing autoscaler.Taints
	pools   map[string]*pool
}

// pool is a group before it is split by zone.
type pool struct {
	name     string
	settings policy.Settings
	selector map[string]string
	// selectorFrom names the node whose label the selector is, unless the policy gives it.
	selectorFrom string
	members      []*Member
	remembered   *Shape
	settling     settling
}

// Survey groups nodes as the policy says, gives each its state at the time now, and sums its
// pods. Remembered holds an earlier Group.Seen by pool. The order of nodes and pods does not matter.
func Survey(nodes []*Node, pods Pods, p *policy.Policy, remembered map[string]*Shape, now time.Time) *Cluster {
	s := survey{
		policy:  p,
		now:     now,
		flags:   flagsOf(p.Autoscaler),
		passing: BuiltInTaints.Plus(autoscaler.Taints{Startup: p.StartupTaints, Leaving: p.LeavingTaints}),
		pools:   map[string]*pool{},
	}
	for _, entry := range p.Groups {
		s.pool(entry.Name).selector = entry.NodeSelector
	}

	cluster, rules := &Cluster{}, newDemandRules(p)
	members := make([]Member, len(nodes))
	for i, node := range nodes {
		if pool := s.place(node, cluster); pool != nil {
			load := pods.bins[node.Name].load(rules)
			members[i] = Member{Node: node, Load: load, settling: &pool.settling, Shape: Shape{
				Allocatable: node.Allocatable, Overhead: load.overhead, HostPorts: load.hostPorts, Labels: node.Labels, Taints: node.Taints,
			}}
			pool.members = append(pool.members, &members[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.pools)) {
		pool := s.pools[name]
		slices.SortFunc(pool.members, func(a, b *Member) int { return byName(a.Node, b.Node) })
		pool.remembered = remembered[name]
		s.judgeStates(pool)
		cluster.Groups = append(cluster.Groups, s.groupsOf(pool)...)
	}
	slices.SortStableFunc(cluster.Groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(cluster.Ungrouped, byName)
	slices.SortFunc(cluster.Excluded, byName)
	cluster.addUnsummed(pods, rules)
	return cluster
}

func byName(a, b *Node) int { return strings.Compare(a.Name, b.Name) }

func flagsOf(mirrored policy.Autoscaler) autoscaler.Settings {
	flags := autoscaler.Settings{IgnoreDaemonSetsUtilization: mirrored.IgnoreDaemonSetsUtilization}
	flags.UtilizationThreshold, _ = mirrored.UtilizationThreshold.Rat().Float64()
	flags.GPUUtilizationThreshold, _ = mirrored.GPUUtilizationThreshold.Rat().Float64()
	return flags
}

// addUnsummed finds the pods that are in no member's sums: placeholders and pending ones.
func (c *Cluster) addUnsummed(pods Pods, rules *demandRules) {
	for _, b := range pods.bins {
		c.Placeholders = append(c.Placeholders, b.load(rules).placeholders...)
	}
	for _, pod := range cmp.Or(pods.bins[""], &bin{}).pods {
		if pod.placeholder || pod.ending || pod.gated || pod.daemon || pod.mirror || rules.isExpendable(pod) {
			continue
		}
		if c.Pending = append(c.Pending, pod); rules.isDemand(pod) {
			c.PendingDemand = append(c.PendingDemand, pod)
		}
	}
	slices.SortFunc(c.PendingDemand, func(a, b *Pod) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Name, b.Name))
	})
}

func (s *survey) pool(name string) *pool {
	if s.pools[name] == nil {
		settings := s.policy.SettingsAt(name, s.now)
		s.pools[name] = &pool{name: name, settings: settings, settling: settling{
			plain: s.now.Add(-settings.NewPodScaleUpDelay.Duration), withGPUs: s.now.Add(-settings.NewGPUPodScaleUpDelay.Duration),
		}}
	}
	return s.pools[name]
}

// place returns a node's pool, or adds the node to those that the cluster has in none.
func (s *survey) place(node *Node, cluster *Cluster) *pool {
	if node.virtual || s.isTaintedControlPlane(node) {
		cluster.Excluded = append(cluster.Excluded, node)
		return nil
	}
	pool := s.poolOf(node)
	if pool == nil {
		cluster.Ungrouped = append(cluster.Ungrouped, node)
	}
	return pool
}

func (s *survey) isTaintedControlPlane(node *Node) bool {
	return slices.ContainsFunc(node.Taints, func(taint corev1.Taint) bool {
		return IsHard(taint) && slices.Contains(controlPlaneRoles, taint.Key)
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
		// Where nodes differ in their key, the first by name decides.
		if key.Label != "" && (pool.selector == nil || node.Name < pool.selectorFrom) {
			pool.selector, pool.selectorFrom = map[string]string{key.Label: name}, node.Name
		}
		return pool
	}
	return nil
}

// groupsOf splits a pool by zone, if the policy says so. Nodes with no zone keep the pool's name.
func (s *survey) groupsOf(pool *pool) []*Group {
	zones := map[string][]*Member{}
	if *pool.settings.PerZone {
		for _, zone := range pool.settings.Zones {
			zones[zone] = nil
		}
		for _, member := range pool.members {
			_, zone := member.zone()
			zones[zone] = append(zones[zone], member)
		}
	}
	if len(zones) == 0 {
		zones[""] = pool.members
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
		group.Autoscaler = autoscalerOf(group)
		groups = append(groups, group)
	}
	return groups
}

// autoscalerOf goes by the next node's labels where a group has no node. Of mixed ones it prefers one that is supported.
func autoscalerOf(group *Group) autoscaler.Autoscaler {
	for _, m := range group.Members {
		if m.Autoscaler.Traits().Unsupported == "" {
			return m.Autoscaler
		}
	}
	switch {
	case len(group.Members) > 0:
		return group.Members[0].Autoscaler
	case group.NewNode != nil:
		return known.Of(group.NewNode.Labels)
	}
	return known.Of(group.Selector)
}
