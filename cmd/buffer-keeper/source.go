package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bufferkeeper/buffer-keeper/internal/kube"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/warning"
	"github.com/bufferkeeper/buffer-keeper/internal/report"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot/live"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// sourceFlags say what a decision is made from: a cluster or a dump, and a policy or the running keeper's.
type sourceFlags struct {
	connection connectionFlags
	policies   policyFlags
	installed  bool
	files      []string
	at         *time.Time
}

func (s *sourceFlags) addTo(flags *pflag.FlagSet) {
	s.connection.addTo(flags)
	s.policies.addTo(flags)
	addDumpFlag(flags, &s.files)
	flags.Func("at", "Plan as if it were this `time`, such as 2027-01-04T08:00:00+01:00.", func(text string) error {
		at, err := time.Parse(time.RFC3339, text)
		if s.at = &at; err != nil {
			return errors.New("write a time with its zone, such as 2027-01-04T08:00:00Z or 2027-01-04T08:00:00+01:00")
		}
		return nil
	})
}

// read returns the decision's input, and the warnings of reading it.
func (s *sourceFlags) read(command *cobra.Command) (plan.Input, []warning.Warning, error) {
	if s.installed && (s.policies.given() || len(s.files) > 0) {
		return plan.Input{}, nil, usageErrorf("--installed takes all from the running keeper: leave out the policy, the feature gates and -f")
	}
	p, err := s.policies.load()
	if err != nil {
		return plan.Input{}, nil, err
	}
	namespace, err := s.connection.ownNamespace()
	if err != nil {
		return plan.Input{}, nil, err
	}
	var view *snapshot.View
	switch scope := s.policies.scope(namespace); {
	case len(s.files) > 0:
		view, err = readDumps(command, s.files, scope, p)
	case s.installed:
		view, p, err = s.readInstalled(command.Context())
	default:
		view, err = s.readCluster(command.Context(), scope, p)
	}
	if err != nil {
		return plan.Input{}, nil, err
	}
	if s.at != nil {
		if len(s.files) == 0 {
			keepSurplusAges(view, *s.at)
		}
		view.Time = *s.at
	}
	return plan.Input{Snapshot: view.Snapshot, Policy: p, Namespace: namespace}, view.Warnings, nil
}

// keepSurplusAges stops a look at another hour from taking today's surplus nodes for ones that have lingered until then.
func keepSurplusAges(view *snapshot.View, at time.Time) {
	for _, group := range view.State.Groups {
		for node, since := range group.Kept.SurplusSince {
			group.Kept.SurplusSince[node] = at.Add(since.Sub(view.Time))
		}
	}
}

// readCluster warns if a keeper runs with another setup. It takes no right to read the status.
func (s *sourceFlags) readCluster(ctx context.Context, scope snapshot.Scope, p *policy.Policy) (*snapshot.View, error) {
	client, namespace, err := s.connection.connect()
	if err != nil {
		return nil, err
	}
	view, err := readLive(ctx, client, scope, p)
	if err != nil {
		return nil, err
	}
	if keeper, err := report.ReadStatus(ctx, client, namespace); err == nil && keeper.MayBeRunning(client.Now()) {
		own, _ := report.NewSetup(p, scope.Gates())
		view.Warnings = append(view.Warnings, keeper.Differences(own)...)
	}
	return view, nil
}

func (s *sourceFlags) readInstalled(ctx context.Context) (*snapshot.View, *policy.Policy, error) {
	client, namespace, err := s.connection.connect()
	if err != nil {
		return nil, nil, err
	}
	keeper, err := report.ReadStatus(ctx, client, namespace)
	if err != nil {
		return nil, nil, err
	}
	p, err := keeper.Policy()
	if err != nil {
		return nil, nil, err
	}
	view, err := readLive(ctx, client, snapshot.ScopeOf(namespace, keeper.FeatureGates), p)
	return view, p, err
}

func readLive(ctx context.Context, client *kube.Client, scope snapshot.Scope, p *policy.Policy) (*snapshot.View, error) {
	cluster := live.New(client, scope, 0)
	defer cluster.Close()
	return cluster.Read(ctx, p, live.Freshness{})
}
