package apply

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
)

const (
	// Enough for the rate limit, not the server's latency, to set the pace.
	parallelWrites = 8
	// After so many failures in a group the cause is not one node, and the rest wait for the next pass.
	failuresPerGroup = 10
)

// hold writes holds. It returns the groups that lack one which the plan counts on, and whether a new plan could mend that.
func (a *Applier) hold(ctx context.Context, nodes []plan.Node, out *Outcome) (unheld sets.Set[string], outdated error) {
	unheld, now := sets.New[string](), time.Now()
	var due []plan.Node
	for _, node := range nodes {
		if node.Hold() == autoscaler.HeldByUs || a.holds.mayWrite(node.UID, now) {
			due = append(due, node)
			continue
		}
		unheld.Insert(node.Group)
	}
	for _, result := range a.writeNodes(ctx, due, holdIfFree, out) {
		if !result.holds {
			unheld.Insert(result.Group)
		}
		switch {
		case result.outdated && !result.holds:
			outdated = fmt.Errorf("node %s changed or went away before it was held", result.Name)
		case isRefusal(result.err):
			if _, known := a.holds.refused[result.Name]; !known {
				outdated = fmt.Errorf("node %s refuses a hold, and has no stand-in yet", result.Name)
			}
			a.holds.refused[result.Name] = now
			out.warn(HoldRefused, result.Group, fmt.Sprintf("node %s of group %s refuses a hold, so others are preferred: %v", result.Name, result.Group, result.err))
		case result.Action == plan.Hold && result.Hold() != autoscaler.HeldByUs && !a.dryRun:
			a.holds.wrote(result.UID, now)
		}
	}
	for _, node := range nodes {
		if a.holds.keepsBeingErased(node.UID) {
			out.warn(HoldErased, node.Group, fmt.Sprintf("something keeps erasing the hold on node %s of group %s, so it is written ever more slowly: exempt %s and %s in that controller",
				node.Name, node.Group, node.Autoscaler.Traits().HoldAnnotation, autoscaler.HeldAnnotation))
		}
	}
	return unheld, outdated
}

func (a *Applier) release(ctx context.Context, nodes []plan.Node, out *Outcome) {
	for _, result := range a.writeNodes(ctx, nodes, ifUnchanged, out) {
		if result.Action == plan.Release {
			delete(a.holds.rewrites, result.UID)
		}
	}
}

// writeNodes patches nodes side by side, and returns a result for each, in their order.
func (a *Applier) writeNodes(ctx context.Context, nodes []plan.Node, onConflict conflictRule, out *Outcome) []nodeResult {
	results := make([]nodeResult, len(nodes))
	for i, node := range nodes {
		results[i].Node, results[i].Action = node, ""
	}
	var mu sync.Mutex
	failures := map[string]int{}
	workqueue.ParallelizeUntil(ctx, parallelWrites, len(nodes), func(i int) {
		mu.Lock()
		skip := failures[nodes[i].Group] >= failuresPerGroup
		mu.Unlock()
		if skip {
			return
		}
		if results[i] = a.writeNode(ctx, nodes[i], onConflict); results[i].err != nil {
			mu.Lock()
			defer mu.Unlock()
			failures[nodes[i].Group]++
		}
	})

	for _, result := range results {
		if result.err != nil {
			out.fail(fmt.Errorf("cannot patch node %s: %w", result.Name, result.err))
		} else if result.Action != "" {
			out.Nodes = append(out.Nodes, result.Node)
		}
		if order, _ := resourceversion.CompareResourceVersion(result.version, out.NodeVersion); order > 0 || out.NodeVersion == "" {
			out.NodeVersion = result.version
		}
	}
	return results
}
