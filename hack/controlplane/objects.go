package controlplane

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Node returns a Ready node with its hostname label. It has room for 110 pods,
// unless allocatable says otherwise.
func Node(name string, labels map[string]string, allocatable corev1.ResourceList) *corev1.Node {
	allLabels := map[string]string{corev1.LabelHostname: name}
	maps.Copy(allLabels, labels)
	size := Resources("pods=110")
	maps.Copy(size, allocatable.DeepCopy())
	return &corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: allLabels},
		Status: corev1.NodeStatus{
			Capacity:    size.DeepCopy(),
			Allocatable: size,
			Conditions:  []corev1.NodeCondition{readyCondition()},
		},
	}
}

func readyCondition() corev1.NodeCondition {
	now := metav1.Now()
	return corev1.NodeCondition{
		Type:               corev1.NodeReady,
		Status:             corev1.ConditionTrue,
		Reason:             "KubeletReady",
		LastHeartbeatTime:  now,
		LastTransitionTime: now,
	}
}

// Pod returns a pod that the autoscaler may evict and that the restricted pod
// security profile admits. An empty nodeName leaves it to the scheduler.
func Pod(namespace, name, nodeName string, requests corev1.ResourceList) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   namespace,
			Name:        name,
			Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"},
		},
		Spec: corev1.PodSpec{
			NodeName: nodeName,
			Containers: []corev1.Container{{
				Name:      "main",
				Image:     "example.com/never-pulled:1",
				Resources: corev1.ResourceRequirements{Requests: requests.DeepCopy(), Limits: requiredLimits(requests)},
				SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot:             new(true),
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}
}

// requiredLimits are for what cannot be overcommitted, such as GPUs.
func requiredLimits(requests corev1.ResourceList) corev1.ResourceList {
	limits := requests.DeepCopy()
	delete(limits, corev1.ResourceCPU)
	delete(limits, corev1.ResourceMemory)
	delete(limits, corev1.ResourceEphemeralStorage)
	return limits
}

// Resources parses a literal such as "cpu=8,memory=32Gi", and panics on a bad one.
func Resources(list string) corev1.ResourceList {
	resources := corev1.ResourceList{}
	if list == "" {
		return resources
	}
	for item := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(strings.TrimSpace(item), "=")
		quantity, err := resource.ParseQuantity(amount)
		if err != nil {
			panic(fmt.Sprintf("resources %q: %q is not NAME=QUANTITY", list, item))
		}
		resources[corev1.ResourceName(name)] = quantity
	}
	return resources
}
