package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

type slot struct {
	fit.Slot
	name     string
	ofBuffer bool
}

func (s slot) title() string {
	if s.ofBuffer {
		return "CapacityBuffer " + s.name
	}
	return "slot " + s.name
}

func fitSlots(slots []slot) []fit.Slot {
	bare := make([]fit.Slot, len(slots))
	for i, s := range slots {
		bare[i] = s.Slot
	}
	return bare
}

func refOf(spec policy.Slot) (Ref, bool) {
	switch {
	case spec.PodTemplateRef != nil:
		return Ref{PodTemplate, spec.PodTemplateRef.Namespace, spec.PodTemplateRef.Name}, true
	case spec.ScalableRef != nil:
		return Ref{Kind(spec.ScalableRef.Kind), spec.ScalableRef.Namespace, spec.ScalableRef.Name}, true
	}
	return Ref{}, false
}

// allSlots includes those of closed schedules, so that their shapes are known when they open.
func allSlots(p *policy.Policy, buffers []Buffer) []policy.Slot {
	var slots []policy.Slot
	add := func(settings policy.Settings) {
		slots = append(slots, settings.Slots...)
		for _, schedule := range settings.Schedules {
			slots = append(slots, schedule.Slots...)
		}
	}
	add(p.Defaults)
	for _, entry := range p.Groups {
		add(entry.Settings)
	}
	for _, buffer := range buffers {
		if buffer.Invalid == "" {
			slots = append(slots, buffer.Slot)
		}
	}
	return slots
}

// References lists the objects that a snapshot must look up, sorted.
func References(p *policy.Policy, buffers []Buffer) []Ref {
	var refs []Ref
	for _, spec := range allSlots(p, buffers) {
		if ref, refers := refOf(spec); refers {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(refs)
}

// rememberWorkloads fills Next.Workloads, from which slots take their shape. A reference that
// cannot be read keeps its last one, so a passing error never releases the buffer.
func (d *decision) rememberWorkloads() {
	shareOf := map[Ref]bool{}
	for _, spec := range allSlots(d.Policy, d.Buffers) {
		if ref, refers := refOf(spec); refers && spec.Percentage != nil {
			shareOf[ref] = true
		}
	}
	for _, ref := range References(d.Policy, d.Buffers) {
		lookup, last := d.Workloads[ref], d.State.Workloads[ref.String()]
		if lookup.Workload != nil {
			workload := *lookup.Workload
			if !shareOf[ref] {
				workload.Replicas = 0 // Else every scaling of it would be a write.
			}
			d.plan.Next.Workloads[ref.String()] = &workload
			continue
		}
		consequence := "its slots are left out"
		if last != nil {
			d.plan.Next.Workloads[ref.String()], consequence = last, "its slots keep their last known shape"
		} else if lookup.Err != nil {
			consequence = "no hold that it may need is released"
		}
		d.addWarning(UnreadableReference, ref.String(), fmt.Sprintf("%s; %s", lookup.problem(ref), consequence))
	}
}

func (l Lookup) problem(ref Ref) string {
	if l.Err != nil {
		return fmt.Sprintf("%s cannot be read: %v", ref, l.Err)
	}
	return fmt.Sprintf("%s is not found", ref)
}

func (d *decision) resolveSlots() {
	for _, g := range d.groups {
		for _, spec := range g.Settings.Slots {
			namespace, workload := "", g.bareWorkload(spec.Requests)
			if ref, refers := refOf(spec); refers {
				if namespace, workload = ref.Namespace, d.plan.Next.Workloads[ref.String()]; workload == nil {
					g.blind = g.blind || d.Workloads[ref].Err != nil
					continue
				}
			}
			s, bounded := d.newSlot(spec, namespace, workload)
			if !bounded {
				d.addWarning(UnboundedSlot, g.Pool, fmt.Sprintf("slot %s of group %s is left out: %s", spec.Name, g.Pool, unbounded))
			} else if s.Count > 0 {
				g.slots = append(g.slots, s)
			}
		}
	}
}

// bareWorkload is a pod that is meant for the group, and so tolerates its taints.
func (g *group) bareWorkload(requests corev1.ResourceList) *Workload {
	spec := corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}
	if g.NewNode != nil {
		spec.Tolerations = fit.Tolerating(g.NewNode.Taints)
	}
	return &Workload{Template: corev1.PodTemplateSpec{Spec: spec}}
}

const unbounded = "give replicas, percentage, or limits on a resource that the pod requests"

// newSlot counts as CapacityBuffer's API documents it: the larger of replicas and percentage, within limits.
func (d *decision) newSlot(spec policy.Slot, namespace string, workload *Workload) (s slot, bounded bool) {
	s = slot{Slot: fit.NewSlot(namespace, &workload.Template, d.Storage), name: spec.Name}
	if spec.Replicas != nil {
		s.Count = int64(*spec.Replicas)
	}
	if spec.Percentage != nil {
		s.Count = max(s.Count, (int64(*spec.Percentage)*int64(workload.Replicas)+99)/100)
	}
	if bounded = spec.Replicas != nil || spec.Percentage != nil; !bounded {
		s.Count = math.MaxInt32
	}
	limits := inventory.NewResources(spec.Limits)
	for name := range spec.Limits {
		if request := s.Pod.Requests.Get(name); request > 0 {
			s.Count, bounded = min(s.Count, limits.Get(name)/request), true
		}
	}
	s.Count = min(s.Count, math.MaxInt32)
	return s, bounded
}
