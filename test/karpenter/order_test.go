package karpenter

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Karpenter has its own timers here, and the keeper its default interval.
func TestAnOrderOutlastsARestartAndConsolidation(t *testing.T) {
	const defaultInterval = "--interval=15s"
	inEachPool(t, setup{speed: 1, launchTime: 5 * time.Second}, func(s *scene) {
		alone := s.now()
		s.setGroup(ratioSettings(true))
		s.startKeeper(defaultInterval)
		s.await("placeholders", 2, func() int { return s.now().countPods(isPlaceholder) })
		s.keeper.Kill()
		s.await("nodes bought", 2, func() int { return s.now().bought - alone.bought })
		s.startKeeper(defaultInterval)

		rest := s.awaitRest(64)
		s.want("nodes bought", rest.bought-alone.bought, 2)
		s.want("nodes removed", rest.removed-alone.removed, 0)
		s.want("pods evicted", rest.evicted-alone.evicted, 0)
		s.wantMarkedInTime(alone)
	})
}

// wantMarkedInTime fails if more placeholders have gone at any moment than nodes that are new since start have been spares.
func (s *scene) wantMarkedInTime(start *moment) {
	s.T.Helper()
	gone, marked := 0, map[types.UID]bool{}
	for m := range s.moments() {
		switch object := m.changed.(type) {
		case *corev1.Node:
			if isSpare(object) && start.nodes[object.UID] == nil {
				marked[object.UID] = true
			}
		case *corev1.Pod:
			if !isPlaceholder(object) || m.pods[object.UID] != nil {
				continue
			}
			if gone++; gone > len(marked) {
				s.T.Errorf("the placeholder %s went before its node was a spare", object.Name)
			}
		}
	}
	if gone == 0 {
		s.T.Error("no placeholder has gone")
	}
}

func TestALateGPUIsBoughtOnce(t *testing.T) {
	t.Parallel()
	for kind, instanceTypes := range map[string][]string{
		"one type":   {oneGPU},
		"many types": append([]string{oneGPU, fourGPUs}, poolKinds["many types"]...),
	} {
		t.Run(kind, func(t *testing.T) {
			// That is over a minute for Karpenter, and many passes of the keeper.
			s := newScene(t, setup{devicesAfter: 8 * time.Second})
			s.create(nodePool(poolName, instanceTypes...))
			s.setGroup("refill: true, newGPUPodScaleUpDelay: 0s, slots: [{name: gpu, replicas: 1, requests: {cpu: 1, " + gpu + ": 1}}], " +
				"nodeTemplate: {allocatable: {cpu: 7900m, memory: 32Gi, " + gpu + ": 1}}")
			s.startKeeper()
			s.want("nodes bought for the spare GPU", s.awaitRest(8).bought, 1)
			s.want("orders", int(s.keeper.Metrics()[`orders_total{group="`+poolName+`",outcome="Placed"}`]), 1)

			s.deploy(workload, 1, podSpec("cpu=1,"+gpu+"=1"))
			s.awaitRunning(1)
			rest := s.awaitRest(16)
			s.want("nodes bought for the pod and the spare GPU", rest.bought, 2)
			s.want("pods that found no room", rest.unschedulable, 0)
			s.want("pods evicted", rest.evicted, 0)
			s.wantMarkedInTime(newMoment())
		})
	}
}
