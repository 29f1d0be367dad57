package plan_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	. "github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
)

// described reads a node from each line: its CPUs and marks, and after each semicolon a pod's CPU, memory and marks.
func described(policy, lines string) *cluster {
	nodeMarks := map[string]NodeChange{
		"west": Zone("west"), "held": Held, "erased": Marked, "theirs": ScaleDownDisabled("true"), "opted-out": ScaleDownDisabled("false"),
		"starting": startingUp, "broken": NotReady, "cordoned": Cordoned, "candidate": Taint("DeletionCandidateOfClusterAutoscaler:PreferNoSchedule"),
	}
	podMarks := map[string]PodChange{"daemon": Daemon, "bare": Bare, "port": HostPort(80), "west": Selecting(zone, "west")}
	c := &cluster{policy: policy}
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		name, parts := fmt.Sprintf("node-%02d", len(c.nodes)), Records(strings.Split(line, ";"), strings.Fields)
		cpus, _ := strconv.Atoi(parts[0][0])
		c.nodes = append(c.nodes, Node(name, Size(fmt.Sprintf("cpu=%d memory=%dGi", cpus, 4*cpus)), Type(parts[0][0])))
		c.change(name, Records(parts[0][1:], func(mark string) NodeChange { return nodeMarks[mark] })...)
		for _, pod := range parts[1:] {
			c.with(Pod(name, "cpu="+pod[0]+" memory="+pod[1], Records(pod[2:], func(mark string) PodChange { return podMarks[mark] })...))
		}
	}
	return c
}

// A hold changes the ranking. Each of these would trade holds from one pass to the next if the choice
// did not look ahead, or swapped nodes at the ceiling for no gain.
func TestChoicesThatCouldBeRestless(t *testing.T) {
	for name, c := range map[string]*cluster{
		"mixed sizes at a ceiling of zero": described(general("scaleDownBufferRatio: 42%, spareNodes: 1, refill: true, maxExtraNodes: 0, slots: [{name: ci, requests: {cpu: 3}, replicas: 5}]"), `
			8 erased; 2 0 daemon; 100m 1Gi
			16; 100m 0 daemon; 2 5Gi
			16; 500m 1Gi daemon; 2 128Mi
			8 held starting`),
		"a group that is tried in runs": described(general("scaleDownBufferRatio: 56%, spareNodes: 1, refill: true, slots: [{name: web, scalableRef: {kind: Deployment, namespace: shop, name: web}, replicas: 4}]"), `
			8
			8
			8
			4
			16 starting; 2 5Gi
			8 starting; 2 128Mi
			16
			16 held
			8
			4 held
			4; 1 5Gi
			8 held
			4
			16
			8
			16 starting
			4 held
			16 candidate
			4
			8 starting
			4 held starting; 2 0 daemon
			8
			16
			8 starting
			16`).showing("cpu=3 memory=8Gi", HostPort(80)),
		"large slots at their ceiling": described(general("scaleDownBufferRatio: 0, minFree: {memory: 40Gi}, refill: true, slots: [{name: ci, requests: {cpu: 6}, replicas: 6}]"), `
			8 west; 500m 1Gi daemon; 500m 1Gi; 500m 1Gi
			8 west theirs; 2 0 daemon
			8 held cordoned; 2 5Gi
			8; 500m 128Mi bare
			8; 2 0 daemon
			8 west held; 2 0 daemon; 1 5Gi
			8 west broken; 2 128Mi; 1 1Gi; 2 1Gi; 100m 5Gi
			8 broken; 100m 1Gi; 500m 5Gi; 100m 5Gi; 100m 5Gi; 2 1Gi
			8 candidate; 500m 128Mi; 1 1Gi; 1 1Gi
			8 held; 500m 1Gi daemon; 100m 1Gi
			8 west; 500m 1Gi daemon; 1 5Gi
			8 west held; 100m 0 daemon
			8 west held; 500m 1Gi daemon; 1 1Gi port; 500m 1Gi
			8 west erased; 2 0 daemon
			8 starting; 500m 1Gi
			8 west
			8 west theirs starting
			8
			8 opted-out; 500m 1Gi
			8 west cordoned; 100m 128Mi; 100m 5Gi; 100m 1Gi; 1 128Mi; 2 1Gi west
			8; 2 0 daemon
			8; 500m 5Gi
			8 held; 100m 0 daemon
			8; 100m 0 daemon; 2 1Gi
			8 west held; 2 5Gi
			8 west cordoned; 1 5Gi west; 1 128Mi; 500m 5Gi; 500m 1Gi port`),
	} {
		t.Run(name, func(t *testing.T) {
			c.pass(t)
			expectAtRest(t, c.pass(t))
		})
	}
}
