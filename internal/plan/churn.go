package plan

import "time"

const (
	// A group that has bought back this often what it let go of stops doing both.
	maxChurnRounds = 2
	// Churn is forgotten once the group has not been short for a while. The time is
	// stored coarsely, to spare writes.
	churnMemory, churnResolution = 90 * time.Minute, 30 * time.Minute
)

func (g *group) isPinned() bool {
	return *g.Settings.Refill && g.ceiling.floor != nil && g.state.Churn.Rounds >= maxChurnRounds
}

// watchChurn returns the group's churn after this pass.
func (g *group) watchChurn(placedOrder bool, now time.Time) Churn {
	churn := g.state.Churn
	if !*g.Settings.Refill || g.ceiling.floor == nil || now.Sub(churn.LastShort) > churnMemory {
		churn = Churn{}
	}
	if !*g.Settings.Refill || g.ceiling.floor == nil || !g.isShort() {
		return churn
	}
	if placedOrder && g.size() < churn.LetGoAt {
		churn.Rounds, churn.LetGoAt = min(churn.Rounds+1, maxChurnRounds), 0
	}
	if g.choice.count < g.size() && churn.Rounds < maxChurnRounds {
		churn.LetGoAt = max(churn.LetGoAt, g.size())
	}
	if churn != (Churn{}) && now.Sub(churn.LastShort) > churnResolution {
		churn.LastShort = now
	}
	return churn
}
