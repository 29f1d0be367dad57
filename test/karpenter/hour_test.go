package karpenter

import (
	"flag"
	"fmt"
	"math"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

var hour = flag.Bool("hour", false, "run TestAnHourOfChangingDemand, which takes 8 minutes for each way and pool")

const (
	hourSpeed = 10
	step      = 5 * time.Minute / hourSpeed
)

// demandByStep is in pods of one CPU, and follows a rest at 40. Only the rise to 36 is more than a buffer of 30% takes.
var demandByStep = []int{52, 60, 44, 30, 14, 19, 36, 50, 64, 46, 24, 32}

// way is one way to keep 30% of a pool free. If it needs telling, start returns what to call when the demand changes.
type way struct {
	name  string
	setup setup
	start func(*scene) (follow func(demand int))
}

var ways = []way{
	{name: "Karpenter alone", start: func(*scene) func(int) { return nil }},
	{name: "pause pods", start: func(s *scene) func(int) {
		s.Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: pause}, value: -10}")
		spec := podSpec("cpu=1")
		spec.PriorityClassName, spec.TerminationGracePeriodSeconds = "pause", new(int64(0))
		s.deploy("pause", 18, spec)
		return func(demand int) { s.scale("pause", int(math.Ceil(float64(demand)*ratio/(1-ratio)))) }
	}},
	{name: "CapacityBuffer", setup: setup{capacityBuffers: true}, start: func(s *scene) func(int) {
		s.Apply(`{apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityBuffer, metadata: {name: room, namespace: default},
			spec: {scalableRef: {apiGroup: apps, kind: Deployment, name: ` + workload + `}, percentage: 43}}`)
		return nil
	}},
	{name: "keeper", start: func(s *scene) func(int) {
		// The default interval and delay, at the faster clock.
		s.setGroup(fmt.Sprintf("scaleDownBufferRatio: %v, refill: true, newPodScaleUpDelay: 3s", ratio))
		s.startKeeper("--interval=1500ms")
		return nil
	}},
}

// TestAnHourOfChangingDemand measures, and logs a row of the manual's table for each way and pool.
func TestAnHourOfChangingDemand(t *testing.T) {
	if !*hour {
		t.Skip("-hour is not set")
	}
	for kind, instanceTypes := range poolKinds {
		for _, w := range ways {
			t.Run(kind+"/"+w.name, func(t *testing.T) {
				// With the second that it takes to turn Ready, a node needs a minute.
				w.setup.speed, w.setup.launchTime = hourSpeed, 5*time.Second
				s := newScene(t, w.setup)
				pool := nodePool(poolName, instanceTypes...)
				pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "10%"}}
				s.fill(pool, 40)
				follow := w.start(s)
				time.Sleep(step)
				s.settle()

				start, began, leastAfterStep := s.now(), time.Now(), 1.0
				for i, demand := range demandByStep {
					if s.scale(workload, demand); follow != nil {
						follow(demand)
					}
					time.Sleep(time.Until(began.Add(time.Duration(i+1) * step)))
					leastAfterStep = min(leastAfterStep, s.now().freeShare())
				}
				price, short := s.averagesSince(began)
				t.Logf("| %s | %s | %.2f | %d | %d | %.0f%% | %.0f%% | %.0f%% |", kind, w.name, price, s.now().evicted-start.evicted,
					s.waitedForNodeSince(start), 100*s.leastFreeSince(start), 100*leastAfterStep, 100*short)
				s.awaitRunning(demandByStep[len(demandByStep)-1])
			})
		}
	}
}

// averagesSince returns the mean price of an hour, and the share of the time with less free than the ratio.
func (j *journal) averagesSince(began time.Time) (price, short float64) {
	end := time.Now()
	last, lastPrice, wasShort := began, 0.0, false
	advance := func(to time.Time) {
		if to.After(last) {
			share := to.Sub(last).Seconds() / end.Sub(began).Seconds()
			if price, last = price+share*lastPrice, to; wasShort {
				short += share
			}
		}
	}
	for m := range j.moments() {
		advance(m.seen)
		lastPrice, wasShort = m.pricePerHour(), m.freeShare() < ratio
	}
	advance(end)
	return price, short
}

// waitedForNodeSince counts the pods that found no room, and then ran on a node that took no pods at that time.
// So a pod that preempts a pause pod has not waited.
func (j *journal) waitedForNodeSince(start *moment) int {
	turnedAway, opened, counted := map[types.UID]int{}, map[string]int{}, map[types.UID]bool{}
	for m := range j.moments() {
		switch object := m.changed.(type) {
		case *corev1.Node:
			if takesPods(object) && opened[object.Name] == 0 {
				opened[object.Name] = m.revision
			}
		case *corev1.Pod:
			if isWorkload(object) && isUnschedulable(object) && turnedAway[object.UID] == 0 {
				turnedAway[object.UID] = m.revision
			}
			if at := turnedAway[object.UID]; at > start.revision && opened[object.Spec.NodeName] > at {
				counted[object.UID] = true
			}
		}
	}
	return len(counted)
}
