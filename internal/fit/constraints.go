// Package fit tells whether, and how often, a pod fits a node. It does no I/O.
package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// Constraints are a pod's node selector, required node affinity and tolerations.
type Constraints struct {
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	// LabelKeys are the node labels that they look at.
	LabelKeys []string
	usesName  bool
}

// NewConstraints parses a placement once, for many nodes.
func NewConstraints(placement inventory.Placement) *Constraints {
	spec := placement.Spec()
	c := &Constraints{affinity: nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}), tolerations: spec.Tolerations}
	for key := range spec.NodeSelector {
		c.LabelKeys = append(c.LabelKeys, key)
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			c.usesName = c.usesName || len(term.MatchFields) > 0
			for _, expression := range term.MatchExpressions {
				c.LabelKeys = append(c.LabelKeys, expression.Key)
			}
		}
	}
	return c
}

// Allow is true if the pod may run on the node, given room.
func (c *Constraints) Allow(name string, shape *inventory.Shape) bool {
	for i := range shape.Taints {
		taint := &shape.Taints[i]
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !scheduling.TolerationsTolerateTaint(klog.Logger{}, c.tolerations, taint, true) {
			return false
		}
	}
	// An affinity that does not parse matches nothing, for the scheduler too.
	matches, _ := c.affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: shape.Labels}})
	return matches
}

// Covers is true if usable less used leaves enough of every resource that is not ignored.
func Covers(usable, used, requests inventory.Resources, ignored []corev1.ResourceName) bool {
	for name, amount := range requests.All() {
		if amount > usable.Get(name)-used.Get(name) && !slices.Contains(ignored, name) {
			return false
		}
	}
	return true
}

// Tolerating returns tolerations for exactly these taints.
func Tolerating(taints []corev1.Taint) []corev1.Toleration {
	var tolerations []corev1.Toleration
	for _, taint := range taints {
		tolerations = append(tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect})
	}
	return tolerations
}
