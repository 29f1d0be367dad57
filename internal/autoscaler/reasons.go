package autoscaler

// Reasons is a set of causes for which an autoscaler keeps a node with no hold of ours.
type Reasons uint8

// The reasons. All but Busy come from a pod that the autoscaler will not move.
const (
	// Busy nodes are above the utilization threshold.
	Busy Reasons = 1 << iota
	// NotSafeToEvict pods have an annotation that forbids moving them.
	NotSafeToEvict
	// NoController pods would not be made anew.
	NoController
	// LocalStorage would be lost with the node.
	LocalStorage
	// SystemPod is a young pod of kube-system that has no disruption budget.
	SystemPod
	// DisruptionBudget allows no eviction of a pod.
	DisruptionBudget
	// DoNotDisrupt pods forbid it to Karpenter.
	DoNotDisrupt
)

// Pins are the reasons that come from pods.
const Pins = ^Busy

// Has is true if the set has any of these.
func (r Reasons) Has(these Reasons) bool { return r&these != 0 }

// Rule is one named reason, and the test for it.
type Rule[Subject any] struct {
	Reason  Reasons
	Applies func(Subject) bool
}

// Apply returns the reasons of all rules that apply.
func Apply[Subject any](rules []Rule[Subject], subject Subject) (reasons Reasons) {
	for _, rule := range rules {
		if rule.Applies(subject) {
			reasons |= rule.Reason
		}
	}
	return reasons
}
