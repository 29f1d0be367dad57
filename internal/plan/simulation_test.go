package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
)

const (
	day     = 24 * time.Hour
	forEver = 1000 * day
)

var simulatedTargets = []string{
	"scaleDownBufferRatio: 0.25",
	"scaleDownBufferRatio: 0.5, maxExtraNodes: 2",
	"spareNodes: 2",
	"minFree: {cpu: 20}, maxExtraNodes: 1",
	slotsOf("3", 4),
	slotsOf("8", 1),
	"scaleDownBufferRatio: 0.1, maxExtraNodes: 2, " + slotsOf("6", 2),
}

// run is a world under watch.
type run struct {
	*world
	t    *testing.T
	last *plan.Plan
	// loadChanged is when a job last started or ended.
	loadChanged time.Time
	arrivals    int
}

func forRuns(t *testing.T, targets []string, story func(*run)) {
	for i, target := range targets {
		for seed := range max(*seeds/100, 1) {
			t.Run(fmt.Sprint(target, " seed ", seed), func(t *testing.T) {
				story(&run{world: newWorld(t, 100*i+seed, target), t: t})
			})
		}
	}
}

// live runs the world for a while. Load is called every tick, and may be nil.
func (r *run) live(d time.Duration, load func()) {
	for range d / tick {
		if r.end(func(j *job) bool { return !j.placeholder && j.ends.Before(r.in.Time) }) > 0 {
			r.loadChanged = r.in.Time
		}
		if before := len(r.jobs); load != nil {
			if load(); len(r.jobs) != before {
				r.loadChanged = r.in.Time
			}
		}
		r.turn()
		killed := r.oneIn(20)
		if r.last = r.pass(killed); killed {
			r.in.State = stored(r.t, r.in.State)
		} else {
			r.checkPlaceholders()
		}
		r.checkArrivals()
	}
}

func (r *run) checkPlaceholders() {
	pending := 0
	for _, j := range r.jobs {
		if j.placeholder && j.on == nil {
			pending++
		}
	}
	if wanted := r.last.Groups[0].AddNodes; pending > wanted {
		r.t.Fatalf("%v: %d placeholders are pending for %d nodes", r.in.Time, pending, wanted)
	}
}

// checkArrivals wants every ordered node held, unless the load has changed since the order.
func (r *run) checkArrivals() {
	for _, n := range r.last.Nodes {
		if m := r.machineOf(n); m.ordered {
			if m.ordered = false; m.bought.Sub(r.loadChanged) <= 2*tick {
				continue
			}
			if r.arrivals++; !n.Held {
				r.t.Fatalf("%v: %s was ordered, but is %s among %s", r.in.Time, n.Name, n.Reason, reasons(r.last))
			}
		}
	}
}

func (r *run) startSome(count int, lasts time.Duration) {
	for range count {
		r.start(pick(r.dice, 250, 500, 1000, 1000, 2000, 3000), lasts)
	}
}

func TestDaysOfBurstsOnAFaultyCloudComeToRest(t *testing.T) {
	arrivals := 0
	forRuns(t, simulatedTargets, func(r *run) {
		r.startSome(5+r.IntN(20), forEver)
		r.faulty = true
		r.live(3*day, func() {
			if r.oneIn(180) {
				r.startSome(1+r.IntN(25), time.Duration(1+r.IntN(240))*time.Minute)
			}
		})
		r.faulty = false
		r.live(day/2, nil)

		bought, size := r.bought, len(r.machines)
		r.live(day/2, nil)
		g := r.last.Groups[0]
		expect(r.t, "nodes bought under a steady load", r.bought-bought, 0)
		expect(r.t, "nodes", len(r.machines), size)
		if g.Short && g.Result != verdict.AtCeiling && g.Result != verdict.Fragmented {
			r.t.Errorf("ends as %s: %s", g.Result, g.Message)
		}
		arrivals += r.arrivals
	})
	if arrivals == 0 {
		t.Error("no arrival was checked")
	}
}

func TestSteadyDemandWhosePodsTurnOverStopsBuying(t *testing.T) {
	forRuns(t, simulatedTargets, func(r *run) {
		size, lifetime := pick(r.dice, 250, 500, 1000), time.Duration(20+r.IntN(40))*tick
		stream := func() { r.start(size, lifetime) }
		r.live(day/2, stream)
		bought := r.bought
		r.live(day/2, stream)
		expect(r.t, "nodes bought after half a day", r.bought-bought, 0)
	})
}

func TestNodeSizedSlotsUnderAStreamOfSmallPods(t *testing.T) {
	const slots = 2
	forRuns(t, []string{slotsOf("8", slots)}, func(r *run) {
		// A pod starts every tick, so the demand stays the same.
		lifetime := 20 + r.IntN(80)
		// Without slots a node stays if it is over half full, or if the demand needs it.
		ceiling := (lifetime+1)*500/(nodeSize/2) + 1 + 2*slots
		stream := func() {
			r.start(500, time.Duration(lifetime)*tick)
			if len(r.machines) > ceiling {
				r.t.Fatalf("%v: %d nodes, with a ceiling of %d", r.in.Time, len(r.machines), ceiling)
			}
		}
		r.live(day, stream)
		bought := r.bought
		r.live(day, stream)
		expect(r.t, "nodes bought on the second day", r.bought-bought, 0)
	})
}
