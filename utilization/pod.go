package utilization

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// Pod is what the decision needs of a pod, in a few hundred bytes. Treat it as read-only.
type Pod struct {
	Name    string
	Created time.Time
	// Requests are the scheduler's, and include 1 of the resource "pods".
	Requests  Resources
	Placement Placement

	record inventory.Pod
}

// NewPod keeps little of pod alive.
func NewPod(pod *corev1.Pod) *Pod {
	p := inventory.NewPod(pod)
	return &Pod{p.Name, p.Created, Resources{p.Requests}, Placement{p.Placement}, *p}
}

func (p *Pod) internal() *inventory.Pod {
	record := p.record
	record.Name, record.Created, record.Requests, record.Placement = p.Name, p.Created, p.Requests.amounts, p.Placement.constraints
	return &record
}

// Namespace returns the pod's namespace.
func (p *Pod) Namespace() string { return p.record.Namespace() }

// NodeName is empty while the pod is pending.
func (p *Pod) NodeName() string { return p.record.NodeName() }

// Labels returns the pod's labels, for a selector to match.
func (p *Pod) Labels() labels.Labels { return p.record.Labels() }

// IsPlaceholder is true for the pods with which refill asks for nodes.
func (p *Pod) IsPlaceholder() bool { return p.record.IsPlaceholder() }

// HostPorts returns the ports that the pod takes on its node.
func (p *Pod) HostPorts() []corev1.ContainerPort { return p.record.HostPorts() }

// Volumes returns the volumes that may count against an attach limit: the names of the
// pod's claims, and its in-tree cloud volumes.
func (p *Pod) Volumes() (claims []string, inTree []corev1.Volume) { return p.record.Volumes() }

// Placement is a pod's node selector, required node affinity and tolerations.
// Equal constraints give equal values. The zero value has none.
type Placement struct{ constraints inventory.Placement }

// Spec returns a pod spec with just these constraints.
func (p Placement) Spec() corev1.PodSpec { return p.constraints.Spec() }
