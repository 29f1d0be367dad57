package clusterautoscaler

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
)

const (
	evictableVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	// It evicts a system pod that has no budget once the pod is this old.
	systemPodTimeout = time.Hour
	// DeletionCandidateTaint is the soft taint of a node that it has found unneeded.
	DeletionCandidateTaint = "DeletionCandidateOfClusterAutoscaler"
)

// podRules are why it will not drain a pod's node.
var podRules = []autoscaler.Rule[*corev1.Pod]{
	{Reason: autoscaler.NotSafeToEvict, Applies: forbidsEviction},
	{Reason: autoscaler.NoController, Applies: lacksController},
	{Reason: autoscaler.LocalStorage, Applies: usesLocalStorage},
	{Reason: autoscaler.SystemPod, Applies: isSystemPod},
}

// ReadPod returns the reasons for which it would not move a pod.
func (Autoscaler) ReadPod(pod *corev1.Pod) autoscaler.Reasons {
	if pod.Annotations[SafeToEvictAnnotation] == "true" {
		return 0
	}
	return autoscaler.Apply(podRules, pod)
}

func forbidsEviction(pod *corev1.Pod) bool {
	value := pod.Annotations[SafeToEvictAnnotation]
	return value == "false" || value == "on-completion"
}

func lacksController(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner == nil || !slices.Contains([]string{"ReplicaSet", "StatefulSet", "Job", "ReplicationController"}, owner.Kind)
}

func isSystemPod(pod *corev1.Pod) bool { return pod.Namespace == metav1.NamespaceSystem }

func usesLocalStorage(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		local := v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory
		return local && !slices.Contains(strings.Split(pod.Annotations[evictableVolumesAnnotation], ","), v.Name)
	})
}

// Judge errs towards "not kept": that costs a hold, while the other error costs the buffer.
func (Autoscaler) Judge(node autoscaler.Node, settings autoscaler.Settings) (float64, autoscaler.Reasons) {
	used, threshold := utilization(node, settings)
	if isDeletionCandidate(node) {
		return used, 0 // Its own word beats our guess.
	}
	stays := node.OfPods &^ autoscaler.DoNotDisrupt
	if node.SystemPodAge >= systemPodTimeout {
		stays &^= autoscaler.SystemPod
	}
	if node.InService && threshold < 1 && used > threshold && !node.ClaimsDevices {
		stays |= autoscaler.Busy
	}
	return used, stays
}

func isDeletionCandidate(node autoscaler.Node) bool {
	return slices.ContainsFunc(node.Taints, func(taint corev1.Taint) bool { return taint.Key == DeletionCandidateTaint })
}

// utilization returns the requested share of a node, and the threshold that it is compared with.
func utilization(node autoscaler.Node, settings autoscaler.Settings) (used, threshold float64) {
	share := func(name corev1.ResourceName) float64 {
		requested, allocatable := node.Requested.Get(name), node.Allocatable.Get(name)
		if settings.IgnoreDaemonSetsUtilization {
			requested, allocatable = requested-node.ByDaemonSets.Get(name), allocatable-node.ByDaemonSets.Get(name)
		}
		if allocatable <= 0 {
			return 0
		}
		return float64(requested) / float64(allocatable)
	}
	if !node.MayHaveGPUs {
		return max(share(corev1.ResourceCPU), share(corev1.ResourceMemory)), settings.UtilizationThreshold
	}
	if gpu, known := knownGPU(node.Allocatable); known {
		return share(gpu), settings.GPUUtilizationThreshold
	}
	// Split GPUs and claimed devices count as zero for it, or in a way that we cannot see.
	return 0, settings.UtilizationThreshold
}
