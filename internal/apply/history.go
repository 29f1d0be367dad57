package apply

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	refusalMemory = 10 * time.Minute

	// A hold is written this often without delay. A person who erases one by mistake does it once.
	undelayedWrites = 3
	firstDelay      = 30 * time.Second
	// Half of the autoscaler's default unneeded time, which each write may reset.
	longestDelay  = 5 * time.Minute
	rewriteMemory = 2 * longestDelay
)

// holdHistory remembers the nodes on which a hold does not stick.
type holdHistory struct {
	refused  map[string]time.Time
	rewrites map[types.UID]rewrite
}

// rewrite counts the holds written to a node with no release of ours between them.
type rewrite struct {
	count int
	last  time.Time
}

func newHoldHistory() holdHistory {
	return holdHistory{map[string]time.Time{}, map[types.UID]rewrite{}}
}

func (h holdHistory) refusing(now time.Time) sets.Set[string] {
	h.forget(now)
	return sets.KeySet(h.refused)
}

func (h holdHistory) forget(now time.Time) {
	maps.DeleteFunc(h.refused, func(_ string, at time.Time) bool { return now.Sub(at) > refusalMemory })
	maps.DeleteFunc(h.rewrites, func(_ types.UID, w rewrite) bool { return now.Sub(w.last) > rewriteMemory })
}

func (h holdHistory) wrote(node types.UID, now time.Time) {
	h.rewrites[node] = rewrite{h.rewrites[node].count + 1, now}
}

func (h holdHistory) keepsBeingErased(node types.UID) bool {
	return h.rewrites[node].count >= undelayedWrites
}

// mayWrite is false during the growing pause between writes of a hold that keeps being erased.
func (h holdHistory) mayWrite(node types.UID, now time.Time) bool {
	w := h.rewrites[node]
	return !h.keepsBeingErased(node) || now.Sub(w.last) >= min(firstDelay<<min(w.count-undelayedWrites, 4), longestDelay)
}
