package orders

import (
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// Wishes has, by placeholder, what it asks of its node. One that is not listed takes any of the group.
type Wishes struct {
	Zones map[string][]string `json:"zones,omitempty"`
	// Pools are the provider's.
	Pools map[string][]string `json:"pools,omitempty"`
	// Types are instance types.
	Types map[string]string `json:"types,omitempty"`
}

// wish is that of one placeholder.
type wish struct {
	zones, pools []string
	instanceType string
}

// wishFor names no instance type where the autoscaler's pool fixes it.
func wishFor(g Group, wanted *targets.Node) wish {
	w := wish{zones: wanted.Zones, pools: wanted.Pools}
	if g.OnSpares {
		w.instanceType = wanted.Shape.InstanceType()
	}
	return w
}

func (w wish) equals(other wish) bool {
	return slices.Equal(w.zones, other.zones) && slices.Equal(w.pools, other.pools) && w.instanceType == other.instanceType
}

func (all Wishes) of(placeholder string) wish {
	return wish{all.Zones[placeholder], all.Pools[placeholder], all.Types[placeholder]}
}

func (all *Wishes) set(placeholder string, w wish) {
	if len(w.zones) > 0 {
		all.Zones = with(all.Zones, placeholder, w.zones)
	}
	if len(w.pools) > 0 {
		all.Pools = with(all.Pools, placeholder, w.pools)
	}
	if w.instanceType != "" {
		all.Types = with(all.Types, placeholder, w.instanceType)
	}
}

// with sets an entry of a map that may be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
