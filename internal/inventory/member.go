package inventory

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/policy"
)

// State says whether a node's room counts.
type State string

// The states of a node in a group.
const (
	Ready    State = "ready"
	Starting State = "starting"
	Leaving  State = "leaving"
	Broken   State = "broken"
)

// Member is a node in a group, with its state and its pods.
type Member struct {
	*Node
	State State
	// Shape is the node as it is if it is ready, and else as it is expected to become.
	Shape Shape
	// UnknownGPUs is true for a starting node that has a GPU sign and nothing that tells how many.
	UnknownGPUs bool

	// Pods are the node's demand, in no order, and Demand is their sum.
	Pods   []*Pod
	Demand Resources
	// Mounting are its DaemonSet and mirror pods that have volumes, which take attachments too.
	Mounting []*Pod
	// SettledDemand leaves out the pods that are not Settled.
	SettledDemand Resources

	// Utilization is by Cluster Autoscaler's formula.
	Utilization float64
	// Busy nodes are above its threshold. Undrainable ones have a pod that it will not evict.
	Busy, Undrainable bool

	settledBy, gpuSettled time.Time
	counted, daemons      Resources // As Cluster Autoscaler sums them.
	claimsDevices         bool
}

// Settled is true for a pod that is old enough to cause an order.
func (m *Member) Settled(pod *Pod) bool {
	if pod.Requests.GPUCount() > 0 {
		return !pod.Created.After(m.gpuSettled)
	}
	return !pod.Created.After(m.settledBy)
}

// MissingGPULabel is the node's, at its expected size. A pointer receiver would take it from plain Members.
func (m Member) MissingGPULabel() string { return m.missingGPULabel(m.Shape.Allocatable) }

func (m *Member) add(pod *Pod, isDemand, expendable bool) {
	switch {
	case isDemand:
		m.Pods = append(m.Pods, pod)
		m.Demand.add(&pod.Requests)
		if m.Settled(pod) {
			m.SettledDemand.add(&pod.Requests)
		}
	case pod.daemon || pod.mirror:
		m.Shape.Overhead.add(&pod.Requests)
		m.Shape.HostPorts = append(m.Shape.HostPorts, pod.HostPorts()...)
		if claims, inTree := pod.Volumes(); len(claims)+len(inTree) > 0 {
			m.Mounting = append(m.Mounting, pod)
		}
	}
	if expendable {
		return
	}
	m.counted.add(&pod.Requests)
	if pod.daemon {
		m.daemons.add(&pod.Requests)
	}
	m.Undrainable = m.Undrainable || pod.blocksDrain
	m.claimsDevices = m.claimsDevices || pod.claimsDevices
}

// judgeLoad errs towards "not busy": that costs a hold, while the other error costs the buffer.
func (m *Member) judgeLoad(autoscaler policy.Autoscaler, threshold, gpuThreshold float64) {
	share := func(name corev1.ResourceName) float64 {
		requested, allocatable := m.counted.Get(name), m.Allocatable.Get(name)
		if autoscaler.IgnoreDaemonSetsUtilization {
			requested, allocatable = requested-m.daemons.Get(name), allocatable-m.daemons.Get(name)
		}
		if allocatable <= 0 {
			return 0
		}
		return float64(requested) / float64(allocatable)
	}
	switch gpu, hasGPU := m.Allocatable.autoscalerGPU(); {
	case hasGPU:
		m.Utilization, threshold = share(gpu), gpuThreshold
	case m.Allocatable.GPUCount() > 0 || m.gpuSign:
		// Split GPUs and claimed devices count as zero for it, or in a way that we cannot see.
	default:
		m.Utilization = max(share(corev1.ResourceCPU), share(corev1.ResourceMemory))
	}
	m.Busy = m.State == Ready && threshold < 1 && m.Utilization > threshold &&
		!m.claimsDevices && !m.hasTaint(taintPatterns{deletionCandidateTaint})
}
