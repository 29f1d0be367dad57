package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
)

const quietPasses, relists = 10, 3

// startDaemon returns after the first pass.
func (c *cluster) startDaemon(ctx context.Context, name program, interval time.Duration, flags ...string) (*process, error) {
	p, err := c.start(ctx, name, slices.Concat(c.keeperArgs(interval), flags, []string{"--metrics-bind-address=127.0.0.1:0", "-v=1"})...)
	if err != nil {
		return nil, err
	}
	if err := p.awaitPasses(ctx, 1); err != nil {
		p.kill()
		return nil, err
	}
	return p, nil
}

// leaderElection names a new lease, as a killed daemon leaves its own behind.
func leaderElection() []string {
	return []string{"--leader-elect", fmt.Sprint("--leader-elect-resource-name=bench-", time.Now().UnixNano())}
}

// passes counts the good ones so far.
func (p *process) passes() int { return bytes.Count(p.log(), []byte(`"Pass" result="Succeeded"`)) }

func (p *process) awaitPasses(ctx context.Context, more int) error {
	want := p.passes() + more
	return p.await(ctx, func() bool { return p.passes() >= want })
}

// quietDaemon measures passes and relists while no pod changes.
func (c *cluster) quietDaemon(ctx context.Context) error {
	daemon, err := c.startDaemon(ctx, keeperProgram, time.Second, leaderElection()...)
	if err != nil {
		return err
	}
	defer daemon.kill()

	asked := len(c.proxy.Requests())
	each, err := daemon.usagePer(quietPasses, func() error { return daemon.awaitPasses(ctx, 1) })
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(c.proxy.Requests()[asked:], func(r faultproxy.Request) bool {
		return r.Verb == faultproxy.Watch || r.Resource == "leases" || r.Name == "buffer-keeper-status"
	})
	show(fmt.Sprintf("daemon, %d quiet passes", quietPasses), fmt.Sprintf("%d ms CPU each; %d requests beyond watches, lease and heartbeat", each.cpu.Milliseconds(), len(others)))

	if each, err = daemon.usagePer(relists, func() error { return c.relist(ctx, daemon) }); err == nil {
		show(fmt.Sprintf("daemon, each of %d relists", relists), each.String())
	}
	return err
}

// relist tells every watch that its version has expired, until the pods are listed again.
func (c *cluster) relist(ctx context.Context, p *process) error {
	var listed atomic.Bool
	c.proxy.SetFault(func(request faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if request.Resource == "pods" && request.Verb == faultproxy.List {
			listed.Store(true)
		}
		if request.Verb == faultproxy.Watch && !listed.Load() {
			faultproxy.WriteStatus(w, apierrors.NewResourceExpired("too old resource version"))
			return
		}
		next.ServeHTTP(w, r)
	})
	defer c.proxy.SetFault(nil)
	c.proxy.CutWatches()
	if err := p.await(ctx, listed.Load); err != nil {
		return err
	}
	return p.awaitPasses(ctx, 3)
}
