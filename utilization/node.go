// Package utilization keeps slim records of nodes and pods, sorts nodes into groups and
// states, and sums what their pods request. It does no I/O and reads no clock.
//
// It is the stable face of the records that the keeper decides on, which change with the keeper.
package utilization

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/clusterautoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/karpenter"
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/known"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
)

// The keys that buffer-keeper writes.
const (
	// ScaleDownDisabledAnnotation, with the value "true", stops Cluster Autoscaler from removing a node.
	ScaleDownDisabledAnnotation = clusterautoscaler.ScaleDownDisabledAnnotation
	// HeldAnnotation marks a hold as ours. Its value is the reason.
	HeldAnnotation = autoscaler.HeldAnnotation
	// PlaceholderLabel marks the pods that ask for new nodes.
	PlaceholderLabel = inventory.PlaceholderLabel
	// SafeToEvictAnnotation tells Cluster Autoscaler whether it may move a pod.
	SafeToEvictAnnotation = clusterautoscaler.SafeToEvictAnnotation
)

// Node is what the decision needs of a node. Treat it as read-only.
type Node struct {
	Name            string
	UID             types.UID
	ResourceVersion string
	Created         time.Time
	Labels          map[string]string
	Taints          []corev1.Taint
	Allocatable     Resources

	record inventory.Node
}

// NewNode keeps no reference to node.
func NewNode(node *corev1.Node) *Node {
	n := inventory.NewNode(node)
	return &Node{n.Name, n.UID, n.ResourceVersion, n.Created, n.Labels, n.Taints, Resources{n.Allocatable}, *n}
}

func (n *Node) internal() *inventory.Node {
	record := n.record
	record.Name, record.Created, record.Labels, record.Taints, record.Allocatable = n.Name, n.Created, n.Labels, n.Taints, n.Allocatable.amounts
	record.Autoscaler = known.Of(n.Labels)
	return &record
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
func (n *Node) Hold() Hold { return Hold(n.record.HoldAs(clusterautoscaler.Autoscaler{})) }

// Marker returns the reason in our marker, if the node has one.
func (n *Node) Marker() (reason string, found bool) { return n.record.Marker() }

// InstanceType is empty if the node does not tell it.
func (n *Node) InstanceType() string { return n.record.InstanceType() }

// OfKarpenter is true for the nodes of a NodePool.
func (n *Node) OfKarpenter() bool {
	_, found := n.Labels[karpenter.NodePoolLabel]
	return found
}

// MissingGPULabel returns the label that Cluster Autoscaler needs to wait for this node's
// GPUs, or nothing if the node has such a label or must not get one.
func (n *Node) MissingGPULabel() string { return n.internal().MissingGPULabel(n.Allocatable.amounts) }
