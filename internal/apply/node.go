package apply

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/keep"
)

// Each attempt reads the node anew, so only a node that changes without pause uses them up.
const patchAttempts = 5

var errUndone = errors.New("an admission webhook or policy undid the change")

// nodeResult is how the write to one node ended.
type nodeResult struct {
	// Node has the action that was taken in the end: none, if the node had changed or gone.
	plan.Node
	version string
	// holds is true if the node is known to carry a hold now, ours or another's.
	holds bool
	// outdated is true if the node has gone, or has changed so that its action no longer applies.
	outdated bool
	err      error
}

// conflictRule gives the action for a node that has changed since it was planned for.
type conflictRule func(planned plan.Node, fresh *inventory.Node) plan.Action

// writeNode patches on condition that the node is as we saw it, and looks again if it is not.
// It does without client-go's RetryOnConflict, which returns nil for a request that timed out.
func (a *Applier) writeNode(ctx context.Context, planned plan.Node, onConflict conflictRule) nodeResult {
	result := nodeResult{Node: planned}
	version, err := a.patch(ctx, planned.Node, planned.Action, planned.Reason)
	for attempt := 1; apierrors.IsConflict(err) && attempt < patchAttempts; attempt++ {
		var fresh *corev1.Node
		if fresh, err = a.cluster.getNode(ctx, planned.Name); err != nil {
			break
		}
		node := inventory.NewNode(fresh)
		if result.Action = onConflict(planned, node); result.Action == "" {
			result.version, result.outdated = node.ResourceVersion, true
			result.holds = node.UID == planned.UID && (node.Hold() == autoscaler.HeldByUs || node.Hold() == autoscaler.HeldByOthers)
			return result
		}
		version, err = a.patch(ctx, node, result.Action, planned.Reason)
	}
	switch {
	case err == nil:
		result.version, result.holds = version, result.Action == plan.Hold
	case apierrors.IsNotFound(err) && !fromWebhook(err):
		result.Action, result.outdated = "", true
	default:
		result.Action, result.err = "", err
	}
	return result
}

// patch makes one try, and returns the node's new resource version.
func (a *Applier) patch(ctx context.Context, node *inventory.Node, action plan.Action, reason keep.Reason) (version string, err error) {
	patch := newNodePatch(node, action, reason)
	encoded, err := json.Marshal(patch)
	if err != nil || a.dryRun {
		return "", err
	}
	patched, err := a.cluster.patchNode(ctx, node.Name, encoded)
	if err != nil {
		return "", err
	}
	// Mutating admission answers with success, whatever it has made of the patch.
	if !tookEffect(action, inventory.NewNode(patched)) {
		return "", errUndone
	}
	return patched.ResourceVersion, nil
}

// holdIfFree goes on with a hold whatever else has changed: one too many does no harm.
func holdIfFree(planned plan.Node, fresh *inventory.Node) plan.Action {
	marker, _ := fresh.Marker()
	switch hold := fresh.Hold(); {
	case fresh.UID != planned.UID, hold == autoscaler.HeldByOthers, hold == autoscaler.OptedOut,
		hold == autoscaler.HeldByUs && marker == string(planned.Reason):
		return ""
	}
	return plan.Hold
}

// ifUnchanged goes on only if nothing that the plan saw has changed, as after a kubelet's heartbeat.
func ifUnchanged(planned plan.Node, fresh *inventory.Node) plan.Action {
	seen := *planned.Node
	if seen.ResourceVersion = fresh.ResourceVersion; !reflect.DeepEqual(&seen, fresh) {
		return ""
	}
	return planned.Action
}
