package karpenter

import (
	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/decode"
)

// Its APIs.
var (
	NodePools  = schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodepools"}
	NodeClaims = NodePools.GroupVersion().WithResource("nodeclaims")
)

// The kinds of its objects.
const (
	NodePoolKind  = "NodePool"
	NodeClaimKind = "NodeClaim"
)

var operators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn, corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

type machineSpec struct {
	Taints        []corev1.Taint                   `json:"taints"`
	StartupTaints []corev1.Taint                   `json:"startupTaints"`
	Requirements  []corev1.NodeSelectorRequirement `json:"requirements"`
}

type nodePool struct {
	Spec struct {
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec machineSpec `json:"spec"`
		} `json:"template"`
		Limits   corev1.ResourceList `json:"limits"`
		Replicas *int64              `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Resources corev1.ResourceList `json:"resources"`
	} `json:"status"`
}

type nodeClaim struct {
	Spec   machineSpec `json:"spec"`
	Status struct {
		NodeName    string              `json:"nodeName"`
		ProviderID  string              `json:"providerID"`
		Capacity    corev1.ResourceList `json:"capacity"`
		Allocatable corev1.ResourceList `json:"allocatable"`
		Conditions  []metav1.Condition  `json:"conditions"`
	} `json:"status"`
}

// read is false for an object that the API's schema would not have let in.
func read[T any](object *unstructured.Unstructured, into *T) bool {
	encoded, err := json.Marshal(object.Object)
	return err == nil && json.Unmarshal(encoded, into, json.WithUnmarshalers(decode.Scalars)) == nil
}

// ReadPool returns a NodePool, or nil if it cannot be read.
func ReadPool(object *unstructured.Unstructured) *autoscaler.Pool {
	var given nodePool
	if !read(object, &given) {
		return nil
	}
	template := given.Spec.Template
	pool := &autoscaler.Pool{
		Kind: NodePoolKind, Name: object.GetName(), Label: NodePoolLabel,
		Labels: labels.Merge(template.Metadata.Labels, labels.Set{NodePoolLabel: object.GetName()}),
		Taints: template.Spec.Taints, StartupTaints: template.Spec.StartupTaints,
		Static: given.Spec.Replicas != nil, Limits: given.Spec.Limits, Used: given.Status.Resources,
	}
	for _, requirement := range template.Spec.Requirements {
		if requirement.Operator == corev1.NodeSelectorOpIn && len(requirement.Values) == 1 {
			pool.Labels[requirement.Key] = requirement.Values[0]
		}
		// One with an operator that is Karpenter's own bounds nothing here.
		if parsed, err := labels.NewRequirement(requirement.Key, operators[requirement.Operator], requirement.Values); err == nil {
			pool.Requirements = append(pool.Requirements, *parsed)
		}
	}
	return pool
}

// ReadClaim returns a NodeClaim, or nil if no machine has been launched for it, or it cannot be read.
func ReadClaim(object *unstructured.Unstructured) *autoscaler.Claim {
	var given nodeClaim
	status := &given.Status
	if !read(object, &given) || status.ProviderID == "" && status.NodeName == "" && !meta.IsStatusConditionTrue(status.Conditions, "Launched") {
		return nil
	}
	return &autoscaler.Claim{
		Name: object.GetName(), Created: object.GetCreationTimestamp().Time, ProviderID: status.ProviderID, NodeName: status.NodeName,
		Labels: object.GetLabels(), Taints: given.Spec.Taints, Capacity: status.Capacity, Allocatable: status.Allocatable,
		Drifted: meta.IsStatusConditionTrue(status.Conditions, "Drifted"), Deleting: object.GetDeletionTimestamp() != nil,
	}
}
