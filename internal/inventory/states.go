package inventory

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
		slices.SortFunc(m.Shape.HostPorts, comparePorts)
		m.Shape.Allocatable, m.Shape.Labels, m.Shape.Taints = m.Allocatable, m.Labels, m.Taints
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

	threshold, _ := s.policy.Autoscaler.UtilizationThreshold.Rat().Float64()
	gpuThreshold, _ := s.policy.Autoscaler.GPUUtilizationThreshold.Rat().Float64()
	template := NewResources(templateOf(pool.settings).Allocatable)
	for _, m := range pool.members {
		kind, young := byType[m.InstanceType()], isYoung(m)
		model := kind.modelFor(m, pool.remembered)
		expected := expectedSize(m, model, pool.settings)
		m.UnknownGPUs = young && !kind.anyOld && expected.GPUCount() == 0 && m.gpuSign
		lacksDevices := m.UnknownGPUs || m.Allocatable.GPUCount() == 0 && expected.GPUCount() > 0 ||
			young && lacksExtended(m.Allocatable, template)

		switch {
		case m.deleting || m.hasTaint(s.leaving) || m.cordoned && !young:
			m.State = Leaving
		case m.ready && !m.cordoned && !m.hasTaint(s.startup) && !lacksDevices:
			m.State = Ready
		case young:
			m.State = Starting
		default:
			m.State = Broken
		}
		if m.State != Ready {
			s.expect(m, expected, model, pool)
		}
		m.judgeLoad(s.policy.Autoscaler, threshold, gpuThreshold)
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

// lastingTaints are those that the group's next node will have too.
func (s *survey) lastingTaints(node *Node) []corev1.Taint {
	var lasting []corev1.Taint
	for _, taint := range node.Taints {
		if repels(taint) && !s.startup.match(taint) && !s.leaving.match(taint) && !conditionTaints.match(taint) {
			lasting = append(lasting, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	return lasting
}

func comparePorts(a, b corev1.ContainerPort) int {
	return cmp.Or(cmp.Compare(a.HostPort, b.HostPort), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.HostIP, b.HostIP))
}
