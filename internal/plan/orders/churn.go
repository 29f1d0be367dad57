package orders

import (
	"math"
	"time"
)

const (
	// A group that has bought back this often what it released stops doing both.
	maxChurnRounds = 2
	// Churn is forgotten once the group has not been short for a while. The time is
	// stored coarsely, to spare writes.
	churnMemory, churnResolution = 90 * time.Minute, 30 * time.Minute
	// It is also forgotten once the demand has moved by so many nodes. Else a large group, which
	// releases and buys all day as its demand changes, would take that for churn and never order again.
	churnDemandChange = 2
)

// Churn notices a group at its ceiling that buys back the nodes that it has released.
type Churn struct {
	// ReleasedAt is how many nodes the group had when it released some although it was short.
	ReleasedAt int `json:"letGoAt,omitempty"`
	// Rounds counts the orders that bought such nodes back.
	Rounds    int       `json:"rounds,omitempty"`
	LastShort time.Time `json:"lastShort"`
	// Demand is how many nodes' worth there was at the first release.
	Demand int `json:"demand,omitempty"`
}

// Persists is true if the group should keep its nodes rather than go another round.
func (c Churn) Persists() bool { return c.Rounds >= maxChurnRounds }

// after returns the group's churn after this pass.
func (c Churn) after(g Group, placedOrder bool, now time.Time) Churn {
	possible := *g.Settings.Refill && g.Ceiling.Exists()
	if !possible || now.Sub(c.LastShort) > churnMemory || c.demandHasMoved(g) {
		c = Churn{}
	}
	if !possible || !g.IsShort() {
		return c
	}
	if placedOrder && g.Size() < c.ReleasedAt {
		c.Rounds, c.ReleasedAt = min(c.Rounds+1, maxChurnRounds), 0
	}
	if g.KeptCount < g.Size() && !c.Persists() {
		c.ReleasedAt = max(c.ReleasedAt, g.Size())
	}
	if c != (Churn{}) && now.Sub(c.LastShort) > churnResolution {
		c.LastShort = now
	}
	if c != (Churn{}) && c.Demand == 0 {
		c.Demand = demandInNodes(g)
	}
	return c
}

func (c Churn) demandHasMoved(g Group) bool {
	if c.Demand == 0 {
		return false
	}
	now := demandInNodes(g)
	return max(now-c.Demand, c.Demand-now) >= churnDemandChange
}

// demandInNodes returns how many new nodes the demand would fill, or 0 if their size is unknown.
func demandInNodes(g Group) (nodes int) {
	if g.NewNode == nil {
		return 0
	}
	demand := g.Demand()
	for name, size := range g.NewNode.Usable().All() {
		nodes = max(nodes, int(min(demand.Get(name)/size, math.MaxInt32))+1)
	}
	return nodes
}
