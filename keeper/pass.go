package keeper

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/bufferkeeper/buffer-keeper/internal/apply"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/report"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
)

func (k *Keeper) pass(ctx context.Context, live *snapshot.Live) error {
	began := time.Now()
	pass := &report.Pass{}
	if next, err := k.options.Policy(); err != nil {
		pass.PolicyErr = err
	} else {
		k.policy = next
	}

	// A node that refuses its hold gets a stand-in at once: a CronJob would pick the same node for ever.
	refusing := k.applier.Refusing()
	if k.round(ctx, live, refusing, pass); !refusing.IsSuperset(k.applier.Refusing()) {
		k.round(ctx, live, k.applier.Refusing(), pass)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}

	pass.Took = time.Since(began)
	k.health.passed(pass.ReadErr)
	k.reporter.Report(ctx, pass)
	klog.V(1).InfoS("Pass", "result", pass.Result(), "took", pass.Took)
	return pass.Err()
}

func (k *Keeper) round(ctx context.Context, live *snapshot.Live, refusing sets.Set[string], pass *report.Pass) {
	if pass.View, pass.Plan, pass.ReadErr = k.decide(ctx, live, refusing); pass.ReadErr == nil {
		k.applier.Apply(ctx, pass.View, pass.Plan, &pass.Outcome)
		live.AwaitNodes(pass.Outcome.NodeVersion)
	}
}

// decide plans on what the watches have brought. If that plan would write, it proves the view current
// and plans again: the pause switch before any write, and everything before a release or an order.
func (k *Keeper) decide(ctx context.Context, live *snapshot.Live, refusing sets.Set[string]) (*snapshot.View, *plan.Plan, error) {
	began := time.Now()
	for fresh := (snapshot.Freshness{}); ; {
		view, err := live.Read(ctx, k.policy, fresh)
		if err != nil {
			return nil, nil, err
		}
		p := plan.Decide(plan.Input{Snapshot: view.Snapshot, Policy: k.policy, Namespace: k.options.Namespace, Refusing: refusing})
		switch {
		case k.options.DryRun:
			return view, p, nil
		case p.NeedsFreshView && view.Confirmed.ClusterSince.Before(began):
			fresh = snapshot.Freshness{StateSince: time.Now(), ClusterSince: began}
		case apply.Writes(view, p) && view.Confirmed.StateSince.Before(began):
			fresh.StateSince = began
		default:
			return view, p, nil
		}
	}
}
