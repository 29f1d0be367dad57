package report

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/internal/waits"
)

// passWithStarts has two extra nodes.
func passWithStarts(pods int, waited ...time.Duration) *Pass {
	pass := passWith(verdict.Holding)
	pass.Plan.Groups[0].ExtraNodes = map[string]int{"large": 2}
	pass.Waits = &waits.Tally{Groups: map[string]waits.Starts{"web": {Pods: pods, Waits: waited}}}
	return pass
}

func (s *scene) wantPrinted(want string) {
	s.t.Helper()
	var out strings.Builder
	if err := s.stored().Print(&out, s.clock, false); err != nil || !strings.Contains(out.String(), want) {
		s.t.Fatalf("no %s\nin\n%s%v", want, &out, err)
	}
}

func TestTheLastDaySurvivesARestartAndAFailedRead(t *testing.T) {
	s := newScene(t, false)
	s.report(passWithStarts(6, time.Minute), "get, create")
	s.clock = s.clock.Add(30 * time.Second)
	s.report(passWithStarts(0), "") // Node-hours alone are no change.
	s.clock = s.clock.Add(30*time.Minute - 30*time.Second)
	s.restart(false)
	s.report(&Pass{ReadErr: errors.New("no pods")}, "get, update, ReadFailed on ConfigMap")

	s.clock = s.clock.Add(time.Hour)
	pass := passWithStarts(2, 3*time.Minute)
	pass.Waits.Waiting = waits.Waiting{Pods: 3, Oldest: "shop/web-1", Since: s.clock.Add(-45 * time.Second)}
	s.report(pass, "update")
	s.wantPrinted(`
Waiting for room: 3 pods, the oldest for 45s (shop/web-1)

In the last 90m:
GROUP   PODS STARTED   WAITED      MEAN WAIT   LONGEST WAIT   EXTRA NODE-HOURS
web     8              2 (25.0%)   2m0s        3m0s           3.0
`)

	s.clock = s.clock.Add(26 * time.Hour)
	s.restart(false)
	s.report(passWithStarts(1), "get, update")
	s.wantPrinted("In the last 24h:\nGROUP   PODS STARTED   WAITED   MEAN WAIT   LONGEST WAIT   EXTRA NODE-HOURS\nweb     1              0        -           -              0.0\n")
}

func TestFiguresThatAreReadLateCountOnce(t *testing.T) {
	s := newScene(t, false)
	s.report(passWithStarts(5), "get, create")
	s.restart(false)
	s.failOnce = map[string]error{"get": errors.New("etcd is away"), "create": errors.New("etcd is away")}
	s.report(passWithStarts(1), "get, create")
	for range 2 {
		if err := s.reporter.store.load(t.Context()); err != nil {
			t.Fatal(err)
		}
		s.report(passWithStarts(1), "update")
	}
	if got := s.stored().Waits.Groups[0].Started; got != 8 {
		t.Errorf("%d pods have started", got)
	}
}

func TestSinglePassesCountNodeHoursAndNoStarts(t *testing.T) {
	s := newScene(t, false)
	for _, requests := range []string{"get, create", "get, update"} {
		s.clock = s.clock.Add(15 * time.Minute)
		s.reporter = newReporter(&s.script, "ours", 0, false, NewMetrics())
		s.report(passWithStarts(0), requests)
	}
	s.wantPrinted("(single passes see no pod start):\nGROUP   PODS STARTED   WAITED   MEAN WAIT   LONGEST WAIT   EXTRA NODE-HOURS\nweb     -              -        -           -              0.5\n")
}
