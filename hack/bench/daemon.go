package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/hack/scrape"
)

const warmPasses, relists = 30, 3

var passTook = regexp.MustCompile(`"Pass" result="Succeeded" took="([^"]+)"`)

// withDaemon starts a daemon, and hands it over after its first pass.
func (s *scene) withDaemon(ctx context.Context, use func(*process) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A killed daemon leaves its lease, so each has its own.
	p, err := s.start(ctx, keeperProgram, append(s.keeperArgs("1s"), "--metrics-bind-address=127.0.0.1:0", "-v=1",
		"--leader-elect", fmt.Sprint("--leader-elect-resource-name=bench-", time.Now().UnixNano()))...)
	if err != nil {
		return err
	}
	defer func() { stop(); _ = p.cmd.Wait() }() // It is killed.
	if _, err := p.awaitPasses(ctx, 1); err != nil {
		return err
	}
	return use(p)
}

func (s *scene) coldDaemon(ctx context.Context) (cold usage, err error) {
	err = s.withDaemon(ctx, func(p *process) (err error) {
		cold, err = p.usageNow(ctx)
		return err
	})
	return cold, err
}

func (s *scene) runningDaemon(ctx context.Context) error {
	return s.withDaemon(ctx, func(p *process) error {
		if err := s.warm(ctx, p); err != nil {
			return err
		}
		before, err := p.usageNow(ctx)
		for i := 0; i < relists && err == nil; i++ {
			err = s.relist(ctx, p)
		}
		if err != nil {
			return err
		}
		after, err := p.usageNow(ctx)
		if err == nil {
			each := usage{after.peakMiB, (after.cpu - before.cpu) / relists, (after.wall - before.wall) / relists}
			show(fmt.Sprintf("daemon, each of %d relists", relists), each.beside(s.peerUsage))
		}
		return err
	})
}

func (s *scene) warm(ctx context.Context, p *process) error {
	asked := len(s.proxy.Requests())
	before, beforeErr := p.usageNow(ctx)
	took, passErr := p.awaitPasses(ctx, warmPasses)
	after, afterErr := p.usageNow(ctx)
	if err := errors.Join(beforeErr, passErr, afterErr); err != nil {
		return err
	}
	others := slices.DeleteFunc(s.proxy.Requests()[asked:], func(r faultproxy.Request) bool {
		return r.Verb == faultproxy.Watch || r.Resource == "leases" || r.Name == "buffer-keeper-status"
	})
	show(fmt.Sprintf("daemon, %d warm passes", len(took)), fmt.Sprintf("median %s, slowest %s; %d requests beyond watches, lease and heartbeat",
		median(took).Round(100*time.Microsecond), slices.Max(took).Round(100*time.Microsecond), len(others)))
	show("", fmt.Sprintf("%s of CPU each, with its report and garbage collection", ((after.cpu-before.cpu)/warmPasses).Round(time.Millisecond)))
	return nil
}

// relist tells every watch that its version has expired, until the pods are listed again.
func (s *scene) relist(ctx context.Context, p *process) error {
	var listed atomic.Bool
	s.proxy.SetFault(func(request faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if request.Resource == "pods" && request.Verb == faultproxy.List {
			listed.Store(true)
		}
		if request.Verb == faultproxy.Watch && !listed.Load() {
			faultproxy.WriteStatus(w, apierrors.NewResourceExpired("too old resource version"))
			return
		}
		next.ServeHTTP(w, r)
	})
	defer s.proxy.SetFault(nil)
	s.proxy.CutWatches()
	if err := p.await(ctx, listed.Load); err != nil {
		return err
	}
	_, err := p.awaitPasses(ctx, 3)
	return err
}

func (p *process) await(ctx context.Context, done func() bool) error {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 10*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		return fmt.Errorf("waiting for the daemon: %w\n%s", err, p.logTail())
	}
	return nil
}

// awaitPasses returns how long each of the next good passes took.
func (p *process) awaitPasses(ctx context.Context, count int) (took []time.Duration, err error) {
	skip := len(p.log())
	err = p.await(ctx, func() bool {
		took = nil
		for _, match := range passTook.FindAllSubmatch(p.log()[skip:], count) {
			if duration, err := time.ParseDuration(string(match[1])); err == nil {
				took = append(took, duration)
			}
		}
		return len(took) == count
	})
	return took, err
}

func (p *process) usageNow(ctx context.Context) (usage, error) {
	metrics, err := scrape.Metrics(ctx, scrape.Address(string(p.log())), "process_")
	p.sample()
	return usage{p.peakMiB, time.Duration(metrics["cpu_seconds_total"] * float64(time.Second)), time.Since(p.began)}, err
}
