package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
)

const warmPasses, relists = 30, 3

var (
	servingAt = regexp.MustCompile(`address="([\d.:]+)"`)
	passTook  = regexp.MustCompile(`"Pass" result="Succeeded" took="([^"]+)"`)
	cpuMetric = regexp.MustCompile(`(?m)^process_cpu_seconds_total (.+)$`)
)

func (s *scene) daemon(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p, err := s.start(ctx, keeperProgram, append(s.keeperArgs("1s"), "--metrics-bind-address=127.0.0.1:0", "--leader-elect", "-v=1")...)
	if err != nil {
		return err
	}
	defer func() { stop(); _ = p.cmd.Wait() }() // It is killed.

	if _, err := p.awaitPasses(ctx, 1); err != nil {
		return err
	}
	cold, err := p.usageNow()
	if err != nil {
		return err
	}
	show("daemon, cold pass", cold.beside(s.peerUsage))
	if err := s.warm(ctx, p); err != nil {
		return err
	}
	for range relists {
		if err := s.relist(ctx, p); err != nil {
			return err
		}
	}
	p.sample()
	figures := fmt.Sprintf("%6.1f MiB", p.peakMiB)
	if s.peer {
		figures += fmt.Sprintf("  1/%.1f of the memory", s.peerUsage.peakMiB/p.peakMiB)
	}
	show(fmt.Sprintf("daemon, through %d relists", relists), figures)
	return nil
}

func (s *scene) warm(ctx context.Context, p *process) error {
	before := len(s.proxy.Requests())
	took, err := p.awaitPasses(ctx, warmPasses)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(s.proxy.Requests()[before:], func(r faultproxy.Request) bool {
		return r.Verb == faultproxy.Watch || r.Resource == "leases" || r.Name == "buffer-keeper-status"
	})
	show(fmt.Sprintf("daemon, %d warm passes", len(took)), fmt.Sprintf("median %s, slowest %s; %d requests beyond watches, lease and heartbeat",
		median(took).Round(100*time.Microsecond), slices.Max(took).Round(100*time.Microsecond), len(others)))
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

func (p *process) usageNow() (usage, error) {
	response, err := http.Get(fmt.Sprintf("http://%s/metrics", servingAt.FindSubmatch(p.log())[1]))
	if err != nil {
		return usage{}, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return usage{}, err
	}
	seconds, err := strconv.ParseFloat(string(cpuMetric.FindSubmatch(metrics)[1]), 64)
	p.sample()
	return usage{p.peakMiB, time.Duration(seconds * float64(time.Second)), time.Since(p.began)}, err
}
