package refill

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// isStatic is true if there are pools, and none of them can grow.
func isStatic(pools []*autoscaler.Pool) bool {
	return len(pools) > 0 && !slices.ContainsFunc(pools, func(pool *autoscaler.Pool) bool { return !pool.Static })
}

// withinLimits returns the first of the wanted nodes, as far as the pools' own limits allow them, and what stops the next.
func withinLimits(pools []*autoscaler.Pool, wanted []*targets.Node) (allowed []*targets.Node, limit string) {
	if len(pools) == 0 {
		return wanted, ""
	}
	taken := 0
	for _, pool := range pools {
		used, limits := inventory.NewResources(pool.Used), inventory.NewResources(pool.Limits)
		for ; !pool.Static && taken < len(wanted); taken++ {
			used = used.Plus(wanted[taken].Capacity.With(autoscaler.NodesResource, 1))
			names := slices.Sorted(maps.Keys(pool.Limits))
			if over := slices.IndexFunc(names, func(name corev1.ResourceName) bool { return used.Get(name) > limits.Get(name) }); over >= 0 {
				most := pool.Limits[names[over]]
				limit = fmt.Sprintf("%s %s is at its limit of %s %s: raise spec.limits", pool.Kind, pool.Name, &most, names[over])
				break
			}
		}
	}
	return wanted[:taken], limit
}
