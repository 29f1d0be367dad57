package autoscaler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestAShortGroupGetsOneNode(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	web := pool{group: "web", allocatable: fourCPUs}
	s.addNodes(web, "cpu=3500m", "cpu=3500m", "cpu=3500m", "cpu=3500m")
	s.startKeeper(quarterWithRefill)
	s.startAutoscaler(web)

	s.await("orders that succeeded", 1, func() int { return s.orders("web", orders.Succeeded) })
	s.settle()
	s.want("nodes bought", s.autoscaler.bought(web), 1)
	s.want("nodes", len(s.nodesOf(web)), 5)
	s.want("orders", s.orders("web", orders.Placed), 1)
	s.want("placeholders", len(s.Placeholders()), 0)
	if held := s.Held(); len(held) != 1 || slices.Contains([]string{"web-00", "web-01", "web-02", "web-03"}, held[0]) {
		t.Errorf("held: %v, want the new node", held)
	}
}

func TestAnOrderSharesTheNodesOfPendingPods(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	web := pool{group: "web", allocatable: fourCPUs}
	s.addNodes(web, "cpu=4,memory=16Gi")
	s.addPods(3, appPod("large", "cpu=4,memory=16Gi", nil))
	s.startKeeper("defaults: {spareNodes: 4, refill: true, newPodScaleUpDelay: 0s}")
	s.await("unschedulable pods", 3+4, func() int { return count(append(s.podsOf("large"), s.Placeholders()...), isUnschedulable) })
	s.startAutoscaler(web)

	s.awaitRunning("large", 3)
	s.awaitNodes(web, 1+3+4)
	s.settle()
	// The pods take three of the first four nodes, and a second order makes up for that.
	if sizes := s.autoscaler.scaleUps(web); sizes[0] != 4 {
		t.Errorf("scale-ups: %v, want 4 nodes in the first", sizes)
	}
	s.want("nodes bought", s.autoscaler.bought(web), 3+4)
	s.want("nodes", len(s.nodesOf(web)), 1+3+4)
	s.want("placeholders", len(s.Placeholders()), 0)
	t.Logf("scale-ups: %v", s.autoscaler.scaleUps(web))
}

func TestASurgeBuysNothingWithinTheDelay(t *testing.T) {
	s := newScene(t, controlplane.Options{ControllerManager: true})
	web := pool{group: "web", allocatable: fourCPUs}
	s.addNodes(web, "", "")
	s.deploy(6, appPod("web", "cpu=1", nil))
	s.awaitRunning("web", 6)
	const policy = "defaults: {scaleDownBufferRatio: 0.25, refill: true, newPodScaleUpDelay: %s}"
	s.startKeeper(fmt.Sprintf(policy, "1h"))
	s.startAutoscaler(web)
	// The new pods do not count as available, so the rollout stands at its peak.
	surge := func() {
		s.Kube("patch", "deployment", "web", "-p", `{"spec": {"minReadySeconds": 500, "strategy": {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}}}`)
		s.Kube("set", "env", "deployment/web", "RELEASE="+time.Now().Format(time.RFC3339Nano))
		s.awaitRunning("web", 8)
	}

	surge()
	s.awaitResult("web", verdict.WaitingForPods)
	s.settle()
	s.Kube("patch", "deployment", "web", "-p", `{"spec": {"minReadySeconds": 0}}`)
	s.Kube("rollout", "status", "deployment/web", "--timeout="+patience.String())
	s.awaitRunning("web", 6)
	s.keeper.AwaitPasses(3)
	s.want("orders", s.orders("web", orders.Placed), 0)
	s.want("nodes bought", s.autoscaler.bought(web), 0)

	s.SetPolicy(fmt.Sprintf(policy, "1s"))
	surge()
	s.await("nodes bought for a surge that outlasts the delay", 1, func() int { return s.autoscaler.bought(web) })
}

func TestCordoningEveryNodeBuysNothing(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	web := pool{group: "web", allocatable: fourCPUs}
	s.addNodes(web, "cpu=3", "cpu=3", "cpu=3")
	// Only an old node is leaving when it is cordoned, and these are old after a second.
	s.startKeeper("defaults: {scaleDownBufferRatio: 0.25, refill: true, newPodScaleUpDelay: 0s, nodeStartupTimeout: 1s}")
	s.startAutoscaler(web)

	for i, node := range s.nodesOf(web) {
		s.Kube("cordon", node.Name)
		s.keeper.AwaitMetric(`nodes{group="web",state="leaving"}`, float64(i+1))
	}
	s.awaitResult("web", verdict.WaitingForNodes)
	s.settle()
	s.want("orders", s.orders("web", orders.Placed), 0)
	s.want("nodes bought", s.autoscaler.bought(web), 0)

	s.SetPolicy("defaults: {minFree: {cpu: 3}, refill: true, nodeStartupTimeout: 1s}")
	s.await("orders for a target that does not shrink with the group", 1, func() int { return s.orders("web", orders.Placed) })
}

func TestAScheduleTakesAGroupFromZeroAndBack(t *testing.T) {
	s := newScene(t, controlplane.Options{})
	runners := pool{group: "runners", allocatable: eightCPUs}
	s.startAutoscaler(runners)
	opens := time.Now().UTC().Add(10 * time.Second).Truncate(time.Minute).Add(time.Minute)
	openFor := func(duration time.Duration) string {
		return fmt.Sprintf(`
groups:
- name: runners
  nodeSelector: {%s: runners}
  nodeTemplate: {allocatable: {cpu: 8, memory: 32Gi}}
  refill: true
  schedules:
  - {start: "%d %d * * *", duration: %s, slots: [{name: ci, requests: {cpu: 3, memory: 6Gi}, replicas: 4}]}`,
			rig.GroupLabel, opens.Minute(), opens.Hour(), duration)
	}
	s.startKeeper(openFor(time.Hour))

	s.await("held nodes", 2, func() int { return len(s.Held()) })
	s.settle()
	s.want("slots", int(s.keeper.Metrics()[`slots_available{group="runners",slot="ci"}`]), 4)
	for _, node := range s.nodesOf(runners) {
		if node.CreationTimestamp.Time.Before(opens) {
			t.Errorf("%s came at %s, before the schedule opened at %s", node.Name, node.CreationTimestamp, opens)
		}
	}

	// The end is set only now, so that a slow machine cannot miss the open hours.
	s.SetPolicy(openFor(time.Since(opens).Round(time.Second) + 3*time.Second))
	s.awaitNodes(runners, 0)
	s.settle()
	s.want("nodes bought", s.autoscaler.bought(runners), 2)
	s.want("placeholders", len(s.Placeholders()), 0)
}

func TestALimitRangeGetsPlaceholdersPastAQuota(t *testing.T) {
	s := newScene(t, controlplane.Options{ControllerManager: true})
	web := pool{group: "web", allocatable: fourCPUs}
	s.addNodes(web, "cpu=4")
	s.Kube("-n", rig.Namespace, "create", "quota", "compute", "--hard=requests.cpu=1,requests.memory=1Gi")
	s.Kube("-n", rig.Namespace, "wait", "quota/compute", "--for=jsonpath={.status.used}", "--timeout="+patience.String())
	s.startAutoscaler(web)
	s.SetPolicy(quarterWithRefill)
	s.keeper = s.Daemon()
	s.keeper.AwaitLog("must specify requests.cpu")

	s.Apply(`
apiVersion: v1
kind: LimitRange
metadata: {name: placeholders, namespace: buffer-keeper}
spec:
  limits:
  - {type: Container, defaultRequest: {cpu: 1m, memory: 8Mi}}`)
	s.awaitResult("web", verdict.Holding)
	s.want("nodes bought", s.autoscaler.bought(web), 1)
}
