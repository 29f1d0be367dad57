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
	promptWrites = 3
	firstDelay   = 30 * time.Second
	// Half of the autoscaler's default unneeded time, which each write may reset.
	longestDelay  = 5 * time.Minute
	rewriteMemory = 2 * longestDelay
)

// resistance remembers the nodes on which a hold does not stick.
type resistance struct {
	refused  map[string]time.Time
	rewrites map[types.UID]rewrite
}

// rewrite counts the holds written to a node with no release of ours between them.
type rewrite struct {
	count int
	last  time.Time
}

func newResistance() resistance {
	return resistance{map[string]time.Time{}, map[types.UID]rewrite{}}
}

func (r resistance) refusing(now time.Time) sets.Set[string] {
	r.forget(now)
	return sets.KeySet(r.refused)
}

func (r resistance) forget(now time.Time) {
	maps.DeleteFunc(r.refused, func(_ string, at time.Time) bool { return now.Sub(at) > refusalMemory })
	maps.DeleteFunc(r.rewrites, func(_ types.UID, w rewrite) bool { return now.Sub(w.last) > rewriteMemory })
}

func (r resistance) wrote(node types.UID, now time.Time) {
	r.rewrites[node] = rewrite{r.rewrites[node].count + 1, now}
}

func (r resistance) contested(node types.UID) bool { return r.rewrites[node].count >= promptWrites }

func (r resistance) mayWrite(node types.UID, now time.Time) bool {
	w := r.rewrites[node]
	return !r.contested(node) || now.Sub(w.last) >= min(firstDelay<<min(w.count-promptWrites, 4), longestDelay)
}
