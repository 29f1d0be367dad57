package orders

import (
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// fill leaves the order with one placeholder outstanding for each node wanted.
func (p *pass) fill(g Group, order *Order, wanted []*targets.Node) {
	if asked := len(order.Bought) + len(wanted); asked > order.Asked {
		level := levelOf(g)
		level.Demand = level.Demand.Max(order.For.Demand)
		order.Asked, order.For = asked, level
	}
	var outstanding, bound []string
	unserved, last := slices.Clone(wanted), *order
	order.Zones, order.Types = nil, nil
	add := func(names *[]string, name string, zones []string, instanceType string) {
		if *names = append(*names, name); len(zones) > 0 {
			order.Zones = with(order.Zones, name, zones)
		}
		if instanceType != "" {
			order.Types = with(order.Types, name, instanceType)
		}
	}
	coming := order.countComing(g)
	for _, name := range last.Placeholders {
		zones, instanceType := last.Zones[name], last.Types[name]
		// One that is bound to a node we have not seen yet still stands for a node to come.
		on := slices.IndexFunc(g.Nodes, func(n *targets.Node) bool { return p.pods[name] != nil && n.Name == p.pods[name].NodeName() })
		serves := slices.IndexFunc(unserved, func(n *targets.Node) bool { return slices.Equal(n.Zones, zones) && typeToName(g, n) == instanceType })
		switch {
		case on >= 0:
			// Deleted, it would free its node for a sibling, or for consolidation.
			if len(wanted)+coming > 0 && !g.Nodes[on].LabelledInService() || awaitsMark(g, on) {
				add(&bound, name, zones, instanceType)
			}
		case serves >= 0:
			add(&outstanding, name, zones, instanceType)
			unserved = slices.Delete(unserved, serves, serves+1)
		case coming > 0 && p.pods[name] != nil:
			add(&outstanding, name, zones, instanceType)
			coming--
		}
	}
	for _, n := range unserved {
		add(&outstanding, placeholderName(g.Name, order), n.Zones, typeToName(g, n))
		order.Made++
	}
	order.Placeholders = append(bound, outstanding...)
}

// countComing counts the order's starting spares that are not marked yet. Each keeps its pending placeholder until it is.
func (o *Order) countComing(g Group) (coming int) {
	for i, n := range g.Nodes {
		if n.State == inventory.Starting && awaitsMark(g, i) && o.isNew(n.Member) {
			coming++
		}
	}
	return coming
}

// typeToName returns the instance type that a placeholder names, which is none where the autoscaler's pool fixes it.
func typeToName(g Group, wanted *targets.Node) string {
	if !g.OnSpares {
		return ""
	}
	return wanted.Shape.InstanceType()
}

// with sets an entry of a map that may be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
