package plan

import "time"

const (
	leastBackoff, usualBackoff, mostBackoff = time.Minute, 5 * time.Minute, time.Hour
	// Failures are forgotten this long after a back-off has ended, unless an order is open.
	backoffMemory = 2 * time.Hour
)

var failures = map[OrderOutcome]string{
	TimedOut:   "no node came in time: is the group at its maximum size, or a zone or label in the policy mistyped?",
	WrongGroup: "the node came up in another group or zone",
	NodeBroke:  "the node did not come into service",
	NodeLost:   "the node went away before it was ready",
}

func (b Backoff) after(cause OrderOutcome, startupTimeout time.Duration, now time.Time) Backoff {
	first := min(max(startupTimeout, leastBackoff), usualBackoff)
	doublings := min(max(b.Failures, 0), 6)
	return Backoff{Until: now.Add(min(first<<doublings, mostBackoff)), Failures: b.Failures + 1, Cause: cause}
}
