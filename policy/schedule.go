package policy

import (
	"errors"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.
	"unicode"

	"github.com/robfig/cron/v3"
)

const (
	// Clock changes move the wall clock by less than this.
	maxClockChange = 3 * time.Hour
	everyHour      = 1<<24 - 1
)

func (s Schedule) starts() (*cron.SpecSchedule, error) {
	if strings.Contains(s.Start, "TZ=") {
		return nil, errors.New("give the time zone in timeZone")
	}
	parsed, err := cron.ParseStandard(s.Start)
	if err != nil {
		return nil, err
	}
	starts, fixed := parsed.(*cron.SpecSchedule)
	switch {
	case !fixed:
		return nil, errors.New("@every has no fixed start")
	case min(starts.Minute, starts.Hour, starts.Dom, starts.Month, starts.Dow) == 0:
		return nil, errors.New("a field is empty") // Next would try every minute of five years.
	case starts.Next(time.Unix(0, 0).UTC()).IsZero():
		return nil, errors.New("that date never comes")
	}
	return starts, nil
}

// zone refuses what only a host's own zone files know (localtime, posix/..., right/...),
// so that a policy means the same on a laptop and in the image.
func (s Schedule) zone() (*time.Location, error) {
	if s.TimeZone == "Local" || s.TimeZone != "" && !unicode.IsUpper(rune(s.TimeZone[0])) {
		return nil, errors.New("not an IANA name")
	}
	return time.LoadLocation(s.TimeZone)
}

func (s Schedule) activeAt(now time.Time) bool {
	start := s.startAfter(now.Add(-s.Duration.Duration))
	return !start.IsZero() && !start.After(now)
}

// startAfter returns the first start after a time, or zero. It runs cron on the wall clock, because the library
// would skip a start that falls into the hour lost in spring, and repeat one in the hour gained in autumn.
func (s Schedule) startAfter(t time.Time) (next time.Time) {
	starts, err := s.starts()
	zone, zoneErr := s.zone()
	if err != nil || zoneErr != nil {
		return next // Validation refuses these.
	}
	consider := func(start time.Time) {
		if start.After(t) && (next.IsZero() || start.Before(next)) {
			next = start
		}
	}
	hourly := starts.Hour&everyHour == everyHour // Such a start is meant for the gained hour too.
	for wall := starts.Next(wallClock(t, zone).Add(-maxClockChange)); !wall.IsZero(); wall = starts.Next(wall) {
		if !next.IsZero() && wall.After(wallClock(next, zone).Add(maxClockChange)) {
			break
		}
		first, again := instants(wall, zone)
		if consider(first); hourly {
			consider(again)
		}
	}
	return next
}

// NextScheduleChange returns the first time after now at which a schedule of any group may open or close. It is zero if none will.
func (p *Policy) NextScheduleChange(now time.Time) (next time.Time) {
	schedules := slices.Clone(p.Defaults.Schedules)
	for i := range p.Groups {
		schedules = append(schedules, p.Groups[i].Schedules...)
	}
	for _, s := range schedules {
		for _, shift := range []time.Duration{0, s.Duration.Duration} {
			if start := s.startAfter(now.Add(-shift)); !start.IsZero() && (next.IsZero() || start.Add(shift).Before(next)) {
				next = start.Add(shift)
			}
		}
	}
	return next
}

// wallClock returns what a clock in zone shows at t, as a time in UTC.
func wallClock(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(offset(t, zone))
}

// instants returns when the clock first and last shows wall, or would have without the change that skips it.
func instants(wall time.Time, zone *time.Location) (first, last time.Time) {
	before := wall.Add(-offset(wall.Add(-24*time.Hour), zone))
	after := wall.Add(-offset(wall.Add(24*time.Hour), zone))
	switch {
	case !wallClock(after, zone).Equal(wall):
		return before, before
	case !wallClock(before, zone).Equal(wall):
		return after, after
	default:
		return before, after
	}
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
