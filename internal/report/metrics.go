package report

import (
	"cmp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/internal/waits"
)

// Metrics is a Prometheus collector. It makes its series from the last plan, so a group that is gone leaves none behind.
type Metrics struct {
	duration prometheus.Histogram

	mu          sync.Mutex
	groups      []Group
	totals      map[string]groupTotals
	waiting     int
	countedTo   time.Time
	passes      map[PassResult]float64
	lastSuccess float64
	policyBad   bool
	leading     bool
}

type groupTotals struct {
	extraSeconds map[string]float64 // By instance type.
	orders       map[orders.Outcome]float64
	starts       *startTotals
}

// waitBuckets span the seconds from a node that is nearly there to one that the cloud cannot deliver.
var waitBuckets = []float64{5, 15, 30, 60, 90, 120, 180, 300, 600, 1200, 3600}

type startTotals struct {
	atOnce, waited uint64
	seconds        float64
	// within counts the waits up to each of waitBuckets.
	within map[float64]uint64
}

func (t *startTotals) add(starts waits.Starts) {
	t.atOnce += uint64(starts.Pods - len(starts.Waits))
	t.waited += uint64(len(starts.Waits))
	for _, wait := range starts.Waits {
		t.seconds += wait.Seconds()
		for _, bound := range waitBuckets {
			if wait.Seconds() <= bound {
				t.within[bound]++
			}
		}
	}
}

func newGroupTotals() groupTotals {
	starts := &startTotals{within: map[float64]uint64{}}
	for _, bound := range waitBuckets {
		starts.within[bound] = 0
	}
	return groupTotals{map[string]float64{}, map[orders.Outcome]float64{}, starts}
}

// NewMetrics returns those of a keeper that has made no pass.
func NewMetrics() *Metrics {
	return &Metrics{passes: map[PassResult]float64{}, duration: prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    metricPrefix + "pass_duration_seconds",
		Help:    "How long passes take.",
		Buckets: []float64{.001, .005, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 30, 60, 120},
	})}
}

// SetLeading says whether this process runs passes.
func (m *Metrics) SetLeading(leading bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leading = leading; !leading {
		m.groups = nil
	}
}

func (m *Metrics) observe(pass *Pass, status Status, dryRun bool) {
	m.duration.Observe(pass.Took.Seconds())
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.passes[status.Result]++
	if m.policyBad = pass.PolicyErr != nil; status.Error == "" {
		m.lastSuccess = float64(now.UnixMilli()) / 1000
	}
	// The last plan's holds stood until now, whether or not this pass made one.
	for _, g := range m.groups {
		for instanceType, nodes := range g.ExtraNodesByType {
			m.totals[g.Name].extraSeconds[instanceType] += float64(nodes) * now.Sub(m.countedTo).Seconds()
		}
	}
	if m.countedTo = now; pass.Plan == nil {
		return
	}

	last, tally := m.totals, cmp.Or(pass.Waits, &waits.Tally{})
	m.waiting = tally.Waiting.Pods
	m.groups, m.totals = status.Plan.Groups, map[string]groupTotals{}
	for _, g := range m.groups {
		totals, known := last[g.Name]
		if !known {
			totals = newGroupTotals()
		}
		totals.starts.add(tally.Groups[g.Name])
		for instanceType := range g.ExtraNodesByType {
			totals.extraSeconds[instanceType] += 0 // A counter must be seen at zero for increase() to count its start.
		}
		for _, order := range pass.Outcome.Orders {
			if order.Group == g.Name && !dryRun {
				totals.orders[order.Outcome]++
			}
		}
		m.totals[g.Name] = totals
	}
}

// Describe sends nothing, as the series depend on the groups.
func (m *Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.duration.Collect(out)
	m.mu.Lock()
	defer m.mu.Unlock()
	s := series(out)
	for _, result := range passResults {
		s.counter(passesMetric, m.passes[result], string(result))
	}
	s.gauge(successMetric, m.lastSuccess)
	s.flag(policyMetric, !m.policyBad)
	s.flag(leaderMetric, m.leading)
	if m.groups != nil {
		s.gauge(waitingMetric, float64(m.waiting))
	}
	for _, g := range m.groups {
		s.group(g, m.totals[g.Name])
	}
}
