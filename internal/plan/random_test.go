package plan_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
)

type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

// features says what a random cluster may have beyond a floor.
type features struct {
	ceiling, slots, refill bool
	// large groups have more nodes than are tried one by one for slots.
	large bool
	// extras are taints, pod limits, spread, empty nodes, and the settings that shape holds.
	extras bool
}

// randomCluster has the one group "general", with nodes of every state and hold.
func randomCluster(d dice, f features) *cluster {
	c := &cluster{policy: randomPolicy(d, f)}
	count := 1 + d.IntN(10)
	if f.large {
		count = 35 + d.IntN(25)
	}
	mixed, mostPods := d.oneIn(2), pick(d, 2, 4, 8)
	for i := range count {
		name, cpus := fmt.Sprint("node-", i), 8
		if mixed {
			cpus = pick(d, 4, 8, 16)
		}
		node := Node(name, Size(fmt.Sprintf("cpu=%d memory=%dGi", cpus, 4*cpus)), Type(fmt.Sprint("m-", cpus)), Zone(pick(d, "east", "west")))
		if d.oneIn(4) {
			pick(d, Cordoned, NotReady, startingUp, startingUp, Taint("DeletionCandidateOfClusterAutoscaler:PreferNoSchedule"))(node)
		}
		if f.extras && d.oneIn(3) {
			pick(d, Taint("example.com/repair"), Size("pods=4"), Aged(time.Hour), Aged(time.Hour), parked)(node)
		}
		if d.oneIn(3) {
			pick(d, Held, Held, Held, Marked, ScaleDownDisabled("true"), ScaleDownDisabled("false"))(node)
		}
		c.nodes = append(c.nodes, node)
		c.with(Pod(name, pick(d, "cpu=100m", "cpu=500m memory=1Gi", "cpu=2"), Daemon))
		for range d.IntN(mostPods + 1) {
			c.with(randomPod(d, name))
		}
	}
	if f.slots {
		c.showing(pick(d, "cpu=1", "cpu=3 memory=8Gi"), pick(d, Solitary("web"), HostPort(80), Selecting(corev1.LabelTopologyZone, "east")))
	}
	if f.extras {
		c.showing("cpu=2", pick(d, Spreading("web", zone), Spreading("web", corev1.LabelHostname), OnePerZone("web"), Solitary("web")))
	}
	return c
}

func startingUp(n *corev1.Node) {
	Young(n)
	NotReady(n)
}

func randomPod(d dice, node string) *corev1.Pod {
	pod := Pod(node, fmt.Sprintf("cpu=%s memory=%s", pick(d, "100m", "500m", "1", "2"), pick(d, "128Mi", "1Gi", "5Gi")))
	if d.oneIn(5) {
		pick(d, Bare, PodAged(time.Second), Solitary("web"), HostPort(80), Selecting(corev1.LabelTopologyZone, "west"))(pod)
	}
	return pod
}

func randomPolicy(d dice, f features) string {
	settings := []string{
		fmt.Sprintf("scaleDownBufferRatio: %d%%", 1+d.IntN(60)),
		pick(d, "minFree: {}", "minFree: {cpu: 6}", "minFree: {memory: 40Gi}", "spareNodes: 1"),
		fmt.Sprint("refill: ", f.refill),
	}
	if f.ceiling {
		settings = append(settings, fmt.Sprint("maxExtraNodes: ", d.IntN(4)))
	}
	if f.slots {
		settings[0] = pick(d, settings[0], "scaleDownBufferRatio: 0")
		settings = append(settings, pick(d, slotsOf(pick(d, "1", "3", "6"), 1+d.IntN(6)), webSlots(fmt.Sprint("replicas: ", 1+d.IntN(4)))))
	}
	if f.extras {
		settings = append(settings, pick(d, "fillLast: true", "emptyNodes: 1", "emptyNodes: 2"), pick(d, "releaseDelay: 5m", "maxHoldAge: 12h", "awaitDevices: true"))
	}
	return fmt.Sprintf("autoscaler: {utilizationThreshold: %s}\n", pick(d, "0.5", "0.5", "1")) + general(strings.Join(settings, ", "))
}
