package autoscaler

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

var zones = []string{"a", "b", "c"}

// All groups pay for a spare node in each zone. The scheduler spreads only over room that is really free, and has no taint.
func TestReplicasSpreadOverAPerZoneBuffer(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	s.Apply(pauseClass)
	var pools []pool
	for i, load := range []string{"cpu=8", "cpu=8", "cpu=5"} {
		kept, paused := pool{group: "kept", zone: zones[i], allocatable: eightCPUs}, pool{group: "paused", zone: zones[i], allocatable: eightCPUs}
		last := pool{group: "last", zone: zones[i], allocatable: eightCPUs}
		s.addNodes(kept, load)
		s.addNodes(last, load)
		s.addNodes(paused, load)
		s.AddPod(pausePod("cpu=8", paused))
		pools = append(pools, kept, last, paused)
	}
	s.startKeeper(`
groups:
- {name: kept, perZone: true, spareNodes: 1, refill: true, newPodScaleUpDelay: 0s}
- {name: last, perZone: true, spareNodes: 1, refill: true, newPodScaleUpDelay: 0s, fillLast: true}`)
	s.startAutoscaler(pools...)
	s.awaitRunning("pause", len(zones))
	for _, zone := range zones {
		s.awaitResult("kept/"+zone, verdict.Holding)
		s.awaitResult("last/"+zone, verdict.Holding)
	}
	s.settle()
	for _, p := range pools {
		s.want("nodes in "+p.id(), len(s.nodesOf(p)), 2)
	}

	for group, want := range map[string][]int{"kept": {2, 2, 2}, "last": {0, 0, 6}, "paused": {0, 0, 6}} {
		if got := s.spreadSixReplicas(group); !slices.Equal(got, want) {
			t.Errorf("replicas of %s by zone: %v, want %v", group, got, want)
		}
	}
}

// spreading makes the pods of an app spread over the zones, with a skew of 1.
func spreading(pod *corev1.Pod, otherwise corev1.UnsatisfiableConstraintAction) *corev1.Pod {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew:           1,
		TopologyKey:       corev1.LabelTopologyZone,
		WhenUnsatisfiable: otherwise,
		LabelSelector:     &metav1.LabelSelector{MatchLabels: pod.Labels},
	}}
	return pod
}

func (s *scene) spreadSixReplicas(group string) (byZone []int) {
	s.T.Helper()
	replica := spreading(appPod(group, "cpu=500m", map[string]string{rig.GroupLabel: group}), corev1.ScheduleAnyway)
	s.addPods(6, replica)
	s.awaitRunning(group, 6)

	zoneOf := map[string]string{}
	for _, node := range s.Nodes() {
		zoneOf[node.Name] = node.Labels[corev1.LabelTopologyZone]
	}
	for _, zone := range zones {
		byZone = append(byZone, count(s.podsOf(group), func(pod corev1.Pod) bool { return zoneOf[pod.Spec.NodeName] == zone }))
	}
	return byZone
}
