package karpenter

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// fastClock cuts every wait by its speed. It tells the real time, because Karpenter compares that with the API
// server's timestamps. So one wait stays at 10 seconds: that for which a node is kept for a pending pod.
type fastClock struct {
	clock.RealClock
	speed time.Duration
}

// Since runs fast only up to Karpenter's time-outs, the first at 10 minutes, so that a slow machine fails none.
func (c fastClock) Since(t time.Time) time.Duration {
	return max(time.Since(t), min(time.Since(t)*c.speed, 9*time.Minute))
}

func (c fastClock) After(d time.Duration) <-chan time.Time { return time.After(d / c.speed) }
func (c fastClock) Sleep(d time.Duration)                  { time.Sleep(d / c.speed) }

func (c fastClock) NewTimer(d time.Duration) clock.Timer {
	return fastTimer{c.RealClock.NewTimer(d / c.speed), c.speed}
}

type fastTimer struct {
	clock.Timer
	speed time.Duration
}

func (t fastTimer) Reset(d time.Duration) bool { return t.Timer.Reset(d / t.speed) }

// fastManager cuts the waits that pass by the clock: those after which a controller asks to run again.
type fastManager struct {
	manager.Manager
	speed time.Duration
	// idleRounds counts how often Karpenter has looked for a node to remove or replace, and found none.
	idleRounds *atomic.Int64
}

// Add wraps a controller's reconciler. The controller's type is internal, but these two fields are exported.
func (m fastManager) Add(controller manager.Runnable) error {
	fields := reflect.ValueOf(controller).Elem()
	name, do := fields.FieldByName("Name"), fields.FieldByName("Do")
	if !name.IsValid() || !do.IsValid() {
		return fmt.Errorf("%T has no fields Name and Do", controller)
	}
	reconciler := do.Interface().(reconcile.Reconciler)
	do.Set(reflect.ValueOf(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := reconciler.Reconcile(ctx, request)
		// A shorter wait means that it has acted, or that its view is not complete.
		if name.String() == "disruption" && result.RequeueAfter > time.Second {
			m.idleRounds.Add(1)
		}
		if result.RequeueAfter > 0 {
			result.RequeueAfter = max(result.RequeueAfter/m.speed, 1)
		}
		return result, err
	})))
	return m.Manager.Add(controller)
}
