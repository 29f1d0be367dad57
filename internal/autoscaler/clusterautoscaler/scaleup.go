package clusterautoscaler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
)

// Steer keeps the placeholder off the existing nodes, by name. It requests nothing, so it shares
// nodes that the autoscaler adds anyway, and does not wait for GPUs.
func (Autoscaler) Steer(placeholder *corev1.Pod, request autoscaler.Request) {
	metav1.SetMetaDataAnnotation(&placeholder.ObjectMeta, SafeToEvictAnnotation, "true")
	var hostnames, unlabelled []string
	for _, node := range request.Existing {
		if hostname, found := node.Labels[corev1.LabelHostname]; found {
			hostnames = append(hostnames, hostname)
		} else {
			unlabelled = append(unlabelled, node.Name)
		}
	}
	if slices.Sort(hostnames); hostnames != nil {
		term := autoscaler.RequiredTerm(placeholder)
		term.MatchExpressions = append(term.MatchExpressions, notIn(corev1.LabelHostname, slices.Compact(hostnames)...))
	}
	slices.Sort(unlabelled)
	for _, name := range unlabelled { // A field takes one value only.
		term := autoscaler.RequiredTerm(placeholder)
		term.MatchFields = append(term.MatchFields, notIn(metav1.ObjectNameField, name))
	}
}

func notIn(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: values}
}
