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

// Both groups pay for a spare node in each zone. The scheduler sees only the room that is really free.
func TestReplicasSpreadOverAPerZoneBuffer(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	s.Apply(pauseClass)
	var pools []pool
	for i, load := range []string{"cpu=8", "cpu=8", "cpu=5"} {
		kept, paused := pool{group: "kept", zone: zones[i], allocatable: eightCPUs}, pool{group: "paused", zone: zones[i], allocatable: eightCPUs}
		s.addNodes(kept, load)
		s.addNodes(paused, load)
		s.AddPod(pausePod("cpu=8", paused))
		pools = append(pools, kept, paused)
	}
	s.startKeeper("groups: [{name: kept, perZone: true, spareNodes: 1, refill: true, newPodScaleUpDelay: 0s}]")
	s.startAutoscaler(pools...)
	s.awaitRunning("pause", len(zones))
	for _, zone := range zones {
		s.awaitResult("kept/"+zone, verdict.Holding)
	}
	s.settle()
	for _, p := range pools {
		s.want("nodes in "+p.id(), len(s.nodesOf(p)), 2)
	}

	for group, want := range map[string][]int{"kept": {2, 2, 2}, "paused": {0, 0, 6}} {
		if got := s.spreadSixReplicas(group); !slices.Equal(got, want) {
			t.Errorf("replicas of %s by zone: %v, want %v", group, got, want)
		}
	}
}

func (s *scene) spreadSixReplicas(group string) (byZone []int) {
	s.T.Helper()
	replica := appPod(group, "cpu=500m", map[string]string{rig.GroupLabel: group})
	replica.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew:           1,
		TopologyKey:       corev1.LabelTopologyZone,
		WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector:     &metav1.LabelSelector{MatchLabels: replica.Labels},
	}}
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
