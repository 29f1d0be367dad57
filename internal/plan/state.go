package plan

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// State is what outlives the process. Its JSON is a stored format: add fields, never change them.
type State struct {
	// Paused is stored apart, so that it can be set while the rest is damaged.
	Paused bool `json:"-"`

	Groups map[string]GroupState `json:"groups,omitempty"`
	// NodeShapes are the last seen of the groups that the policy names.
	NodeShapes map[string]*inventory.Shape `json:"nodeShapes,omitempty"`
	// Workloads are the last seen of the objects that slots refer to.
	Workloads map[string]*Workload `json:"workloads,omitempty"`
	// BufferGroups keeps each CapacityBuffer in the group that it was given.
	BufferGroups map[string]string `json:"bufferGroups,omitempty"`
}

// GroupState is refill's memory of one group.
type GroupState struct {
	Order   Order   `json:"order,omitzero"`
	Backoff Backoff `json:"backoff,omitzero"`
	Churn   Churn   `json:"churn,omitzero"`
}

// storedAlike compares the JSON, since a state that was read back is not deeply equal to the one written.
func storedAlike(a, b GroupState) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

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

	// The time-out counts from Since, which moves on by the time that the clock has stood.
	Since      time.Time `json:"since"`
	StoodSince time.Time `json:"stoodSince,omitzero"`
}

// Backoff is the pause after orders that failed.
type Backoff struct {
	Until    time.Time    `json:"until"`
	Failures int          `json:"failures"`
	Cause    OrderOutcome `json:"cause"`
}

// Churn notices a group that buys back what it let go of.
type Churn struct {
	// LetGoAt is how many nodes the group had when it let some go although it was short.
	LetGoAt int `json:"letGoAt,omitempty"`
	// Rounds counts the orders that bought such nodes back.
	Rounds    int       `json:"rounds,omitempty"`
	LastShort time.Time `json:"lastShort"`
}
