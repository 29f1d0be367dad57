package plan

import (
	"github.com/bufferkeeper/buffer-keeper/internal/plan/account"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/warning"
	"github.com/bufferkeeper/buffer-keeper/internal/words"
)

// Names that have moved to the stages.
type (
	Kind          = targets.Kind
	Ref           = targets.Ref
	Workload      = targets.Workload
	Lookup        = targets.Lookup
	Buffer        = targets.Buffer
	BufferStatus  = targets.BufferStatus
	BufferReason  = targets.BufferReason
	BufferOutcome = targets.Assignment
	Result        = verdict.Result
	Reason        = keep.Reason
	Warning       = warning.Warning
	WarningReason = warning.Reason
	OrderOutcome  = orders.Outcome
	OrderEvent    = orders.Event
	Order         = orders.Order
	Backoff       = orders.Backoff
	Churn         = orders.Churn
	Amount        = account.Amount
	SlotCount     = account.SlotCount
)

// Names that have moved to the stages.
const (
	PodTemplate          = targets.PodTemplate
	Deployment           = targets.Deployment
	StatefulSet          = targets.StatefulSet
	ReplicaSet           = targets.ReplicaSet
	Job                  = targets.Job
	Strategy             = targets.Strategy
	RoomIsFree           = targets.RoomIsFree
	InvalidSpec          = targets.InvalidSpec
	ReferenceUnreadable  = targets.ReferenceUnreadable
	NoFittingGroup       = targets.NoFittingGroup
	NoTarget             = verdict.NoTarget
	NothingNeeded        = verdict.NothingNeeded
	Holding              = verdict.Holding
	Short                = verdict.Short
	WaitingForPods       = verdict.WaitingForPods
	WaitingForNodes      = verdict.WaitingForNodes
	Ordering             = verdict.Ordering
	BackingOff           = verdict.BackingOff
	AtCeiling            = verdict.AtCeiling
	Fragmented           = verdict.Fragmented
	OutOfReach           = verdict.OutOfReach
	Paused               = verdict.Paused
	NeededForBuffer      = keep.NeededForBuffer
	AwaitingGPU          = keep.AwaitingGPU
	Busy                 = keep.Busy
	HeldByOthers         = keep.HeldByOthers
	Surplus              = keep.Surplus
	OverCeiling          = keep.OverCeiling
	Leaving              = keep.Leaving
	Broken               = keep.Broken
	NoGroup              = keep.NoGroup
	Excluded             = keep.Excluded
	LetGoByOthers        = keep.OptedOut
	Karpenter            = keep.Unsupported
	Unmanaged            = keep.NoTarget
	UngroupedNodes       = warning.UngroupedNodes
	EmptyGroup           = warning.EmptyGroup
	KarpenterPool        = warning.KarpenterPool
	MissingGPULabel      = warning.MissingGPULabel
	MissingZone          = warning.MissingZone
	UnknownResources     = warning.UnknownResources
	UnreadableReference  = warning.UnreadableReference
	UnboundedSlot        = warning.UnboundedSlot
	ExpendableOrders     = warning.ExpendableOrders
	PartialView          = warning.PartialView
	Placed               = orders.Placed
	Succeeded            = orders.Succeeded
	NotNeeded            = orders.NotNeeded
	TimedOut             = orders.TimedOut
	WrongGroup           = orders.WrongGroup
	NodeBroke            = orders.NodeBroke
	NodeLost             = orders.NodeLost
	GroupAnnotation      = orders.GroupAnnotation
	OrderedForAnnotation = orders.OrderedForAnnotation
)

// Names that have moved to the stages.
var (
	References    = targets.References
	Results       = verdict.Results
	OrderOutcomes = orders.Outcomes
	Format        = words.Format
	InBaseUnits   = words.InBaseUnits
)
