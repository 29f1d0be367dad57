package autoscaler

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/history"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/replay"
	"github.com/bufferkeeper/buffer-keeper/internal/replay/model"
	"github.com/bufferkeeper/buffer-keeper/policy"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	historyLength = 220 * time.Second
	slotCount     = 4
	slotRequests  = "cpu=4,memory=8Gi"
	// basePod stays on each pool's first node.
	basePod = "cpu=1"
)

// fastTimers are long enough that a second's lag on a loaded machine changes little.
var fastTimers = model.Timers{
	NodeStartup: 10 * time.Second, NotReady: 10 * time.Second, ScanInterval: time.Second, UnneededTime: 15 * time.Second,
	UnreadyTime: time.Hour, UnremovableRecheck: time.Second, ProvisionTime: time.Hour, PassInterval: time.Second, PassRest: time.Second,
}

// madeUpHistory has four waves of 60 pods, over a trickle of 60 more.
func madeUpHistory(t *testing.T) *history.History {
	dice := rand.New(rand.NewPCG(1, 0))
	sizes := []string{"cpu=250m,memory=512Mi", "cpu=500m,memory=1Gi", "cpu=500m,memory=4Gi", "cpu=1,memory=2Gi", "cpu=1,memory=6Gi", "cpu=2,memory=4Gi", "cpu=2,memory=8Gi", slotRequests}
	start, between := time.Now(), func(from, to int) time.Duration {
		return time.Duration(1000*from+dice.IntN(1000*(to-from))) * time.Millisecond
	}
	var b history.Builder
	b.AddRecorded(history.Period{From: start, To: start.Add(historyLength)})
	rig.Must(t, b.Add(history.Record{Requests: inventory.NewResources(controlplane.Resources(basePod))}))
	add := func(created, runs time.Duration) {
		record := history.Record{Created: start.Add(created), Requests: inventory.NewResources(controlplane.Resources(sizes[dice.IntN(len(sizes))])), Evictable: true}
		if created+runs < historyLength {
			record.Ended = start.Add(created + runs)
		}
		rig.Must(t, b.Add(record))
	}
	for range 60 {
		add(between(20, 200), between(20, 90))
		for _, wave := range []int{25, 75, 135, 180} {
			add(between(wave, wave+6), between(8, 20))
		}
	}
	h, err := b.History()
	rig.Must(t, err)
	return h
}

// TestTheReplayIsTrue runs one history in three pools side by side: alone, with pause pods, and with the keeper.
func TestTheReplayIsTrue(t *testing.T) {
	s := newSceneWith(t, controlplane.Options{}, fastTimers.NodeStartup)
	h := madeUpHistory(t)
	runs := map[replay.Buffer]*liveRun{}
	var pools []pool
	for buffer, name := range map[replay.Buffer]string{replay.NoBuffer: "alone", replay.PausePods: "paused", replay.Keeper: "kept"} {
		runs[buffer] = &liveRun{scene: s, pool: pool{group: name, allocatable: eightCPUs, maxNodes: 100}}
		pools = append(pools, runs[buffer].pool)
		s.addNodes(runs[buffer].pool, basePod)
	}
	s.Apply(pauseClass)
	s.SetPolicy(fmt.Sprintf(`groups: [{name: kept, refill: true, fillLast: true, newPodScaleUpDelay: 0s, newGPUPodScaleUpDelay: 0s,
  nodeTemplate: {allocatable: {cpu: 8, memory: 32Gi}}, slots: [{name: large, replicas: %d, requests: {cpu: 4, memory: 8Gi}}]}]`, slotCount))
	s.keeper = s.Daemon("--interval=" + fastTimers.PassInterval.String())
	s.keeper.AwaitMetric(`passes_total{result="Succeeded"}`, 1)
	s.describePools(pools)
	s.autoscaler = startAutoscaler(t, s.Kubeconfig, "--scan-interval="+fastTimers.ScanInterval.String(),
		"--scale-down-unneeded-time="+fastTimers.UnneededTime.String(), "--node-delete-delay-after-taint=0s")

	ctx, cancel := context.WithTimeout(t.Context(), historyLength)
	defer cancel()
	var running sync.WaitGroup
	for buffer, run := range runs {
		running.Go(func() { run.play(ctx, h, buffer == replay.PausePods) })
	}
	running.Wait()

	p, err := policy.Load(s.PolicyFile)
	rig.Must(t, err)
	doc, err := replay.Compare(t.Context(), h, p, replay.Options{Timers: fastTimers})
	rig.Must(t, err)
	for _, replayed := range doc.Groups[0].Runs {
		run, percent := runs[replayed.Name], 100/float64(replayed.Pods)
		waited, modelWaited := float64(run.waited)*percent, float64(replayed.Waited)*percent
		t.Logf("%s: of %d pods %.1f%% waited, for %.2f node-hours; replayed %.1f%%, for %.2f",
			replayed.Name, replayed.Pods, waited, run.nodeTime.Hours(), modelWaited, replayed.NodeHours)
		if math.Abs(waited-modelWaited) > 5 || math.Abs(replayed.NodeHours/run.nodeTime.Hours()-1) > 0.1 {
			t.Errorf("%s: the replay is off by more than 5 points of waits, or a tenth of the node time", replayed.Name)
		}
	}
}
