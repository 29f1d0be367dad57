package inventory

import (
	"time"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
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
	*Load
	State State
	// Shape is the node as it is if it is ready, and else as it is expected to become.
	Shape Shape
	// UnknownGPUs is true for a starting node that has a GPU sign and nothing that tells how many.
	UnknownGPUs bool

	// Stays is why its autoscaler keeps it anyway, and Utilization is by that autoscaler's formula.
	Stays       autoscaler.Reasons
	Utilization float64

	settling *settling
}

// settling is the latest creation times of pods that may cause an order.
type settling struct {
	plain, withGPUs time.Time
}

// Settled is true for a pod that is old enough to cause an order.
func (m *Member) Settled(pod *Pod) bool {
	if m.settling == nil {
		return false
	}
	if pod.Requests.GPUCount() > 0 {
		return !pod.Created.After(m.settling.withGPUs)
	}
	return !pod.Created.After(m.settling.plain)
}

// SettledDemand returns the pods of the demand that are Settled, and their sum.
func (m *Member) SettledDemand() (pods []*Pod, sum Resources) {
	if len(m.Pods) == 0 || !m.youngest.After(m.settling.plain) && !m.youngest.After(m.settling.withGPUs) {
		return m.Pods, m.Demand
	}
	for _, pod := range m.Pods {
		if m.Settled(pod) {
			pods = append(pods, pod)
			sum.add(&pod.Requests)
		}
	}
	return pods, sum
}

// askAutoscaler sets Stays and Utilization.
func (m *Member) askAutoscaler(settings autoscaler.Settings) {
	m.Utilization, m.Stays = m.Autoscaler.Judge(autoscaler.Node{
		InService:     m.State == Ready,
		Taints:        m.Taints,
		Allocatable:   &m.Allocatable,
		Requested:     &m.requested,
		ByDaemonSets:  &m.byDaemonSets,
		MayHaveGPUs:   m.gpuSign || m.Allocatable.GPUCount() > 0,
		ClaimsDevices: m.ClaimsDevices,
		OfPods:        m.pins,
	}, settings)
}
