package plan

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// Strategy is the provisioningStrategy of the CapacityBuffers that we serve.
const Strategy = "bufferkeeper.io/free-capacity"

// Buffer is a CapacityBuffer of our strategy.
type Buffer struct {
	types.NamespacedName
	UID        types.UID
	Generation int64
	Slot       policy.Slot
	// Invalid says why the spec cannot be served, if so.
	Invalid string
	Status  BufferStatus
}

// BufferStatus is a CapacityBuffer's status. Unset fields are null, so that a merge patch clears them.
type BufferStatus struct {
	PodTemplateRef        *corev1.LocalObjectReference `json:"podTemplateRef"`
	PodTemplateGeneration *int64                       `json:"podTemplateGeneration"`
	Replicas              *int32                       `json:"replicas"`
	ProvisioningStrategy  string                       `json:"provisioningStrategy"`
	Conditions            []metav1.Condition           `json:"conditions"`
}

// BufferReason is why a buffer's room is, or is not, there.
type BufferReason string

// Once a buffer has a group and lacks room, its reason is that group's Result.
const (
	RoomIsFree          BufferReason = "RoomIsFree"
	InvalidSpec         BufferReason = "InvalidSpec"
	ReferenceUnreadable BufferReason = "ReferenceUnreadable"
	NoFittingGroup      BufferReason = "NoFittingGroup"
)

// BufferOutcome is the decision for one CapacityBuffer.
type BufferOutcome struct {
	Buffer
	// Workload is nil if the buffer has no shape. Stale says why it is not current, if so.
	Workload *Workload
	Stale    string
	Group    string
	Wanted   int64
	Reason   BufferReason
	Message  string
}

func (d *decision) assignBuffers() {
	buffers := slices.SortedFunc(slices.Values(d.Buffers), func(a, b Buffer) int { return cmp.Compare(a.String(), b.String()) })
	for _, buffer := range buffers {
		d.plan.Buffers = append(d.plan.Buffers, d.assign(buffer))
	}
}

func (d *decision) assign(buffer Buffer) BufferOutcome {
	outcome := BufferOutcome{Buffer: buffer, Reason: InvalidSpec, Message: buffer.Invalid}
	if buffer.Invalid != "" {
		return outcome
	}
	ref, _ := refOf(buffer.Slot)
	lookup, workload := d.Workloads[ref], d.plan.Next.Workloads[ref.String()]
	if workload == nil {
		d.blind = d.blind || lookup.Err != nil
		outcome.Reason, outcome.Message = ReferenceUnreadable, lookup.problem(ref)
		return outcome
	}
	s, bounded := d.newSlot(buffer.Slot, buffer.Namespace, workload)
	if !bounded {
		outcome.Message = unbounded
		return outcome
	}
	if outcome.Workload, outcome.Wanted = workload, s.Count; lookup.Workload == nil {
		outcome.Stale = lookup.problem(ref) + "; its last known shape is used"
	}

	s.name, s.ofBuffer = buffer.String(), true
	g := d.groupFor(s)
	if g == nil {
		outcome.Reason, outcome.Message = NoFittingGroup, "the pod fits the nodes of no group: check its requests, selectors and tolerations"
		return outcome
	}
	outcome.Group, d.plan.Next.BufferGroups[s.name] = g.Name, g.Name
	if s.Count > 0 {
		g.slots = append(g.slots, s)
	}
	return outcome
}

// groupFor prefers the group that the buffer has, then one that spends no GPUs on a pod
// without any, then one that refills, then the first by name.
func (d *decision) groupFor(s slot) *group {
	demerits := func(g *group) int {
		return demeritsOf(
			g.Name != d.State.BufferGroups[s.name],
			g.NewNode.Allocatable.GPUCount() > 0 && s.Pod.Requests.GPUCount() == 0,
			!*g.Settings.Refill,
		)
	}
	candidates := slices.DeleteFunc(slices.Clone(d.groups), func(g *group) bool { return g.NewNode == nil || g.ofKarpenter() })
	slices.SortStableFunc(candidates, func(a, b *group) int { return cmp.Compare(demerits(a), demerits(b)) })
	for _, g := range candidates {
		if g.couldHost(s) {
			return g
		}
	}
	return nil
}

// couldHost is true if the slot's pod fits a new node of the group, or one of its nodes if that were empty.
func (g *group) couldHost(s slot) bool {
	constraints := fit.NewConstraints(s.Pod.Placement)
	fits := func(n *node) bool {
		return n.State != inventory.Leaving && fit.Covers(n.usable, inventory.Resources{}, s.Pod.Requests, g.fitting.Ignored) &&
			constraints.Allow(n.Name, &n.Shape)
	}
	return fits(g.imagine(1)[0]) || slices.ContainsFunc(g.nodes, fits)
}

func (d *decision) concludeBuffers() {
	for i := range d.plan.Buffers {
		outcome := &d.plan.Buffers[i]
		at := slices.IndexFunc(d.plan.Groups, func(g Group) bool { return g.Name == outcome.Group })
		if at < 0 {
			continue
		}
		g := d.plan.Groups[at]
		outcome.Reason, outcome.Message = RoomIsFree, fmt.Sprintf("group %s keeps room for %s", g.Name, plural(outcome.Wanted, "pod"))
		for _, count := range g.Slots {
			if count.Name == outcome.String() && count.Available < count.Wanted {
				outcome.Reason = BufferReason(g.Result)
				outcome.Message = fmt.Sprintf("group %s has room for %d of %s: %s", g.Name, count.Available, plural(count.Wanted, "pod"), d.groups[at].message)
			}
		}
	}
}
