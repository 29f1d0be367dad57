package autoscaler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// SoftTaints is a set of our own taints. All have the effect PreferNoSchedule, so none keeps a pod off a node.
type SoftTaints uint8

// Our taints.
const (
	// FillLast makes the scheduler prefer other nodes to a held one.
	FillLast SoftTaints = 1 << iota
	// Empty is a second such taint, so that an empty node comes last of all.
	Empty
	// AwaitingDevices makes the autoscaler take a node for one that is still on its way.
	AwaitingDevices
)

// OfHold are those that come and go with a hold.
const OfHold = FillLast | Empty

// The prefixes are Cluster Autoscaler's, which leaves such taints out of its model of a new node.
var softTaintKeys = []struct {
	taint SoftTaints
	key   string
}{
	{FillLast, "status-taint.cluster-autoscaler.kubernetes.io/buffer-keeper-fill-last"},
	{Empty, "status-taint.cluster-autoscaler.kubernetes.io/buffer-keeper-empty"},
	{AwaitingDevices, "startup-taint.cluster-autoscaler.kubernetes.io/buffer-keeper-awaiting-devices"},
}

// SoftTaintsIn returns which of ours are among a node's taints.
func SoftTaintsIn(taints ...corev1.Taint) (ours SoftTaints) {
	for _, taint := range taints {
		for _, known := range softTaintKeys {
			if taint.Key == known.key && taint.Effect == corev1.TaintEffectPreferNoSchedule {
				ours |= known.taint
			}
		}
	}
	return ours
}

// Has is true if the set has any of these.
func (s SoftTaints) Has(these SoftTaints) bool { return s&these != 0 }

// On returns a node's taints with just these of ours. It keeps all others, in their order.
func (s SoftTaints) On(taints []corev1.Taint) []corev1.Taint {
	next := slices.DeleteFunc(slices.Clone(taints), func(taint corev1.Taint) bool { return SoftTaintsIn(taint)&^s != 0 })
	missing := s &^ SoftTaintsIn(taints...)
	for _, known := range softTaintKeys {
		if missing.Has(known.taint) {
			next = append(next, corev1.Taint{Key: known.key, Effect: corev1.TaintEffectPreferNoSchedule})
		}
	}
	return next
}
