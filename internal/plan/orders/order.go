package orders

import (
	"slices"
	"time"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
)

// Order is a request for nodes. It is open if Placed is set.
type Order struct {
	Placed time.Time `json:"placed"`
	// Placeholders names the pods that should exist. Made counts the names given out so far.
	Placeholders []string `json:"placeholders,omitempty"`
	Made         int      `json:"made"`

	// The pool's youngest nodes when the order was placed. Any node after them is new.
	YoungestCreated time.Time `json:"youngestCreated,omitzero"`
	Youngest        []string  `json:"youngest,omitempty"`
	// Arrived counts the new nodes seen so far.
	Arrived int `json:"arrived,omitempty"`

	// The time-out counts from Since, which moves on by the time that it has been suspended.
	Since          time.Time `json:"since"`
	SuspendedSince time.Time `json:"stoodSince,omitzero"`
}

func (o *Order) isOpen() bool { return !o.Placed.IsZero() }

func (p *pass) newOrder(g Group, placeholders []string) Order {
	order := Order{Placed: p.Time, Since: p.Time, Placeholders: placeholders}
	for _, sibling := range p.Groups {
		if sibling.Pool != g.Pool {
			continue
		}
		for _, n := range sibling.Nodes {
			if n.Created.After(order.YoungestCreated) {
				order.YoungestCreated, order.Youngest = n.Created.UTC(), nil
			}
			if n.Created.Equal(order.YoungestCreated) {
				order.Youngest = append(order.Youngest, n.Name)
			}
		}
	}
	return order
}

// isNew is true for a node that came after the order. It compares the API server's timestamps with each other, so no other clock matters.
func (o *Order) isNew(n *inventory.Node) bool {
	return n.Created.After(o.YoungestCreated) || n.Created.Equal(o.YoungestCreated) && !slices.Contains(o.Youngest, n.Name)
}

// follow returns how an open order ends, or nothing if it goes on.
func (p *pass) follow(g Group, order *Order, wanted int) Outcome {
	boundTo := map[string]bool{}
	for _, name := range order.Placeholders {
		if pod := p.pods[name]; pod != nil && pod.NodeName() != "" {
			boundTo[pod.NodeName()] = true
		}
	}
	arrived := map[inventory.State]int{}
	for _, n := range g.Nodes {
		if order.isNew(n.Node) {
			arrived[n.State]++
		}
		delete(boundTo, n.Name)
	}
	starting := arrived[inventory.Starting]
	switch {
	case slices.ContainsFunc(p.Nodes, func(n *inventory.Node) bool { return boundTo[n.Name] }):
		return WrongGroup
	case arrived[inventory.Ready] > 0:
		return Succeeded
	case arrived[inventory.Broken] > 0:
		return NodeBroke
	case p.Paused || !*g.Settings.Refill || !g.HasTarget() || wanted == 0 && starting == 0:
		return NotNeeded
	case starting < order.Arrived:
		return NodeLost
	case starting == 0 && p.cameInOtherZone(g, order):
		return WrongGroup
	}
	order.Arrived = starting
	order.suspendTimeout(g.Has(inventory.Starting), p.Time)
	if order.SuspendedSince.IsZero() && p.Time.Sub(order.Since) >= g.Settings.NodeStartupTimeout.Duration {
		return TimedOut
	}
	return ""
}

// cameInOtherZone is true if a node that nobody wants has come up in another zone of the pool. The
// placeholder cannot bind there, so the autoscaler would go on buying for it.
func (p *pass) cameInOtherZone(g Group, order *Order) bool {
	for _, sibling := range p.Groups {
		if sibling.Name == g.Name || sibling.Pool != g.Pool || !p.Memory[sibling.Name].Order.Placed.IsZero() {
			continue
		}
		for i, n := range sibling.Nodes {
			if !order.isNew(n.Node) || len(n.Pods) > 0 || sibling.Kept[i] {
				continue
			}
			// Once it is Ready the autoscaler buys the next, so judge it sooner if no pod can be waiting for it.
			if n.State == inventory.Ready || n.State == inventory.Starting && sibling.Zone != "" && !sibling.MayBeFor(n, p.Cluster.Pending) {
				return true
			}
		}
	}
	return false
}

// suspendTimeout stops or resumes the time-out. It is suspended while a node starts, which the autoscaler takes for the answer.
func (o *Order) suspendTimeout(suspend bool, now time.Time) {
	switch suspended := !o.SuspendedSince.IsZero(); {
	case suspend && !suspended:
		o.SuspendedSince = now
	case !suspend && suspended:
		o.Since, o.SuspendedSince = o.Since.Add(now.Sub(o.SuspendedSince)), time.Time{}
	}
}

// fill leaves the order with one placeholder outstanding for each node wanted.
func (p *pass) fill(g Group, order *Order, wanted []*targets.Node) {
	var outstanding, bound []string
	for _, name := range order.Placeholders {
		// One that is bound to a node we have not seen yet still stands for a node to come.
		if pod := p.pods[name]; pod != nil && slices.ContainsFunc(g.Nodes, func(n *targets.Node) bool { return n.Name == pod.NodeName() }) {
			bound = append(bound, name)
		} else {
			outstanding = append(outstanding, name)
		}
	}
	outstanding = outstanding[:min(len(outstanding), len(wanted))]
	if len(outstanding) == 0 {
		bound = nil // No sibling is left that could take their place.
	}
	for len(outstanding) < len(wanted) {
		outstanding = append(outstanding, placeholderName(g.Name, order))
		order.Made++
	}
	order.Placeholders = append(bound, outstanding...)
}
