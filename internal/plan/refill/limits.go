package refill

import (
	"fmt"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// isStatic is true if there are pools, and none of them can grow.
func isStatic(pools []*autoscaler.Pool) bool {
	return len(pools) > 0 && !slices.ContainsFunc(pools, func(pool *autoscaler.Pool) bool { return !pool.Static })
}

// withinLimits returns the first of the wanted nodes, as far as the pools' own limits allow them, and what stops
// the next. It leaves an upgrade the room that it needs.
func withinLimits(g *targets.Group, wanted []*targets.Node) (allowed []*targets.Node, limit string) {
	if len(g.Declared) == 0 {
		return wanted, ""
	}
	taken := 0
	for _, pool := range g.Declared {
		used, upgrade := inventory.NewResources(pool.Used), g.RoomToUpgrade(pool)
		for ; !pool.Static && taken < len(wanted); taken++ {
			used = used.Plus(wanted[taken].Capacity.With(autoscaler.NodesResource, 1))
			if name := targets.ExceededLimit(pool, used.Plus(upgrade)); name != "" {
				most, stands := pool.Limits[name], "is at"
				if targets.ExceededLimit(pool, used) == "" {
					stands = "has drifted nodes, whose replacement needs the rest of"
				}
				limit = fmt.Sprintf("%s %s %s its limit of %s %s: raise spec.limits", pool.Kind, pool.Name, stands, &most, name)
				break
			}
		}
	}
	return wanted[:taken], limit
}
