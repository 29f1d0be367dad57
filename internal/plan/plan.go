package plan

import (
	"math/big"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// Plan is what a pass does, and why.
type Plan struct {
	Time   time.Time
	Paused bool
	Groups []Group
	// Nodes are all nodes, by group and name.
	Nodes    []Node
	Buffers  []BufferOutcome
	Warnings []Warning

	// Next must be stored before any placeholder is created or, unless paused, deleted.
	Next               State
	CreatePlaceholders []*corev1.Pod
	DeletePlaceholders []string
	OrderEvents        []OrderEvent
	// NeedsFreshView is true if acting on a stale snapshot could lose room or buy a node.
	NeedsFreshView bool
}

// Group is the decision for one node group.
type Group struct {
	Name    string
	Result  Result
	Message string
	// Short is true if a target is not met.
	Short bool

	Nodes map[inventory.State]int
	Kept  int
	// Hold names the nodes that carry our hold after the pass, sorted.
	Hold []string
	// AddNodes is how many nodes refill wants on order, and Placeholders how many it asks for now.
	AddNodes, Placeholders int

	Amounts []Amount
	Slots   []SlotCount
	// LargestPod is the most that one pod can get now.
	LargestPod inventory.Resources
	// ExtraNodes counts, by instance type, the nodes that are kept only for the buffer.
	ExtraNodes       map[string]int
	PricePerNodeHour *float64
}

// Extra is the number of nodes that the buffer costs.
func (g *Group) Extra() (nodes int) {
	for _, count := range g.ExtraNodes {
		nodes += count
	}
	return nodes
}

// Amount is one resource of a group, in millicores or whole units.
// Buffer, Stranded and Removable add up to FreeNow.
type Amount struct {
	Resource corev1.ResourceName
	// FreeAfter is what is free once the autoscaler has removed the nodes that are not kept.
	FreeNow, FreeAfter          *big.Int
	Target, Shortfall           *big.Int
	Buffer, Stranded, Removable *big.Int
}

// SlotCount is how many pods of a slot are wanted, and how many fit on the kept nodes.
type SlotCount struct {
	Name      string `json:"name"`
	Wanted    int64  `json:"wanted"`
	Available int64  `json:"available"`
}

// Result is the one word for how a group stands.
type Result string

// The results of a group.
const (
	NoTarget        Result = "NoTarget"
	NothingNeeded   Result = "NothingNeeded"
	Holding         Result = "Holding"
	Short           Result = "Short"
	WaitingForPods  Result = "WaitingForPods"
	WaitingForNodes Result = "WaitingForNodes"
	Ordering        Result = "Ordering"
	BackingOff      Result = "BackingOff"
	AtCeiling       Result = "AtCeiling"
	Fragmented      Result = "Fragmented"
	OutOfReach      Result = "OutOfReach"
	Paused          Result = "Paused"
)

// Results lists every Result.
var Results = []Result{
	NoTarget, NothingNeeded, Holding, Short, WaitingForPods, WaitingForNodes,
	Ordering, BackingOff, AtCeiling, Fragmented, OutOfReach, Paused,
}

// Node is the decision for one node.
type Node struct {
	*inventory.Node
	// Member is nil for a node that is in no group.
	Member *inventory.Member
	Group  string
	Reason Reason
	Kept   bool
	// Held is true if the node carries our hold after the pass.
	Held   bool
	Action Action
}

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
	LetGoByOthers   Reason = "LetGoByOthers"
	Leaving         Reason = "Leaving"
	Broken          Reason = "Broken"
	Karpenter       Reason = "Karpenter"
	Unmanaged       Reason = "NoTarget"
	NoGroup         Reason = "NoGroup"
	Excluded        Reason = "Excluded"
)

// Action is the write that a node gets. It is empty for none.
type Action string

// The writes to a node.
const (
	Hold    Action = "Hold"
	Release Action = "Release"
	// Unmark drops our marker from a node whose hold is gone or is someone else's.
	Unmark Action = "Unmark"
)

// Warning is something for the operator to mend.
type Warning struct {
	Reason  WarningReason `json:"reason"`
	Subject string        `json:"subject,omitempty"`
	Message string        `json:"message"`
}

// WarningReason, with the subject, tells one warning from another.
type WarningReason string

// The kinds of warning.
const (
	UngroupedNodes      WarningReason = "UngroupedNodes"
	EmptyGroup          WarningReason = "EmptyGroup"
	KarpenterPool       WarningReason = "KarpenterPool"
	MissingGPULabel     WarningReason = "MissingGPULabel"
	MissingZone         WarningReason = "MissingZone"
	UnknownResources    WarningReason = "UnknownResources"
	UnreadableReference WarningReason = "UnreadableReference"
	UnboundedSlot       WarningReason = "UnboundedSlot"
	ExpendableOrders    WarningReason = "ExpendablePlaceholders"
	PartialView         WarningReason = "PartialView"
)
