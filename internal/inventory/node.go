// Package inventory keeps slim records of nodes and pods, sorts nodes into groups and
// states, and sums what their pods request. It does no I/O and reads no clock.
package inventory

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Longer annotations name no group, and some run to kilobytes.
const maxAnnotationBytes = 253

// Node is what the decision needs of a node. Treat it as read-only.
type Node struct {
	Name            string
	UID             types.UID
	ResourceVersion string
	Created         time.Time
	Labels          map[string]string
	Taints          []corev1.Taint
	Allocatable     Resources

	name        unique.Handle[string]
	annotations map[string]string
	capacity    Resources
	providerID  string
	ready       bool
	cordoned    bool
	deleting    bool

	// Every pass asks for these, and at 5,000 nodes the look-ups would be a fifth of it.
	hold                      Hold
	marker, instanceType      string
	marked                    bool
	ofKarpenter, virtual      bool
	controlPlane, hasGPULabel bool
	gpuSign                   bool
}

// NewNode keeps no reference to node.
func NewNode(node *corev1.Node) *Node {
	n := &Node{
		Name:            node.Name,
		name:            unique.Make(node.Name),
		UID:             node.UID,
		ResourceVersion: node.ResourceVersion,
		Created:         node.CreationTimestamp.Time,
		Labels:          make(map[string]string, len(node.Labels)),
		Taints:          slices.Clone(node.Spec.Taints),
		Allocatable:     NewResources(node.Status.Allocatable),
		annotations:     make(map[string]string, len(node.Annotations)),
		capacity:        NewResources(node.Status.Capacity),
		providerID:      node.Spec.ProviderID,
		cordoned:        node.Spec.Unschedulable,
		deleting:        node.DeletionTimestamp != nil,
		ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
	for key, value := range node.Labels {
		n.Labels[unique.Make(key).Value()] = unique.Make(value).Value()
	}
	for key, value := range node.Annotations {
		if len(value) > maxAnnotationBytes {
			value = ""
		}
		n.annotations[unique.Make(key).Value()] = value
	}
	n.marker, n.marked = n.annotations[HeldAnnotation]
	n.hold, n.instanceType = n.readHold(), instanceTypeIn(n.Labels)
	n.ofKarpenter, n.virtual = n.hasLabel(karpenterPoolLabel), n.isVirtual()
	n.controlPlane = slices.ContainsFunc(controlPlaneRoles, n.hasLabel)
	n.hasGPULabel = slices.ContainsFunc(allGPULabels, func(known gpuLabel) bool { return n.hasLabel(known.label) })
	n.gpuSign = n.hasGPULabel || n.Labels[gpuOperatorLabel] == "true"
	return n
}

// Hold says what a node's scale-down-disabled annotation means, and whose it is.
type Hold string

// The kinds of hold.
const (
	NotHeld      Hold = "NotHeld"
	HeldByUs     Hold = "HeldByUs"
	HoldErased   Hold = "HoldErased" // Only our marker is left.
	HeldByOthers Hold = "HeldByOthers"
	LetGo        Hold = "LetGo" // Someone else has the annotation, and does not hold the node.
)

// Hold is what the node's annotations say.
func (n *Node) Hold() Hold { return n.hold }

func (n *Node) readHold() Hold {
	value, annotated := n.annotations[ScaleDownDisabledAnnotation]
	_, marked := n.Marker()
	claimed := slices.ContainsFunc(otherToolsMarkers, func(key string) bool {
		_, found := n.annotations[key]
		return found
	})
	switch {
	case value == "true" && marked && !claimed:
		return HeldByUs
	case value == "true":
		return HeldByOthers
	case annotated || claimed:
		return LetGo
	case marked:
		return HoldErased
	}
	return NotHeld
}

// Marker returns the reason in our marker, if the node has one.
func (n *Node) Marker() (reason string, found bool) {
	return n.marker, n.marked
}

// InstanceType is empty if the node does not tell it.
func (n *Node) InstanceType() string { return n.instanceType }

func instanceTypeIn(labels map[string]string) string {
	return cmp.Or(labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelInstanceType])
}

// OfKarpenter is true for nodes whose autoscaler ignores holds.
func (n *Node) OfKarpenter() bool { return n.ofKarpenter }

// NamesNodePool is true for the labels of a node of Karpenter.
func NamesNodePool(labels map[string]string) bool {
	_, found := labels[karpenterPoolLabel]
	return found
}

// MissingGPULabel returns the label that Cluster Autoscaler needs to wait for this node's
// GPUs, or nothing if the node has such a label or must not get one.
func (n *Node) MissingGPULabel() string { return n.missingGPULabel(n.Allocatable) }

func (n *Node) missingGPULabel(size Resources) string {
	// With the label, a node that has only split or shared GPUs would be unready to it for ever.
	if _, known := size.autoscalerGPU(); n.hasGPULabel || size.GPUCount() > 0 && !known {
		return ""
	}
	for _, known := range allGPULabels {
		if known.providerID == "" || !strings.HasPrefix(n.providerID, known.providerID) {
			continue
		}
		// Its nodes have their cloud's provider ID, whichever provider the autoscaler runs with.
		if _, ofClusterAPI := n.annotations[clusterAPIMachineAnnotation]; ofClusterAPI {
			return clusterAPIGPULabel + " or " + known.label
		}
		return known.label
	}
	var usual []string
	for _, known := range gpuLabels {
		usual = append(usual, known.label)
	}
	return strings.Join(usual, " or ")
}

func (n *Node) hasLabel(key string) bool {
	_, found := n.Labels[key]
	return found
}

func (n *Node) hasTaint(patterns taintPatterns) bool {
	return slices.ContainsFunc(n.Taints, patterns.match)
}

// zone also returns the label that tells it, for selecting by.
func (n *Node) zone() (key, zone string) {
	if zone := n.Labels[corev1.LabelFailureDomainBetaZone]; zone != "" && !n.hasLabel(corev1.LabelTopologyZone) {
		return corev1.LabelFailureDomainBetaZone, zone
	}
	return corev1.LabelTopologyZone, n.Labels[corev1.LabelTopologyZone]
}

func (n *Node) isVirtual() bool {
	return n.Labels["type"] == "virtual-kubelet" || n.Labels["eks.amazonaws.com/compute-type"] == "fargate" ||
		n.hasTaint(taintPatterns{"virtual-kubelet.io/provider"})
}

// repels is true for the taints that keep pods off a node.
func repels(taint corev1.Taint) bool {
	return taint.Effect != corev1.TaintEffectPreferNoSchedule
}
