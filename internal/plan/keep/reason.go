package keep

import (
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// Reason is the one explanation an operator sees for a node.
type Reason string

// The reasons of a node. The first two are also the values of our marker.
const (
	NeededForBuffer Reason = "NeededForBuffer"
	AwaitingGPU     Reason = "AwaitingGPU"
	Busy            Reason = "Busy"
	HeldByOthers    Reason = "HeldByOthers"
	Surplus         Reason = "Surplus"
	OverCeiling     Reason = "OverCeiling"
	OptedOut        Reason = "LetGoByOthers"
	Leaving         Reason = "Leaving"
	Broken          Reason = "Broken"
	Unsupported     Reason = "Karpenter"
	NoTarget        Reason = "NoTarget"
	NoGroup         Reason = "NoGroup"
	Excluded        Reason = "Excluded"
)

// Holds is true if a node with this reason carries our hold.
func (r Reason) Holds() bool { return r == NeededForBuffer || r == AwaitingGPU }

// reasonFor returns the first reason that applies to a node.
func (c *selection) reasonFor(i int, hasTarget bool) Reason {
	switch n := c.Nodes[i]; {
	case n.State == inventory.Leaving:
		return Leaving
	case n.State == inventory.Broken:
		return Broken
	case n.Hold == autoscaler.HeldByOthers:
		return HeldByOthers
	case n.Autoscaler.Traits().Unsupported != "":
		return Unsupported
	case !hasTarget:
		return NoTarget
	case n.IsBusy() && n.IsOurs() && c.needs(i):
		// Else a node that hovers at the threshold would flap.
		return NeededForBuffer
	case n.IsBusy():
		return Busy
	case n.Hold == autoscaler.OptedOut:
		return OptedOut
	case n.Awaited:
		return AwaitingGPU
	case c.Kept[i]:
		return NeededForBuffer
	case c.overCeiling[i]:
		return OverCeiling
	}
	return Surplus
}
