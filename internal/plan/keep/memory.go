package keep

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// So many surplus nodes of a group are timed at once, which bounds the stored state.
const mostTimed = 100

// Memory is what the choice remembers of one group. Its JSON is a stored format: add fields, never change them.
type Memory struct {
	Recent Recent `json:"recent,omitzero"`
	// SurplusSince has, by name, since when a node has been left to the autoscaler.
	SurplusSince map[string]time.Time `json:"surplusSince,omitempty"`
	// UnneededSince has, by name, since when the other spares have covered the need without one.
	UnneededSince map[string]time.Time `json:"unneededSince,omitempty"`
	// Lingering nodes have outstayed the autoscaler's timers, for a reason that we cannot see. They are sorted.
	Lingering []string `json:"lingering,omitempty"`
}

// Recent is how many nodes a group has needed within its releaseDelay.
type Recent struct {
	// Nodes is as of the last pass. Peaks are the larger counts before it, the oldest and largest first.
	Nodes int    `json:"nodes,omitempty"`
	Peaks []Peak `json:"peaks,omitempty"`
}

// Peak is a count of nodes, and when the need fell below it.
type Peak struct {
	Nodes int       `json:"nodes"`
	Ended time.Time `json:"ended"`
}

func (m Memory) lingers(node string) bool {
	_, found := slices.BinarySearch(m.Lingering, node)
	return found
}

func (m Memory) hasLeftToGo(node string) bool {
	_, timed := m.SurplusSince[node]
	return timed || m.lingers(node)
}

// last returns what the last pass needed. With no memory, that is what our holds say.
func (r Recent) last(g *targets.Group) (nodes int) {
	if r.Nodes > 0 || len(r.Peaks) > 0 || !slices.ContainsFunc(g.Nodes, (*targets.Node).IsOurs) {
		return r.Nodes
	}
	for _, n := range g.Nodes {
		if n.StaysAnyway() || n.Holdable() && n.IsOurs() {
			nodes++
		}
	}
	return nodes
}

// level returns the most nodes that the group has needed within its releaseDelay.
func (r Recent) level(g *targets.Group, now time.Time) int {
	delay := ptr.Deref(g.Settings.ReleaseDelay, metav1.Duration{}).Duration
	if delay == 0 {
		return 0
	}
	level := r.last(g)
	for _, peak := range r.Peaks {
		if now.Sub(peak.Ended) < delay {
			level = max(level, peak.Nodes)
		}
	}
	return level
}

func (r Recent) after(c *Choice, now time.Time) (next Recent) {
	delay := ptr.Deref(c.Settings.ReleaseDelay, metav1.Duration{}).Duration
	if delay == 0 || c.OnSpares {
		return next
	}
	if c.HasTarget() {
		next.Nodes = c.Needed
	}
	for _, peak := range append(slices.Clip(r.Peaks), Peak{r.last(c.Group), now}) {
		if peak.Nodes > next.Nodes && now.Sub(peak.Ended) < delay {
			next.Peaks = append(next.Peaks, peak)
		}
	}
	return next
}

// Remember returns the memory after this pass. Held tells whether a node then has our hold, and
// sinceScaleUp is the age of the cluster's youngest node.
func (c *Choice) Remember(held func(node int) bool, sinceScaleUp time.Duration, now time.Time) Memory {
	last := c.past.Memory
	next := Memory{Recent: last.Recent.after(c, now), UnneededSince: c.unneeded}
	for i, n := range c.Nodes {
		surplus := !c.Kept[i] && c.Reasons[i].IsLeftToGo() && !held(i)
		if !surplus && !held(i) {
			continue
		}
		traits := n.Autoscaler.Traits()
		since, timed := last.SurplusSince[n.Name]
		outstayed := surplus && timed && now.Sub(since) >= traits.RemovesWithin && sinceScaleUp >= traits.ScaleDownDelay
		switch {
		case len(next.SurplusSince)+len(next.Lingering) >= mostTimed:
			return next
		// It keeps the mark while we hold it, or two such nodes would trade the hold for ever.
		case outstayed || last.lingers(n.Name):
			next.Lingering = append(next.Lingering, n.Name)
		case surplus:
			if next.SurplusSince == nil {
				next.SurplusSince = map[string]time.Time{}
			}
			next.SurplusSince[n.Name] = cmp.Or(since, now)
		}
	}
	return next
}
