package inventory

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bufferkeeper/buffer-keeper/policy"
)

// place returns a node's pool, or adds the node to those that the cluster has in none.
func (s *survey) place(node *Node, cluster *Cluster) *pool {
	if node.virtual || s.isTaintedControlPlane(node) {
		cluster.Excluded = append(cluster.Excluded, node)
		return nil
	}
	pool := s.poolOf(node)
	if pool == nil && !node.Unregistered {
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
	for _, entry := range s.Policy.Groups {
		if entry.NodeSelector != nil && labels.ValidatedSetSelector(entry.NodeSelector).Matches(labels.Set(node.Labels)) {
			return s.pool(entry.Name)
		}
	}
	for _, key := range s.Policy.GroupBy {
		name := node.Labels[key.Label]
		if key.Label == "" {
			name = node.annotations[key.Annotation]
		}
		if name == "" {
			continue
		}
		if slices.ContainsFunc(s.Policy.Groups, func(g policy.Group) bool { return g.Name == name && g.NodeSelector != nil }) {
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

	seen := cmp.Or(pool.model(pool.members), pool.remembered)
	var groups []*Group
	for zone, members := range zones {
		group := &Group{Name: pool.name, Pool: pool.name, Zone: zone, Settings: pool.settings, Members: members, Seen: seen,
			Devices: pool.settling.devices, Autoscaler: pool.autoscaler, Declared: pool.declared}
		if zone != "" {
			group.Name += "/" + zone
		}
		group.Selector = s.selectorOf(pool, group)
		group.NewNode = s.newNode(pool, group)
		group.Sizes = pool.sizes(group)
		groups = append(groups, group)
	}
	return groups
}
