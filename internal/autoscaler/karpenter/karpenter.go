// Package karpenter describes Karpenter.
package karpenter

import (
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/clusterautoscaler"
)

// NodePoolLabel is on every node that Karpenter manages.
const NodePoolLabel = "karpenter.sh/nodepool"

var unsupported = autoscaler.Traits{
	Name:           "Karpenter",
	Unsupported:    "Karpenter ignores holds",
	HoldAnnotation: clusterautoscaler.ScaleDownDisabledAnnotation,
	Taints: autoscaler.Taints{
		Startup: autoscaler.TaintPatterns{"karpenter.sh/unregistered"},
		Leaving: autoscaler.TaintPatterns{"karpenter.sh/disrupted"},
	},
}

// Unsupported is a Karpenter on which no buffer is kept. Its nodes are reported as Cluster Autoscaler would see them.
type Unsupported struct{ clusterautoscaler.Autoscaler }

// Traits says why no buffer is kept.
func (Unsupported) Traits() *autoscaler.Traits { return &unsupported }
