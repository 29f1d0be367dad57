package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	framework "sigs.k8s.io/descheduler/pkg/framework/types"

	"github.com/bufferkeeper/buffer-keeper/keeper"
)

const pluginName = "BufferKeeper"

// plugin makes a pass in each cycle of the descheduler, also in those that the
// descheduler skips because it sees fewer than two ready nodes.
type plugin struct {
	settings settings
	// args and keeper are nil unless a profile enables the plugin.
	args   runtime.Object
	keeper *keeper.Keeper

	passing sync.Mutex
	// called and failure tell of Balance.
	called  atomic.Bool
	failure error
}

var _ framework.BalancePlugin = (*plugin)(nil)

func (*plugin) Name() string { return pluginName }

// build is called for each profile, twice in a dry run, and under leader election only in the leader.
func (p *plugin) build(ctx context.Context, args runtime.Object, _ framework.Handle) (framework.Plugin, error) {
	if p.args == args {
		return p, nil
	}
	if p.args != nil {
		return nil, errors.New("enable it in one profile only: two policies would release each other's holds")
	}
	policy, err := args.(*pluginArgs).parse()
	if err != nil {
		return nil, err
	}
	if p.keeper, err = p.settings.newKeeper(policy); err != nil {
		return nil, err
	}
	p.args = args
	if p.settings.interval > 0 {
		go wait.NonSlidingUntilWithContext(ctx, p.coverSkippedCycle, p.settings.interval)
	}
	return p, nil
}

// Balance ignores the nodes that it is given, which are only the ready ones that the descheduler selects.
func (p *plugin) Balance(ctx context.Context, _ []*corev1.Node) *framework.Status {
	p.called.Store(true)
	p.failure = p.pass(ctx)
	return &framework.Status{Err: p.failure}
}

func (p *plugin) coverSkippedCycle(ctx context.Context) {
	if !p.called.Swap(false) {
		_ = p.pass(ctx) // It is reported, and the next cycle tries again.
	}
}

// finish returns the error of a one-shot run's pass, which the descheduler only logs.
func (p *plugin) finish(ctx context.Context) error {
	if p.settings.interval != 0 || p.keeper == nil {
		return nil
	}
	if !p.called.Load() {
		p.failure = p.pass(ctx)
	}
	if p.failure != nil {
		return fmt.Errorf("the pass of %s failed: %w", pluginName, p.failure)
	}
	return nil
}

func (p *plugin) pass(ctx context.Context) error {
	p.passing.Lock()
	defer p.passing.Unlock()
	return p.keeper.Run(ctx)
}
