// Package plan is the decision. A snapshot, a policy, the stored state and a time go in;
// a plan and the next state come out as values. It does no I/O and changes none of its inputs.
package plan

import (
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/account"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/refill"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// Decide makes the plan for one pass. Each stage only reads what the earlier ones have returned.
func Decide(in Input) *Plan {
	in.Time = in.Time.UTC().Round(0)
	workloads := targets.NewWorkloads(in.Policy, in.Buffers, in.Workloads, in.State.Workloads)
	cluster := inventory.Survey(in.Nodes, in.Pods, in.Policy, in.State.NodeShapes, in.Time)

	wanted := targets.Resolve(targets.Input{
		Cluster: cluster, Workloads: workloads, Buffers: in.Buffers, BufferGroups: in.State.BufferGroups, Storage: in.Storage,
	})

	groups := make([]orders.Group, len(wanted.Groups))
	for i, g := range wanted.Groups {
		choice := keep.Choose(g, in.past(g))
		groups[i] = orders.Group{Choice: choice, Need: refill.Assess(choice)}
	}

	progress := orders.Advance(orders.Input{
		Time: in.Time, Groups: groups, Memory: in.State.orders(), Cluster: cluster, Nodes: in.Nodes,
		Namespace: in.Namespace, Placeholder: in.Policy.Placeholder, Paused: in.State.Paused, Partial: len(in.Gaps) > 0,
	})

	accounts := make([]account.Account, len(groups))
	for i, g := range groups {
		accounts[i] = account.Of(g.Choice)
	}

	all := decided{in, cluster, workloads, wanted, groups, progress, accounts}
	return all.plan()
}

// past returns what earlier passes have learned of a group.
func (in Input) past(g *targets.Group) keep.Past {
	return keep.Past{Refusing: in.Refusing, Churning: *g.Settings.Refill && in.State.Groups[g.Name].Churn.Persists()}
}
