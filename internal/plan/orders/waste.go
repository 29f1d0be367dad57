package orders

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/internal/words"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

const (
	// A group stops ordering after so many wasted purchases in a row. One mishap can spoil every
	// node of an order, so they must come from more than one.
	mostWastedNodes, mostWastedOrders = 3, 2
	// A group that has stopped tries one node this often.
	retryStoppedAfter = 24 * time.Hour
)

// Waste is a group's latest purchases, as far as all of them were wasted.
type Waste struct {
	Nodes     int       `json:"nodes"`
	Orders    int       `json:"orders"`
	LastOrder time.Time `json:"lastOrder"`
	Cause     Outcome   `json:"cause"`
	Stop      Stop      `json:"stop,omitzero"`
}

// Stop is set while a group orders nothing because of waste.
type Stop struct {
	// LastTry is when it stopped, or last ordered one node to see whether the fault is gone.
	LastTry time.Time `json:"lastTry"`
	// Settings is a digest of the group's, and Resumed the mark of the last resume. A change of either ends the stop.
	Settings string `json:"settings"`
	Resumed  string `json:"resumed,omitempty"`
}

func (w Waste) hasStopped() bool { return !w.Stop.LastTry.IsZero() }

// wasted returns the waste after so many more nodes of an order.
func (p *pass) wasted(g Group, w Waste, nodes int, ordered time.Time, cause Outcome) Waste {
	if w.Nodes, w.Cause = w.Nodes+nodes, cause; !ordered.Equal(w.LastOrder) {
		w.Orders, w.LastOrder = w.Orders+1, ordered
	}
	if w.Nodes >= mostWastedNodes && w.Orders >= mostWastedOrders && !w.hasStopped() {
		w.Stop = Stop{LastTry: p.Time, Settings: p.settingsOf(g), Resumed: p.Resumed}
	}
	return w
}

// isLifted is true if the operator has done something about a stop.
func (p *pass) isLifted(g Group, w Waste) bool {
	return w.hasStopped() && (p.Paused || w.Stop.Resumed != p.Resumed || w.Stop.Settings != p.settingsOf(g))
}

// settingsOf digests what the policy says of a group, which a schedule's opening does not change.
func (p *pass) settingsOf(g Group) string {
	own := *p.Policy
	own.Groups = slices.DeleteFunc(slices.Clone(own.Groups), func(entry policy.Group) bool { return entry.Name != g.Pool })
	encoded, _ := json.Marshal(own) // A policy that does not encode has no change to show.
	return digest(encoded)
}

// allowance returns how many nodes may be on order.
func (w Waste) allowance(order *Order, now time.Time) int {
	switch {
	case !w.hasStopped():
		return math.MaxInt
	case order.isOpen() && order.Placed.Equal(w.Stop.LastTry):
		return max(1-len(order.Bought), 0)
	case !order.isOpen() && now.Sub(w.Stop.LastTry) >= retryStoppedAfter:
		return 1
	}
	return 0
}

func (w Waste) verdict() verdict.Verdict {
	return verdict.Of(verdict.OrderingStopped, fmt.Sprintf("%s in a row were wasted, the last because %s; one node is tried at %s: mend the cause and run resume",
		words.Plural(w.Nodes, "purchase"), failures[w.Cause], w.Stop.LastTry.Add(retryStoppedAfter).Format(time.RFC3339)))
}
