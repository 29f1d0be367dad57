// Package wallclock turns what a clock on the wall shows into instants, across clock changes.
package wallclock

import (
	"errors"
	"strings"
	"time"
)

// Parse reads a date, or a date and a time of day. Without an offset from UTC, it is on the clock of that zone.
func Parse(text string, zone *time.Location) (time.Time, error) {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if wall, err := time.Parse(layout, text); err == nil {
			first, _ := Instants(wall, zone)
			return first, nil
		}
		if instant, err := time.Parse(layout+"Z07:00", text); err == nil {
			return instant, nil
		}
	}
	return time.Time{}, errors.New("write a date and time such as 2027-01-04T08:00, or 2027-01-04T08:00+01:00")
}

// Shows returns what a clock in zone shows at t, as a time in UTC.
func Shows(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(offset(t, zone))
}

// Instants returns when the clock first and last shows wall, or would have without the change that skips it.
func Instants(wall time.Time, zone *time.Location) (first, last time.Time) {
	before := wall.Add(-offset(wall.Add(-24*time.Hour), zone))
	after := wall.Add(-offset(wall.Add(24*time.Hour), zone))
	switch {
	case !Shows(after, zone).Equal(wall):
		return before, before
	case !Shows(before, zone).Equal(wall):
		return after, after
	default:
		return before, after
	}
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
