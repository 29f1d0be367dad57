package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// OrderOutcome is a step in the life of an order.
type OrderOutcome string

// An order is placed, and then ends in one of the other ways.
const (
	Placed     OrderOutcome = "Placed"
	Succeeded  OrderOutcome = "Succeeded"
	NotNeeded  OrderOutcome = "NotNeeded"
	TimedOut   OrderOutcome = "TimedOut"
	WrongGroup OrderOutcome = "WrongGroup"
	NodeBroke  OrderOutcome = "NodeBroke"
	NodeLost   OrderOutcome = "NodeLost"
)

// OrderOutcomes lists every OrderOutcome.
var OrderOutcomes = []OrderOutcome{Placed, Succeeded, NotNeeded, TimedOut, WrongGroup, NodeBroke, NodeLost}

// OrderEvent is a step that this pass takes.
type OrderEvent struct {
	Group   string
	Outcome OrderOutcome
}

// orderDesk advances the orders of all groups.
type orderDesk struct {
	*decision
	pods map[string]*inventory.Pod // Our placeholders, by name.
}

func (d *decision) advanceOrders() {
	desk := orderDesk{d, map[string]*inventory.Pod{}}
	for _, pod := range d.cluster.Placeholders {
		if pod.Namespace() == d.Namespace {
			desk.pods[pod.Name] = pod
		}
	}
	if len(d.Gaps) > 0 {
		desk.standStill()
		return
	}
	// A group without nodes may be gone for a pass, and its back-off must outlast that.
	for name, state := range d.State.Groups {
		d.store(name, GroupState{Backoff: state.Backoff})
	}
	unwanted := sets.KeySet(desk.pods)
	for _, g := range d.groups {
		desk.advance(g)
		d.store(g.Name, g.state)
		for _, name := range g.state.Order.Placeholders {
			if unwanted.Delete(name); desk.pods[name] == nil {
				d.plan.CreatePlaceholders = append(d.plan.CreatePlaceholders, d.placeholder(g, name))
			}
		}
	}
	d.plan.DeletePlaceholders = slices.Sorted(maps.Keys(unwanted))
}

// standStill leaves the orders as they are, for a partial view. The pause switch stops the buying even then.
func (d orderDesk) standStill() {
	for _, g := range d.groups {
		if g.addNodes > 0 {
			g.result, g.message, g.addNodes = Short, "nothing is ordered while the view is partial", 0
		}
	}
	if d.State.Paused {
		d.plan.DeletePlaceholders = slices.Sorted(maps.Keys(d.pods))
	}
}

func (d *decision) store(group string, state GroupState) {
	if state.Order.Placed.IsZero() && d.Time.Sub(state.Backoff.Until) > backoffMemory {
		state.Backoff = Backoff{}
	}
	if reflect.ValueOf(state).IsZero() {
		delete(d.plan.Next.Groups, group)
	} else {
		d.plan.Next.Groups[group] = state
	}
}

func (d orderDesk) advance(g *group) {
	if d.State.Paused {
		g.addNodes = 0
	}
	order, backoff := &g.state.Order, &g.state.Backoff
	var inherited []string
	if !order.Placed.IsZero() {
		if outcome := d.follow(g, order); outcome != "" {
			d.plan.OrderEvents = append(d.plan.OrderEvents, OrderEvent{g.Name, outcome})
			if outcome == Succeeded {
				inherited, *backoff = order.Placeholders, Backoff{}
			} else if outcome != NotNeeded {
				*backoff = backoff.after(outcome, g.Settings.NodeStartupTimeout.Duration, d.Time)
			}
			*order = Order{}
		}
	}

	backingOff := d.Time.Before(backoff.Until)
	place := order.Placed.IsZero() && g.addNodes > 0 && !backingOff
	if place {
		*order = d.newOrder(g, inherited)
		d.plan.OrderEvents = append(d.plan.OrderEvents, OrderEvent{g.Name, Placed})
	}
	g.state.Churn = g.watchChurn(place, d.Time)

	switch {
	case !order.Placed.IsZero():
		order.standClock(g.hasNodes(inventory.Starting), d.Time)
		d.fillOrder(g, order)
		if g.result == NothingNeeded {
			g.result, g.message = WaitingForNodes, "waiting for ordered nodes to come into service"
		}
	case backingOff && (g.addNodes > 0 || g.result == WaitingForNodes):
		g.result = BackingOff
		g.message = fmt.Sprintf("no order until %s, because %s", backoff.Until.Format(time.RFC3339), failures[backoff.Cause])
	}
}

// follow returns how an open order ends, or nothing if it goes on.
func (d orderDesk) follow(g *group, order *Order) OrderOutcome {
	boundTo := map[string]bool{}
	for _, name := range order.Placeholders {
		if pod := d.pods[name]; pod != nil && pod.NodeName() != "" {
			boundTo[pod.NodeName()] = true
		}
	}
	arrived := map[inventory.State]int{}
	for _, n := range g.nodes {
		if order.isNew(n.Node) {
			arrived[n.State]++
		}
		delete(boundTo, n.Name)
	}
	starting := arrived[inventory.Starting]
	switch {
	case slices.ContainsFunc(d.Nodes, func(n *inventory.Node) bool { return boundTo[n.Name] }):
		return WrongGroup
	case arrived[inventory.Ready] > 0:
		return Succeeded
	case arrived[inventory.Broken] > 0:
		return NodeBroke
	case d.State.Paused || !*g.Settings.Refill || !g.hasTarget() || g.addNodes == 0 && starting == 0:
		return NotNeeded
	case starting < order.Arrived:
		return NodeLost
	case starting == 0 && d.strayed(g, order):
		return WrongGroup
	}
	order.Arrived = starting
	if order.standClock(g.hasNodes(inventory.Starting), d.Time); order.StoodSince.IsZero() && d.Time.Sub(order.Since) >= g.Settings.NodeStartupTimeout.Duration {
		return TimedOut
	}
	return ""
}

// strayed is true if a node that nobody wants has come up in another zone of the pool. The
// placeholder cannot bind there, so the autoscaler would go on buying for it.
func (d orderDesk) strayed(g *group, order *Order) bool {
	for _, sibling := range d.groups {
		if sibling == g || sibling.Pool != g.Pool || !d.State.Groups[sibling.Name].Order.Placed.IsZero() {
			continue
		}
		for i, n := range sibling.nodes {
			if !order.isNew(n.Node) || len(n.pods) > 0 || sibling.choice.kept[i] {
				continue
			}
			// Once it is Ready the autoscaler buys the next, so judge it sooner if no pod can be waiting for it.
			if n.State == inventory.Ready || n.State == inventory.Starting && sibling.Zone != "" && !slices.ContainsFunc(d.Pods, isPendingWorkload) {
				return true
			}
		}
	}
	return false
}

func isPendingWorkload(pod *inventory.Pod) bool {
	return pod.NodeName() == "" && !pod.IsPlaceholder()
}

func (d orderDesk) newOrder(g *group, placeholders []string) Order {
	order := Order{Placed: d.Time, Since: d.Time, Placeholders: placeholders}
	for _, sibling := range d.groups {
		if sibling.Pool != g.Pool {
			continue
		}
		for _, n := range sibling.nodes {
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

// isNew compares the API server's timestamps with each other, so no other clock matters.
func (o *Order) isNew(n *inventory.Node) bool {
	return n.Created.After(o.YoungestCreated) || n.Created.Equal(o.YoungestCreated) && !slices.Contains(o.Youngest, n.Name)
}

// standClock stops the time-out while a node starts, which the autoscaler takes for the answer.
func (o *Order) standClock(stand bool, now time.Time) {
	switch stands := !o.StoodSince.IsZero(); {
	case stand && !stands:
		o.StoodSince = now
	case !stand && stands:
		o.Since, o.StoodSince = o.Since.Add(now.Sub(o.StoodSince)), time.Time{}
	}
}

// fillOrder leaves the order with one placeholder outstanding for each node wanted.
func (d orderDesk) fillOrder(g *group, order *Order) {
	var outstanding, bound []string
	for _, name := range order.Placeholders {
		// One that is bound to a node we have not seen yet still stands for a node to come.
		if pod := d.pods[name]; pod != nil && slices.ContainsFunc(g.nodes, func(n *node) bool { return n.Name == pod.NodeName() }) {
			bound = append(bound, name)
		} else {
			outstanding = append(outstanding, name)
		}
	}
	outstanding = outstanding[:min(len(outstanding), g.addNodes)]
	if len(outstanding) == 0 {
		bound = nil // No sibling is left that could take their place.
	}
	for len(outstanding) < g.addNodes {
		outstanding = append(outstanding, placeholderName(g.Name, order))
		order.Made++
	}
	order.Placeholders = append(bound, outstanding...)
	g.placeholders = len(outstanding)
}
