package apply

import (
	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
)

// nodePatch is a JSON merge patch: all that one write changes of a node.
type nodePatch struct {
	Metadata metadataPatch `json:"metadata"`
}

type metadataPatch struct {
	// ResourceVersion makes the patch fail on a node that has changed since.
	ResourceVersion string `json:"resourceVersion"`
	// A nil value removes the annotation.
	Annotations map[string]*string `json:"annotations"`
}

// newNodePatch returns the patch that takes an action on a node as it was seen.
func newNodePatch(node *inventory.Node, action plan.Action, reason keep.Reason) nodePatch {
	hold := node.Autoscaler.Traits().HoldAnnotation
	annotations := map[string]*string{autoscaler.HeldAnnotation: nil}
	switch action {
	case plan.Hold:
		annotations[autoscaler.HeldAnnotation], annotations[hold] = new(string(reason)), new("true")
	case plan.Release:
		annotations[hold] = nil
	}
	return nodePatch{Metadata: metadataPatch{ResourceVersion: node.ResourceVersion, Annotations: annotations}}
}

// tookEffect is true if a patched node is as the action should leave it.
func tookEffect(action plan.Action, patched *inventory.Node) bool {
	return (patched.Hold() == autoscaler.HeldByUs) == (action == plan.Hold)
}
