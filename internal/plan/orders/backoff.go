package orders

import "time"

// Backoff is the pause after orders that failed.
type Backoff struct {
	Until    time.Time `json:"until"`
	Failures int       `json:"failures"`
	Cause    Outcome   `json:"cause"`
}

const (
	leastBackoff, usualBackoff, mostBackoff = time.Minute, 5 * time.Minute, time.Hour
	// Failures are forgotten this long after a back-off has ended, unless an order is open. A success does not erase them.
	backoffMemory = 2 * time.Hour
)

var failures = map[Outcome]string{
	TimedOut:   "no node came in time: is the group at its maximum size, or a zone or label in the policy mistyped?",
	WrongGroup: "the node came up in another group or zone: check that the group's labels pick one pool",
	NodeBroke:  "the node broke, or has a taint that blocks it: see kubectl describe node",
	NodeLost:   "the node went away: look for its removal in the autoscaler's log",
	NotKept:    "the node was released although neither demand nor the targets had fallen: compare nodeTemplate with the nodes that come",
}

// after returns the back-off after one more failure.
func (b Backoff) after(cause Outcome, startupTimeout time.Duration, now time.Time) Backoff {
	first := min(max(startupTimeout, leastBackoff), usualBackoff)
	doublings := min(max(b.Failures, 0), 6)
	return Backoff{Until: now.Add(min(first<<doublings, mostBackoff)), Failures: b.Failures + 1, Cause: cause}
}
