package orders

// Outcome is a step in the life of an order.
type Outcome string

// An order is placed, and then ends in one of the other ways.
const (
	Placed     Outcome = "Placed"
	Succeeded  Outcome = "Succeeded"
	NotNeeded  Outcome = "NotNeeded"
	TimedOut   Outcome = "TimedOut"
	WrongGroup Outcome = "WrongGroup"
	NodeBroke  Outcome = "NodeBroke"
	NodeLost   Outcome = "NodeLost"
)

// Outcomes lists every Outcome.
var Outcomes = []Outcome{Placed, Succeeded, NotNeeded, TimedOut, WrongGroup, NodeBroke, NodeLost}

// Event is a step that this pass takes.
type Event struct {
	Group   string
	Outcome Outcome
}
