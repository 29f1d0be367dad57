package inventory

import (
	"cmp"
	"strings"
)

// siblings is what the Ready nodes of one instance type in a pool show.
type siblings struct {
	largest *Member
	shape   *Shape
	// anyOld tells that one of them has had the time to show its GPUs.
	anyOld bool
}

func (s *survey) judgeStates(pool *pool) {
	isYoung := func(m *Member) bool { return s.now.Sub(m.Created) < pool.settings.NodeStartupTimeout.Duration }
	byType := map[string]siblings{}
	for _, m := range pool.members {
		if kind := byType[m.InstanceType()]; m.ready {
			if kind.largest == nil || compareSize(m, kind.largest) > 0 {
				kind.largest = m
			}
			kind.anyOld = kind.anyOld || !isYoung(m)
			byType[m.InstanceType()] = kind
		}
	}
	for instanceType, kind := range byType {
		kind.shape = s.shapeOf(kind.largest)
		byType[instanceType] = kind
	}

	template := NewResources(templateOf(pool.settings).Allocatable)
	for _, m := range pool.members {
		kind, young := byType[m.InstanceType()], isYoung(m)
		model := kind.modelFor(m, pool.remembered)
		expected := expectedSize(m, model, pool.settings)
		m.UnknownGPUs = young && !kind.anyOld && expected.GPUCount() == 0 && m.gpuSign
		lacksDevices := m.UnknownGPUs || m.Allocatable.GPUCount() == 0 && expected.GPUCount() > 0 ||
			young && lacksExtended(m.Allocatable, template)

		switch {
		case m.deleting || m.hasTaint(s.passing.Leaving) || m.cordoned && !young:
			m.State = Leaving
		case m.ready && !m.cordoned && !m.hasTaint(s.passing.Startup) && !lacksDevices:
			m.State = Ready
		case young:
			m.State = Starting
		default:
			m.State = Broken
		}
		if m.State != Ready {
			s.expect(m, expected, model, pool)
		}
		m.askAutoscaler(s.flags)
	}
}

// modelFor returns what shows how m will turn out, if anything does. Nodes that came up
// together show each other nothing, so until one is old the remembered shape may know more.
func (k siblings) modelFor(m *Member, remembered *Shape) *Shape {
	if remembered == nil || k.anyOld || instanceTypeIn(remembered.Labels) != m.InstanceType() {
		return k.shape
	}
	if k.shape == nil || k.shape.Allocatable.GPUCount() == 0 && remembered.Allocatable.GPUCount() > 0 {
		return remembered
	}
	return k.shape
}

// lacksExtended is true while a device plugin has yet to report a resource of the template.
// GPUs are judged apart, because one kind may stand in for another.
func lacksExtended(allocatable, template Resources) bool {
	for name := range template.All() {
		if strings.Contains(string(name), "/") && !isGPU(name) && allocatable.Get(name) == 0 {
			return true
		}
	}
	return false
}

// expect gives a node that is not in service the shape that it should come to have.
func (s *survey) expect(m *Member, size Resources, model *Shape, pool *pool) {
	m.Shape.Allocatable = size
	m.Shape.Taints = s.lastingTaints(m.Node)
	model = cmp.Or(model, &Shape{})
	m.Shape.Overhead = m.Shape.Overhead.Plus(model.Overhead.Minus(m.Shape.Overhead)) // The larger of each.
	m.Shape.Labels = overlay(model.Labels, templateOf(pool.settings).Labels, m.Labels)
	if m.Shape.HostPorts == nil {
		m.Shape.HostPorts = model.HostPorts
	}
}
