package utilization

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// Resources is an immutable set of amounts: millicores of CPU, whole units of the rest.
// Amounts are never negative, and stop at the largest int64 instead of overflowing.
type Resources struct{ amounts inventory.Resources }

// NewResources rounds each quantity up, as the scheduler does.
func NewResources(list corev1.ResourceList) Resources {
	return Resources{inventory.NewResources(list)}
}

// Get returns one amount.
func (r Resources) Get(name corev1.ResourceName) int64 { return r.amounts.Get(name) }

// With returns r with one amount replaced.
func (r Resources) With(name corev1.ResourceName, value int64) Resources {
	return Resources{r.amounts.With(name, value)}
}

// All yields the amounts that are not zero, in a fixed order.
func (r Resources) All() iter.Seq2[corev1.ResourceName, int64] { return r.amounts.All() }

// Plus returns the sum.
func (r Resources) Plus(other Resources) Resources { return Resources{r.amounts.Plus(other.amounts)} }

// Minus returns the difference, or zero where other is larger.
func (r Resources) Minus(other Resources) Resources { return Resources{r.amounts.Minus(other.amounts)} }

// GPUs returns the GPUs of every kind, and nothing else.
func (r Resources) GPUs() Resources { return Resources{r.amounts.GPUs()} }

// GPUCount adds up the GPUs of every kind.
func (r Resources) GPUCount() int64 { return r.amounts.GPUCount() }

// List returns the amounts as quantities.
func (r Resources) List() corev1.ResourceList { return r.amounts.List() }

// MarshalJSON writes a resource list.
func (r Resources) MarshalJSON() ([]byte, error) { return r.amounts.MarshalJSON() }

// UnmarshalJSON reads a resource list.
func (r *Resources) UnmarshalJSON(data []byte) error { return r.amounts.UnmarshalJSON(data) }

// Shape is a node without its workload.
type Shape struct {
	Allocatable Resources `json:"allocatable"`
	// Overhead and HostPorts are what its DaemonSet and mirror pods take.
	Overhead  Resources              `json:"overhead"`
	HostPorts []corev1.ContainerPort `json:"hostPorts,omitempty"`
	Labels    map[string]string      `json:"labels,omitempty"`
	Taints    []corev1.Taint         `json:"taints,omitempty"`
}

// Usable is what the node offers to workloads.
func (s *Shape) Usable() Resources { return s.Allocatable.Minus(s.Overhead) }

func newShape(s *inventory.Shape) *Shape {
	if s == nil {
		return nil
	}
	return &Shape{Resources{s.Allocatable}, Resources{s.Overhead}, s.HostPorts, s.Labels, s.Taints}
}

func (s *Shape) internal() *inventory.Shape {
	if s == nil {
		return nil
	}
	return &inventory.Shape{Allocatable: s.Allocatable.amounts, Overhead: s.Overhead.amounts, HostPorts: s.HostPorts, Labels: s.Labels, Taints: s.Taints}
}
