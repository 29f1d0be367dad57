// Package verdict has the words for how a group stands.
package verdict

// Verdict is a result, and what explains it. The zero value gives none.
type Verdict struct {
	Result  Result
	Message string
}

// Of returns a verdict.
func Of(result Result, message string) Verdict { return Verdict{result, message} }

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
	OrderingStopped Result = "OrderingStopped"
	AtCeiling       Result = "AtCeiling"
	Fragmented      Result = "Fragmented"
	OutOfReach      Result = "OutOfReach"
	Paused          Result = "Paused"
)

// Results lists every Result.
var Results = []Result{
	NoTarget, NothingNeeded, Holding, Short, WaitingForPods, WaitingForNodes,
	Ordering, BackingOff, OrderingStopped, AtCeiling, Fragmented, OutOfReach, Paused,
}
