package slots

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const seeds = 36

func TestFitting(t *testing.T) {
	r := start(t, rig.Options{Options: controlplane.Options{Scheduler: true}, Components: []string{"slot-references", "volume-limits"}})
	step(t, r, "claim templates count behind the gate", claimTemplatesCountBehindTheGate)
	step(t, r, "free slots are what the scheduler binds", freeSlotsAreWhatTheSchedulerBinds)
}

// Each seed is a group of its own in one cluster, so that one plan and one scheduler serve all.
func freeSlotsAreWhatTheSchedulerBinds(t *testing.T, r *rig.Rig) {
	r.Kube("create", "priorityclass", "may-preempt", "--value=1000")
	var groups []*randomGroup
	policy := "groups:"
	for seed := range uint64(seeds) {
		g := addRandomGroup(r, seed)
		groups = append(groups, g)
		// More than fit, so that every node with room is kept and counted.
		policy += fmt.Sprintf("\n- {name: %s, slots: [{name: slot, podTemplateRef: {namespace: default, name: %[1]s}, replicas: 1000}]}", g.name)
	}
	r.SetPolicy(policy)
	residents := len(listPods(r))

	doc := keeperPlan(r, volumeLimitsOn)
	var promised, oneMore []*corev1.Pod
	for _, g := range groups {
		for range groupOf(t, doc, g.name).Slots[0].Ready {
			pod := g.slotPod()
			pod.Spec.PriorityClassName = "may-preempt"
			promised = append(promised, pod)
		}
		oneMore = append(oneMore, g.slotPod())
	}
	t.Logf("%d slots are free beside %d pods", len(promised), residents)

	for _, pod := range promised {
		r.AddPod(pod)
	}
	rig.Eventually(t, func() error {
		pods := listPods(r)
		for _, pod := range pods {
			if pod.DeletionTimestamp != nil || pod.Status.NominatedNodeName != "" && refusal(pod) != "" {
				t.Fatalf("a slot needed preemption: see pod %s", pod.Name)
			}
		}
		if len(pods) != residents+len(promised) {
			t.Fatalf("%d pods were preempted", residents+len(promised)-len(pods))
		}
		for _, pod := range pods {
			if pod.Spec.NodeName == "" {
				return fmt.Errorf("pod %s is not bound: %s", pod.Name, refusal(pod))
			}
		}
		return nil
	})

	// The count is not only safe but exact.
	for _, pod := range oneMore {
		r.AddPod(pod)
	}
	refusals := map[volumeStyle]string{}
	for i, extra := range oneMore {
		rig.Eventually(t, func() error {
			pod, err := r.Client.CoreV1().Pods(extra.Namespace).Get(t.Context(), extra.Name, metav1.GetOptions{})
			rig.Must(t, err)
			if pod.Spec.NodeName != "" {
				t.Fatalf("the plan missed a slot: pod %s is bound to %s", pod.Name, pod.Spec.NodeName)
			}
			if refusal(pod) == "" {
				return fmt.Errorf("pod %s was not tried", pod.Name)
			}
			refusals[groups[i].volume] += refusal(pod) + "\n"
			return nil
		})
	}

	// The seeds must reach every limit.
	rig.Contains(t, fmt.Sprint(refusals), "Insufficient cpu", "Insufficient memory", "Too many pods", "free ports", "anti-affinity")
	for _, style := range volumeStyles {
		rig.Contains(t, refusals[style], "max volume count")
	}
}

func listPods(r *rig.Rig) map[string]*corev1.Pod {
	r.T.Helper()
	list, err := r.Client.CoreV1().Pods(metav1.NamespaceDefault).List(r.T.Context(), metav1.ListOptions{})
	rig.Must(r.T, err)
	pods := map[string]*corev1.Pod{}
	for i := range list.Items {
		pods[list.Items[i].Name] = &list.Items[i]
	}
	return pods
}

// refusal is why the scheduler found no node, if it has tried.
func refusal(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return condition.Message
		}
	}
	return ""
}
