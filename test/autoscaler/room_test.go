package autoscaler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const noDelays = "refill: true, newPodScaleUpDelay: 0s, newGPUPodScaleUpDelay: 0s"

// startsAtOnce adds pods, and fails unless each is bound to a node that was in service before.
func (s *scene) startsAtOnce(copies int, pod *corev1.Pod) {
	s.T.Helper()
	app, before := pod.Labels[appLabel], s.Nodes()
	s.addPods(copies, pod)
	s.awaitRunning(app, copies)
	for _, bound := range s.podsOf(app) {
		if !slices.ContainsFunc(before, func(n corev1.Node) bool { return n.Name == bound.Spec.NodeName }) {
			s.T.Errorf("pod %s waited for the new node %s", bound.Name, bound.Spec.NodeName)
		}
	}
}

func TestSmallPodsLeaveALargeSlotWhole(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	s.Apply(pauseClass)
	kept, paused := pool{group: "kept", allocatable: eightCPUs}, pool{group: "paused", allocatable: eightCPUs}
	pools := []pool{kept, paused}
	for _, p := range pools {
		s.addNodes(p, "cpu=5", "cpu=5", "cpu=5", "cpu=5")
	}
	s.AddPod(pausePod("cpu=8", paused))
	s.startKeeper("groups: [{name: kept, slots: [{name: large, requests: {cpu: 8}, replicas: 1}], fillLast: true, " + noDelays + "}]")
	s.startAutoscaler(pools...)
	s.awaitRunning("pause", 1)
	s.awaitResult("kept", verdict.Holding)

	for i := range 8 {
		for _, p := range pools {
			s.AddPod(appPod("small-"+p.group, "cpu=1", p.selector()))
			s.awaitRunning("small-"+p.group, i+1)
		}
		s.keeper.AwaitPasses(1)
	}
	s.settle()
	for _, p := range pools {
		s.want("nodes in "+p.id(), len(s.nodesOf(p)), 5)
		s.want("nodes bought in "+p.id(), s.autoscaler.bought(p), 1)
		s.startsAtOnce(1, appPod("large-"+p.group, "cpu=8", p.selector()))
	}
}

func TestAnEmptyGPUNodeOutlastsSmallPods(t *testing.T) {
	s := newScene(t, controlplane.Options{ControllerManager: true})
	gpus := pool{group: "gpus", allocatable: eightCPUs + ",nvidia.com/gpu=4", labels: map[string]string{gpuLabel: "a100"}}
	s.addNodes(gpus, "")
	s.startKeeper("groups: [{name: gpus, emptyNodes: 1, " + noDelays + "}]")
	s.startAutoscaler(gpus)
	s.deploy(0, appPod("small", "cpu=100m,"+oneGPU, gpus.selector()))
	scale := func(replicas int) {
		s.Kube("scale", "deployment/small", fmt.Sprint("--replicas=", replicas))
		s.awaitRunning("small", replicas)
		s.keeper.AwaitPasses(2)
		s.awaitResult("gpus", verdict.Holding)
	}
	for _, replicas := range []int{3, 9, 2, 6} {
		scale(replicas)
	}
	s.settle()
	s.awaitRunning("small", 6)
	s.awaitResult("gpus", verdict.Holding)

	bought := s.autoscaler.bought(gpus)
	for range 8 { // A steady load, whose pods turn over.
		s.DeletePods(s.podsOf("small")[0].Name)
		s.awaitRunning("small", 6)
		s.autoscaler.awaitScans(2)
	}
	s.settle()
	s.want("nodes bought under a steady load", s.autoscaler.bought(gpus)-bought, 0)
	s.want("nodes", len(s.nodesOf(gpus)), 3)
	s.startsAtOnce(1, appPod("large", "nvidia.com/gpu=4", gpus.selector()))
}

func TestANodePinnedByABudgetServesAsTheBuffer(t *testing.T) {
	s := newScene(t, controlplane.Options{ControllerManager: true})
	general := pool{group: "general", allocatable: eightCPUs}
	s.addNodes(general, "cpu=7500m", "")
	deployment := func(app, requests string) {
		pod := appPod(app, requests, general.selector())
		pod.Annotations = nil
		s.deploy(1, pod)
		s.awaitRunning(app, 1)
	}
	deployment("db", "cpu=1")
	s.AddNode(general.node("general-02"))
	deployment("web", "cpu=2") // The fuller node, which would rank first.
	s.Apply("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: db}}}}")
	s.Kube("wait", "pdb/db", "--for=condition=DisruptionAllowed=False", "--timeout="+patience.String())
	s.Kube("patch", "pdb/db", "--subresource=status", "--type=json", "-p",
		fmt.Sprintf(`[{"op": "replace", "path": "/status/conditions/0/lastTransitionTime", "value": %q}]`, time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)))

	s.startKeeper("groups: [{name: general, scaleDownBufferRatio: 0.25, refill: true, newPodScaleUpDelay: 5m}]")
	s.startAutoscaler(general)
	s.awaitGone("general-02")
	s.awaitRunning("web", 1)
	s.settle()
	s.WantHeld("general-01")

	writes := len(s.Writes("nodes"))
	s.Kube("rollout", "restart", "deployment/db")
	s.Kube("rollout", "status", "deployment/db", "--timeout="+patience.String())
	s.settle()
	s.want("nodes", len(s.nodesOf(general)), 2)
	s.want("nodes bought", s.autoscaler.bought(general), 0)
	s.want("writes to nodes during the rollout", len(s.Writes("nodes"))-writes, 0)
}

func TestASlotThatSpreadsGetsRoomInEveryZone(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	s.Install("deployment", "refill", "slot-references")
	s.Kube("-n", rig.Namespace, "delete", "deployment", rig.Namespace)
	var pools []pool
	for _, zone := range zones {
		pools = append(pools, pool{group: "general", zone: zone, allocatable: eightCPUs})
		s.addNodes(pools[len(pools)-1], "cpu=7")
	}
	s.AddNode(pools[0].node("general-a-spare")) // All the room that the sums ask for, but in one zone.
	replica := spreading(appPod("web", "cpu=2", nil), corev1.DoNotSchedule)
	_, err := s.Client.CoreV1().PodTemplates(metav1.NamespaceDefault).Create(t.Context(), &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Template:   corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: replica.Labels}, Spec: replica.Spec},
	}, metav1.CreateOptions{})
	rig.Must(t, err)

	s.startKeeper("groups: [{name: general, slots: [{name: web, podTemplateRef: {namespace: default, name: web}, replicas: 3}], fillLast: true, " + noDelays + "}]")
	s.startAutoscaler(pools...)
	s.awaitResult("general", verdict.Holding)
	s.settle()
	for i, p := range pools {
		s.want("nodes bought in "+p.id(), s.autoscaler.bought(p), min(i, 1))
	}
	s.startsAtOnce(3, replica)
}
