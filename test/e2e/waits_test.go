package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	atOnce = `pods_started_total{group="web",waited="false"}`
	waited = `pods_started_total{group="web",waited="true"}`
)

func submit(r *rig.Rig, name, requests string, change func(*corev1.PodSpec)) {
	pod := controlplane.Pod(metav1.NamespaceDefault, name, "", controlplane.Resources(requests))
	if change != nil {
		change(&pod.Spec)
	}
	r.AddPod(pod)
}

// awaitPod waits for a field of a pod to be set.
func awaitPod(r *rig.Rig, name string, field func(*corev1.Pod) string) {
	r.T.Helper()
	rig.Eventually(r.T, func() error {
		pod, err := r.Client.CoreV1().Pods(metav1.NamespaceDefault).Get(r.T.Context(), name, metav1.GetOptions{})
		if err == nil && field(pod) == "" {
			return fmt.Errorf("pod %s is at %+v", name, pod.Status)
		}
		return err
	})
}

func nodeName(pod *corev1.Pod) string { return pod.Spec.NodeName }

func wantStarts(t *testing.T, keeper *rig.Daemon, wantAtOnce, wantWaited float64) {
	t.Helper()
	keeper.AwaitMetric(atOnce, wantAtOnce)
	keeper.AwaitMetric(waited, wantWaited)
	if m := keeper.Metrics(); m[atOnce] != wantAtOnce || m[waited] != wantWaited || m[`pod_wait_seconds_count{group="web"}`] != wantWaited {
		t.Fatalf("%v pods started at once and %v waited, want %v and %v", m[atOnce], m[waited], wantAtOnce, wantWaited)
	}
}

func TestWaitsWithTheRealScheduler(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Options: controlplane.Options{Scheduler: true}})
	r.AddNodes("web", "cpu=8,memory=32Gi", "cpu=1")
	r.SetPolicy("defaults: {minFree: {cpu: 1}}")
	r.Kube("create", "priorityclass", "filler", "--value=-100")
	// Its only passes are those that events start, so most of what follows lies between two.
	keeper := r.Daemon("--interval=1h")
	keeper.AwaitMetric("pass_duration_seconds_count", 1)
	wantStarts(t, keeper, 0, 0)

	submit(r, "gated", "cpu=6", func(spec *corev1.PodSpec) {
		spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/queue"}}
	})
	submit(r, "brief", "cpu=1", nil)
	awaitPod(r, "brief", nodeName)
	r.DeletePods("brief")

	submit(r, "filler", "cpu=7", func(spec *corev1.PodSpec) { spec.PriorityClassName = "filler" })
	awaitPod(r, "filler", nodeName)
	submit(r, "preempts", "cpu=7", nil)
	awaitPod(r, "preempts", func(pod *corev1.Pod) string { return pod.Status.NominatedNodeName })
	r.DeletePods("filler") // As its kubelet would.
	awaitPod(r, "preempts", nodeName)
	submit(r, "no-volume", "cpu=0", func(spec *corev1.PodSpec) {
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "none"}}}}
	})

	time.Sleep(3 * time.Second) // Under the gate.
	lifted := time.Now()
	r.Kube("patch", "pod", "gated", "--type=merge", "-p", `{"spec": {"schedulingGates": null}}`)
	keeper.AwaitMetric("pods_waiting", 1)
	wantStarts(t, keeper, 2, 0)
	rig.Eventually(t, func() error {
		if waiting := r.Status().Waits.Waiting; waiting.Pods != 1 || waiting.Oldest != "default/gated" {
			return fmt.Errorf("the status has %+v", waiting)
		}
		return nil
	})

	time.Sleep(2 * time.Second) // Waiting for room.
	r.AddNode(controlplane.Node("web-01", map[string]string{rig.GroupLabel: "web"}, controlplane.Resources("cpu=8,memory=32Gi")))
	awaitPod(r, "gated", nodeName)
	most := time.Since(lifted).Seconds() + 1
	submit(r, "too-large", "cpu=99", nil)
	wantStarts(t, keeper, 2, 1)
	if wait := keeper.Metrics()[`pod_wait_seconds_sum{group="web"}`]; wait < 2 || wait > most {
		t.Errorf("it waited for %v seconds, want 2 to %v", wait, most)
	}

	// A keeper with no watch lists in every pass.
	keeper.Stop()
	r.Kube("patch", "clusterrole", "buffer-keeper", "--type=json", "-p", `[{"op": "replace", "path": "/rules/1/verbs", "value": ["list"]}]`)
	keeper = r.Daemon()
	keeper.AwaitLog(`cannot watch resource "pods"`)
	submit(r, "listed", "cpu=1", nil)
	keeper.AwaitMetric(atOnce, 1)
	keeper.AwaitPasses(3)
	wantStarts(t, keeper, 1, 0)
	if day := r.Status().Waits.Groups[0]; day.Started != 4 || day.Waited != 1 {
		t.Errorf("after a restart the status has %+v", day)
	}
	rig.Contains(t, r.Admin("status").OK(t).Stdout, "Waiting for room: 1 pod, ", "1 (25.0%)")
}
