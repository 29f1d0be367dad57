package autoscaler

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	appLabel = "app"
	// pauseClass is the lowest priority that still brings a node.
	pauseClass = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: pause}, value: -10}"
)

// appPod is left to the scheduler, on any node that selector picks.
func appPod(app, requests string, selector map[string]string) *corev1.Pod {
	pod := controlplane.Pod(metav1.NamespaceDefault, "", "", controlplane.Resources(requests))
	pod.GenerateName, pod.Labels = app+"-", map[string]string{appLabel: app}
	pod.Spec.NodeSelector = selector
	return pod
}

// pausePod is the usual way to keep room, which we measure beside ours. It needs pauseClass.
func pausePod(requests string, p pool) *corev1.Pod {
	pod := appPod("pause", requests, p.selector())
	pod.Spec.PriorityClassName = "pause"
	return pod
}

func (s *scene) addPods(copies int, pod *corev1.Pod) {
	s.T.Helper()
	for range copies {
		s.AddPod(pod)
	}
}

// deploy needs the controller manager. The Deployment is named as the pod's app.
func (s *scene) deploy(replicas int32, pod *corev1.Pod) {
	s.T.Helper()
	_, err := s.Client.AppsV1().Deployments(pod.Namespace).Create(s.T.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Labels[appLabel]},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		},
	}, metav1.CreateOptions{})
	rig.Must(s.T, err)
}

func (s *scene) podsOf(app string) []corev1.Pod {
	s.T.Helper()
	pods, err := s.Client.CoreV1().Pods(metav1.NamespaceDefault).List(s.T.Context(), metav1.ListOptions{LabelSelector: appLabel + "=" + app})
	rig.Must(s.T, err)
	return pods.Items
}

func (s *scene) awaitRunning(app string, want int) {
	s.T.Helper()
	s.await("running pods of "+app, want, func() int { return count(s.podsOf(app), isRunning) })
}

func isRunning(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

func isUnschedulable(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}

func count(pods []corev1.Pod, matches func(corev1.Pod) bool) (found int) {
	for _, pod := range pods {
		if matches(pod) {
			found++
		}
	}
	return found
}
