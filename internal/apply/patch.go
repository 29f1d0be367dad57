package apply

import (
	"context"
	"encoding/json"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/bufferkeeper/buffer-keeper/internal/kube"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/utilization"
)

// written is the end of one node's write.
type written struct {
	// Node has the action that was taken in the end: none, if the node had changed or gone.
	plan.Node
	version string
	// holds is true if the node is known to carry a hold now, ours or another's.
	holds bool
	err   error
}

// rethink gives the action for a node that has changed since it was planned for.
type rethink func(planned plan.Node, fresh *utilization.Node) plan.Action

// writeNode patches on condition that the node is as we saw it, and looks again if it is not.
func (a *Applier) writeNode(ctx context.Context, planned plan.Node, again rethink) written {
	result, node := written{Node: planned}, planned.Node
	result.err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if node == nil {
			fresh, err := a.client.Nodes().Get(ctx, planned.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			node = utilization.NewNode(fresh)
			result.Action, result.version = again(planned, node), fresh.ResourceVersion
			result.holds = node.UID == planned.UID && (node.Hold() == utilization.HeldByUs || node.Hold() == utilization.HeldByOthers)
		}
		if result.Action == "" {
			return nil
		}
		version, err := a.patch(ctx, node, result.Action, planned.Reason)
		if node = nil; err == nil {
			result.version, result.holds = version, result.Action == plan.Hold
		}
		return err
	})
	if result.err != nil {
		result.Action = ""
	}
	if apierrors.IsNotFound(result.err) {
		result.err = nil
	}
	return result
}

func (a *Applier) patch(ctx context.Context, node *utilization.Node, action plan.Action, reason plan.Reason) (version string, err error) {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
			// A nil value removes the annotation.
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	annotations := map[string]*string{utilization.HeldAnnotation: nil}
	switch action {
	case plan.Hold:
		annotations[utilization.HeldAnnotation], annotations[utilization.ScaleDownDisabledAnnotation] = new(string(reason)), new("true")
	case plan.Release:
		annotations[utilization.ScaleDownDisabledAnnotation] = nil
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = node.ResourceVersion, annotations
	encoded, err := json.Marshal(patch)
	if err != nil || a.dryRun {
		return "", err
	}
	patched, err := a.client.Nodes().Patch(ctx, node.Name, types.MergePatchType, encoded, metav1.PatchOptions{FieldManager: kube.Component})
	if err != nil {
		return "", err
	}
	return patched.ResourceVersion, nil
}

// holdIfFree goes on with a hold whatever else has changed: one too many does no harm.
func holdIfFree(planned plan.Node, fresh *utilization.Node) plan.Action {
	marker, _ := fresh.Marker()
	switch hold := fresh.Hold(); {
	case fresh.UID != planned.UID, hold == utilization.HeldByOthers, hold == utilization.LetGo,
		hold == utilization.HeldByUs && marker == string(planned.Reason):
		return ""
	}
	return plan.Hold
}

// ifUnchanged goes on only if nothing that the plan saw has changed, as after a kubelet's heartbeat.
func ifUnchanged(planned plan.Node, fresh *utilization.Node) plan.Action {
	seen := *planned.Node
	if seen.ResourceVersion = fresh.ResourceVersion; !reflect.DeepEqual(&seen, fresh) {
		return ""
	}
	return planned.Action
}
