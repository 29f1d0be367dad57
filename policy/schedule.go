package policy

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"
)

// Clock changes move the wall clock by less than this.
const maxClockChange = 3 * time.Hour

func (s Schedule) starts() (cron.Schedule, error) {
	switch {
	case strings.Contains(s.Start, "TZ="):
		return nil, errors.New("give the time zone in timeZone")
	case strings.HasPrefix(s.Start, "@every"):
		return nil, errors.New("@every has no fixed start")
	}
	starts, err := cron.ParseStandard(s.Start)
	if err == nil && starts.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("that date never comes")
	}
	return starts, err
}

// activeAt runs cron on the wall clock, because the library would skip a start that
// falls into the hour lost in spring, and repeat one in the hour gained in autumn.
func (s Schedule) activeAt(now time.Time) bool {
	starts, err := s.starts()
	zone, zoneErr := time.LoadLocation(s.TimeZone)
	if err != nil || zoneErr != nil {
		return false // Validation refuses these.
	}
	earliest := now.Add(-s.Duration.Duration)
	last := wallClock(now, zone).Add(maxClockChange)
	wall := starts.Next(wallClock(earliest, zone).Add(-maxClockChange))
	for ; !wall.IsZero() && !wall.After(last); wall = starts.Next(wall) {
		if opened := instant(wall, zone); opened.After(earliest) && !opened.After(now) {
			return true
		}
	}
	return false
}

// wallClock returns what a clock in zone shows at t, as a time in UTC.
func wallClock(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(offset(t, zone))
}

// instant returns when the clock first shows wall, or would have without the change that skips it.
func instant(wall time.Time, zone *time.Location) time.Time {
	before := wall.Add(-offset(wall.Add(-24*time.Hour), zone))
	after := wall.Add(-offset(wall.Add(24*time.Hour), zone))
	if !wallClock(before, zone).Equal(wall) && wallClock(after, zone).Equal(wall) {
		return after
	}
	return before
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
