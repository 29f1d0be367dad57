package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/bufferkeeper/buffer-keeper/internal/waits"
	"github.com/bufferkeeper/buffer-keeper/internal/words"
)

// Holds outlast a keeper that is down, so its extra nodes count through a silence of up to this, or of two intervals.
const longestSilence = time.Hour

// Waits is what the buffer has done for pods in the last day, and what it has cost. Its JSON is public: add fields, never change them.
type Waits struct {
	Waiting waits.Waiting `json:"waiting"`
	// Since is when the figures of the groups begin.
	Since time.Time `json:"since"`
	// CountsStarts is false after a single pass, which sees no pod start.
	CountsStarts bool         `json:"countsStarts"`
	Groups       []GroupWaits `json:"groups"`
}

// GroupWaits is one group's last day.
type GroupWaits struct {
	Name    string `json:"name"`
	Started int    `json:"started"`
	Waited  int    `json:"waited"`
	// The mean is that of the pods that waited.
	MeanWaitSeconds    int64   `json:"meanWaitSeconds"`
	LongestWaitSeconds int64   `json:"longestWaitSeconds"`
	ExtraNodeHours     float64 `json:"extraNodeHours"`
	// Hours are what the rest is summed from, and what the next process goes on with.
	Hours waits.Day `json:"hours,omitempty"`
}

// nextWaits returns the figures of a new status: those of this process's last one, those that it has inherited, and the pass's.
func nextWaits(last, inherited, now Status, tally *waits.Tally) *Waits {
	next := &Waits{Since: now.Time, CountsStarts: now.Interval.Duration > 0, Groups: []GroupWaits{}}
	days := map[string]waits.Day{}
	add := func(group string, hours ...waits.Hour) { days[group] = days[group].Plus(now.Time, hours...) }
	for _, earlier := range []*Waits{inherited.Waits, last.Waits} {
		if earlier == nil {
			continue
		}
		if next.Waiting = earlier.Waiting; earlier.Since.Before(next.Since) {
			next.Since = earlier.Since
		}
		for _, g := range earlier.Groups {
			add(g.Name, g.Hours...)
		}
	}
	if start := waits.DayStart(now.Time); next.Since.Before(start) {
		next.Since = start
	}

	if last.Result == "" {
		last = inherited
	}
	if silence := now.Time.Sub(last.Time); last.Plan != nil && silence > 0 && silence <= max(longestSilence, 2*now.Interval.Duration) {
		for _, g := range last.Plan.Groups {
			add(g.Name, waits.NewHour(now.Time, waits.Starts{}, time.Duration(g.ExtraNodes)*silence))
		}
	}
	if tally != nil {
		next.Waiting = tally.Waiting
		for group, starts := range tally.Groups {
			add(group, waits.NewHour(now.Time, starts, 0))
		}
	}

	maps.DeleteFunc(days, func(_ string, day waits.Day) bool { return len(day) == 0 })
	for _, g := range cmp.Or(now.Plan, &Document{}).Groups {
		add(g.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(days)) {
		next.Groups = append(next.Groups, newGroupWaits(name, days[name]))
	}
	return next
}

func newGroupWaits(name string, day waits.Day) GroupWaits {
	total := day.Total()
	return GroupWaits{
		Name: name, Started: total.Started, Waited: total.Waited, Hours: day,
		MeanWaitSeconds: total.WaitSeconds / int64(max(total.Waited, 1)), LongestWaitSeconds: total.LongestWaitSeconds,
		ExtraNodeHours: math.Round(float64(total.ExtraNodeSeconds)/3600*1000) / 1000,
	}
}

// withoutTimes leaves out what changes as time passes.
func (w Waits) withoutTimes() *Waits {
	w.Since, w.Groups = time.Time{}, slices.Clone(w.Groups)
	for i := range w.Groups {
		w.Groups[i].ExtraNodeHours, w.Groups[i].Hours = 0, nil
	}
	return &w
}

// print writes the pods that waited at the time of the status, and the table of the day before it.
func (w *Waits) print(out io.Writer, at time.Time) error {
	waiting := "no pods"
	if w.Waiting.Pods > 0 {
		waiting = fmt.Sprintf("%s, the oldest for %s (%s)", words.Plural(w.Waiting.Pods, "pod"), duration.HumanDuration(max(at.Sub(w.Waiting.Since), 0)), Printable(w.Waiting.Oldest))
	}
	fmt.Fprintln(out, "Waiting for room:", waiting)
	if len(w.Groups) == 0 {
		return nil
	}
	note := ""
	if !w.CountsStarts {
		note = " (single passes see no pod start)"
	}
	fmt.Fprintf(out, "\nIn the last %s%s:\n", duration.HumanDuration(at.Sub(w.Since)), note)

	seconds := func(s int64) string { return (time.Duration(s) * time.Second).String() }
	day := table{header: "GROUP,PODS STARTED,WAITED,MEAN WAIT,LONGEST WAIT,EXTRA NODE-HOURS"}
	for _, g := range w.Groups {
		var started, waited, mean, longest string
		if w.CountsStarts || g.Started > 0 {
			started, waited = count(g.Started), "0"
		}
		if g.Waited > 0 {
			waited = fmt.Sprintf("%d (%.1f%%)", g.Waited, 100*float64(g.Waited)/float64(g.Started))
			mean, longest = seconds(g.MeanWaitSeconds), seconds(g.LongestWaitSeconds)
		}
		day.add(g.Name, started, waited, mean, longest, fmt.Sprintf("%.1f", g.ExtraNodeHours))
	}
	return printTables(out, day)
}
