package inventory

import (
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/clusterautoscaler"
)

// Names that have moved to package autoscaler.
const (
	ScaleDownDisabledAnnotation = clusterautoscaler.ScaleDownDisabledAnnotation
	SafeToEvictAnnotation       = clusterautoscaler.SafeToEvictAnnotation
	HeldAnnotation              = autoscaler.HeldAnnotation

	NotHeld      = autoscaler.NotHeld
	HeldByUs     = autoscaler.HeldByUs
	HoldErased   = autoscaler.HoldErased
	HeldByOthers = autoscaler.HeldByOthers
	LetGo        = autoscaler.OptedOut
)
