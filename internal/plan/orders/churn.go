package orders

import "time"

const (
	// A group that has bought back this often what it released stops doing both.
	maxChurnRounds = 2
	// Churn is forgotten once the group has not been short for a while. The time is
	// stored coarsely, to spare writes.
	churnMemory, churnResolution = 90 * time.Minute, 30 * time.Minute
)

// Churn notices a group at its ceiling that buys back the nodes that it has released.
type Churn struct {
	// ReleasedAt is how many nodes the group had when it released some although it was short.
	ReleasedAt int `json:"letGoAt,omitempty"`
	// Rounds counts the orders that bought such nodes back.
	Rounds    int       `json:"rounds,omitempty"`
	LastShort time.Time `json:"lastShort"`
}

// Persists is true if the group should keep its nodes rather than go another round.
func (c Churn) Persists() bool { return c.Rounds >= maxChurnRounds }

// after returns the group's churn after this pass.
func (c Churn) after(g Group, placedOrder bool, now time.Time) Churn {
	possible := *g.Settings.Refill && g.Ceiling.Exists()
	if !possible || now.Sub(c.LastShort) > churnMemory {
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
	return c
}
