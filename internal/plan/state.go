package plan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/targets"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// State is what outlives the process. Its JSON is a stored format: add fields, never change them.
type State struct {
	// Paused is stored apart, so that it can be set while the rest is damaged.
	Paused bool `json:"-"`

	Groups map[string]GroupState `json:"groups,omitempty"`
	// NodeShapes are the last seen of the groups that the policy names.
	NodeShapes map[string]*inventory.Shape `json:"nodeShapes,omitempty"`
	// Workloads are the last seen of the objects that slots refer to.
	Workloads map[string]*targets.Workload `json:"workloads,omitempty"`
	// BufferGroups keeps each CapacityBuffer in the group that it was given.
	BufferGroups map[string]string `json:"bufferGroups,omitempty"`
}

// GroupState is the memory of one group.
type GroupState struct {
	orders.Memory
}

// storedAlike compares the JSON, since a state that was read back is not deeply equal to the one written.
func storedAlike(a, b orders.Memory) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

// orders returns what refill remembers, by group.
func (s State) orders() map[string]orders.Memory {
	memory := map[string]orders.Memory{}
	for name, state := range s.Groups {
		if !reflect.ValueOf(state.Memory).IsZero() {
			memory[name] = state.Memory
		}
	}
	return memory
}

// nextState returns the state to store. A partial view changes nothing.
func (d *decided) nextState() State {
	if len(d.Gaps) > 0 {
		return d.State
	}
	next := State{
		Paused:       d.State.Paused,
		Groups:       map[string]GroupState{},
		NodeShapes:   map[string]*inventory.Shape{},
		Workloads:    d.workloads.Known,
		BufferGroups: map[string]string{},
	}
	for name, memory := range d.orders.Memory {
		next.Groups[name] = GroupState{Memory: memory}
	}
	for _, g := range d.groups {
		if g.Seen != nil && slices.ContainsFunc(d.Policy.Groups, func(entry policy.Group) bool { return entry.Name == g.Pool }) {
			next.NodeShapes[g.Pool] = g.Seen
		}
	}
	for _, buffer := range d.targets.Buffers {
		if buffer.Group != "" {
			next.BufferGroups[buffer.String()] = buffer.Group
		}
	}
	return next
}
