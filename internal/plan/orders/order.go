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

	// Parked nodes of the pool are new too if they come back.
	Parked []string `json:"parked,omitempty"`
	// Zones has, by placeholder, the zones that it may bring a node in. One that is not listed takes any.
	Zones map[string][]string `json:"zones,omitempty"`

	// Asked is the most nodes that it has asked for, and Bought names those that came. For is how the group stood then.
	Asked  int      `json:"asked,omitempty"`
	Bought []string `json:"bought,omitempty"`
	For    Level    `json:"for,omitzero"`

	// The time-out counts from Since, which moves on by the time that it has been suspended.
	Since          time.Time `json:"since"`
	SuspendedSince time.Time `json:"stoodSince,omitzero"`
}

func (o *Order) isOpen() bool { return !o.Placed.IsZero() }

// newOrder takes over the placeholders of an order that has just succeeded, if there is one.
func (p *pass) newOrder(g Group, previous Order) Order {
	order := Order{Placed: p.Time, Since: p.Time, Placeholders: previous.Placeholders, Zones: previous.Zones}
	for _, sibling := range p.Groups {
		if sibling.Pool != g.Pool {
			continue
		}
		for _, n := range sibling.Nodes {
			if n.IsParked() {
				order.Parked = append(order.Parked, n.Name)
			}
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
	if slices.Contains(o.Parked, n.Name) {
		return !n.IsParked()
	}
	return n.Created.After(o.YoungestCreated) || n.Created.Equal(o.YoungestCreated) && !slices.Contains(o.Youngest, n.Name)
}

// follow returns how an open order ends, or nothing if it goes on. Strays counts its nodes that came up outside the group.
func (p *pass) follow(g Group, order *Order, wanted int) (outcome Outcome, strays int) {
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
	for _, n := range p.Nodes {
		if len(boundTo) > 0 && boundTo[n.Name] {
			strays++
		}
	}
	starting := arrived[inventory.Starting]
	switch {
	case strays > 0:
		return WrongGroup, strays
	case arrived[inventory.Ready] > 0:
		return Succeeded, 0
	case arrived[inventory.Broken]+arrived[inventory.Blocked] > 0:
		return NodeBroke, 0
	case p.Paused || !*g.Settings.Refill || !g.HasTarget() || wanted == 0 && starting == 0:
		return NotNeeded, 0
	case starting < order.Arrived:
		return NodeLost, 0
	case starting == 0 && p.cameInOtherZone(g, order):
		return WrongGroup, 1
	}
	order.Arrived = starting
	order.suspendTimeout(g.Has(inventory.Starting), p.Time)
	if order.SuspendedSince.IsZero() && p.Time.Sub(order.Since) >= g.Settings.NodeStartupTimeout.Duration {
		return TimedOut, 0
	}
	return "", 0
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
	if asked := len(order.Bought) + len(wanted); asked > order.Asked {
		level := levelOf(g)
		level.Demand = level.Demand.Max(order.For.Demand)
		order.Asked, order.For = asked, level
	}
	var outstanding, bound []string
	unserved, zones := slices.Clone(wanted), order.Zones
	order.Zones = nil
	add := func(names *[]string, name string, in []string) {
		if *names = append(*names, name); len(in) > 0 {
			if order.Zones == nil {
				order.Zones = map[string][]string{}
			}
			order.Zones[name] = in
		}
	}
	for _, name := range order.Placeholders {
		// One that is bound to a node we have not seen yet still stands for a node to come.
		pod := p.pods[name]
		isBound := pod != nil && slices.ContainsFunc(g.Nodes, func(n *targets.Node) bool { return n.Name == pod.NodeName() })
		serves := slices.IndexFunc(unserved, func(n *targets.Node) bool { return slices.Equal(n.Zones, zones[name]) })
		switch {
		case isBound && len(wanted) > 0: // Deleted, it would free its node for a sibling.
			add(&bound, name, zones[name])
		case !isBound && serves >= 0:
			add(&outstanding, name, zones[name])
			unserved = slices.Delete(unserved, serves, serves+1)
		}
	}
	for _, n := range unserved {
		add(&outstanding, placeholderName(g.Name, order), n.Zones)
		order.Made++
	}
	order.Placeholders = append(bound, outstanding...)
}
