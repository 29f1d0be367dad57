// Package features declares the feature gates, for the daemon and the descheduler alike.
package features

import (
	"slices"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/component-base/featuregate"
)

// The gates. Each needs rights that the base install does not grant.
const (
	CapacityBuffers featuregate.Feature = "CapacityBuffers"
	VolumeLimits    featuregate.Feature = "VolumeLimits"
	Karpenter       featuregate.Feature = "Karpenter"
)

var all = []featuregate.Feature{CapacityBuffers, Karpenter, VolumeLimits}

// AddTo makes the gates known, and off.
func AddTo(gates featuregate.MutableFeatureGate) {
	for _, gate := range all {
		utilruntime.Must(gates.Add(map[featuregate.Feature]featuregate.FeatureSpec{gate: {PreRelease: featuregate.Alpha}}))
	}
}

// On lists the gates that are turned on.
func On(gates featuregate.FeatureGate) []featuregate.Feature {
	return slices.DeleteFunc(slices.Clone(all), func(gate featuregate.Feature) bool { return !gates.Enabled(gate) })
}
