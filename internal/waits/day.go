package waits

import (
	"slices"
	"time"
)

// Hour is one group's figures for an hour of the clock. Its JSON is a stored format: add fields, never change them.
type Hour struct {
	Start   time.Time `json:"start"`
	Started int       `json:"started,omitempty"`
	Waited  int       `json:"waited,omitempty"`
	// WaitSeconds is the sum of the waits.
	WaitSeconds        int64 `json:"waitSeconds,omitempty"`
	LongestWaitSeconds int64 `json:"longestWaitSeconds,omitempty"`
	ExtraNodeSeconds   int64 `json:"extraNodeSeconds,omitempty"`
}

// NewHour returns the figures of some starts, and of extra nodes over some time, in the hour of now.
func NewHour(now time.Time, starts Starts, extraNodeTime time.Duration) Hour {
	hour := Hour{Start: now.UTC().Truncate(time.Hour), Started: starts.Pods, Waited: len(starts.Waits), ExtraNodeSeconds: int64(extraNodeTime.Seconds())}
	for _, wait := range starts.Waits {
		seconds := int64(wait.Seconds())
		hour.WaitSeconds, hour.LongestWaitSeconds = hour.WaitSeconds+seconds, max(hour.LongestWaitSeconds, seconds)
	}
	return hour
}

func (h Hour) plus(other Hour) Hour {
	h.Started += other.Started
	h.Waited += other.Waited
	h.WaitSeconds += other.WaitSeconds
	h.LongestWaitSeconds = max(h.LongestWaitSeconds, other.LongestWaitSeconds)
	h.ExtraNodeSeconds += other.ExtraNodeSeconds
	return h
}

// Day is one group's last hours, in order. Those in which nothing happened are left out.
type Day []Hour

// DayStart returns the start of the oldest hour that reaches into the last 24.
func DayStart(now time.Time) time.Time { return now.UTC().Add(-24 * time.Hour).Truncate(time.Hour) }

// Plus returns the day that ends now, with these figures added.
func (d Day) Plus(now time.Time, more ...Hour) (next Day) {
	all := slices.Concat(d, more)
	slices.SortFunc(all, func(a, b Hour) int { return a.Start.Compare(b.Start) })
	for _, hour := range all {
		switch last := len(next) - 1; {
		case hour.Start.Before(DayStart(now)), hour == Hour{Start: hour.Start}:
		case last >= 0 && next[last].Start.Equal(hour.Start):
			next[last] = next[last].plus(hour)
		default:
			next = append(next, hour)
		}
	}
	return next
}

// Total sums the hours. It has no start.
func (d Day) Total() (total Hour) {
	for _, hour := range d {
		total = total.plus(hour)
	}
	return total
}
