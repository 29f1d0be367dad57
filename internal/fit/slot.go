package fit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// Slot is room for Count pods of one shape.
type Slot struct {
	Pod            *inventory.Pod
	Count          int64
	drives         map[Driver]int64
	antiAffinities []antiAffinity
}

type antiAffinity struct {
	selector   labels.Selector
	namespaces []string // Empty means all.
}

// NewSlot takes a template as Trim returns it. Storage may be nil.
func NewSlot(namespace string, template *corev1.PodTemplateSpec, storage *Storage) Slot {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: template.Labels}, Spec: template.Spec}
	slot := Slot{Pod: inventory.NewPod(pod), drives: storage.drivesOfTemplate(namespace, &template.Spec)}
	if affinity := template.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
			if err != nil || term.TopologyKey != corev1.LabelHostname {
				continue
			}
			rule := antiAffinity{selector: selector}
			// We do not read namespaces, so a selector for them counts as all: never too many slots.
			if term.NamespaceSelector == nil {
				if rule.namespaces = term.Namespaces; len(rule.namespaces) == 0 {
					rule.namespaces = []string{namespace}
				}
			}
			slot.antiAffinities = append(slot.antiAffinities, rule)
		}
	}
	return slot
}

func (s *Slot) excludesAny() bool {
	return len(s.antiAffinities) > 0 || len(s.Pod.HostPorts()) > 0
}

// excludes is true if the slot's pod cannot join other on a node.
func (s *Slot) excludes(other *inventory.Pod) bool {
	for _, rule := range s.antiAffinities {
		if (rule.namespaces == nil || slices.Contains(rule.namespaces, other.Namespace())) && rule.selector.Matches(other.Labels()) {
			return true
		}
	}
	return portsClash(s.Pod.HostPorts(), other.HostPorts())
}

func portsClash(ours, theirs []corev1.ContainerPort) bool {
	const everyAddress = "0.0.0.0"
	for _, a := range ours {
		for _, b := range theirs {
			addressA, addressB := cmp.Or(a.HostIP, everyAddress), cmp.Or(b.HostIP, everyAddress)
			if a.HostPort == b.HostPort && cmp.Or(a.Protocol, corev1.ProtocolTCP) == cmp.Or(b.Protocol, corev1.ProtocolTCP) &&
				(addressA == addressB || addressA == everyAddress || addressB == everyAddress) {
				return true
			}
		}
	}
	return false
}
