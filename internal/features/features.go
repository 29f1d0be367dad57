// Package features declares the feature gates, for the daemon and the descheduler alike.
package features

import (
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/component-base/featuregate"
)

// The gates. Each needs rights that the base install does not grant.
const (
	CapacityBuffers featuregate.Feature = "CapacityBuffers"
	VolumeLimits    featuregate.Feature = "VolumeLimits"
	Karpenter       featuregate.Feature = "Karpenter"
)

// AddTo makes the gates known, and off.
func AddTo(gates featuregate.MutableFeatureGate) {
	utilruntime.Must(gates.Add(map[featuregate.Feature]featuregate.FeatureSpec{
		CapacityBuffers: {PreRelease: featuregate.Alpha},
		Karpenter:       {PreRelease: featuregate.Alpha},
		VolumeLimits:    {PreRelease: featuregate.Alpha},
	}))
}
