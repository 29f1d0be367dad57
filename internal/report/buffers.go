package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bufferkeeper/buffer-keeper/internal/kube"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
)

// The conditions that the autoscaler sets on the buffers that it serves.
const (
	readyCondition        = "ReadyForProvisioning"
	provisioningCondition = "Provisioning"
)

// reportBuffers writes each status that has changed, and returns a notice for each changed reason.
func reportBuffers(ctx context.Context, client *kube.Client, p *plan.Plan) (news []notice, err error) {
	var failures []error
	for _, buffer := range p.Buffers {
		status := bufferStatus(buffer, p.Time)
		if equality.Semantic.DeepEqual(status, buffer.Status) {
			continue
		}
		if failed := patchBuffer(ctx, client, buffer.NamespacedName, status); apierrors.IsNotFound(failed) {
			continue
		} else if failed != nil {
			failures = append(failures, fmt.Errorf("cannot write the status of CapacityBuffer %s: %w", buffer, failed))
			if mayBeOfOneBuffer(failed) {
				continue
			}
			break
		}
		if last := meta.FindStatusCondition(buffer.Status.Conditions, provisioningCondition); last == nil || last.Reason != string(buffer.Reason) {
			news = append(news, bufferNotice(buffer))
		}
	}
	return news, JoinErrors(failures)
}

// mayBeOfOneBuffer is true for the answers of validation and admission. A server that
// is down or busy is not asked again for every buffer.
func mayBeOfOneBuffer(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsInternalError(err)
}

func patchBuffer(ctx context.Context, client *kube.Client, name types.NamespacedName, status plan.BufferStatus) error {
	patch, err := json.Marshal(map[string]plan.BufferStatus{"status": status})
	if err != nil {
		return err
	}
	_, err = client.Custom.Resource(snapshot.BufferResource).Namespace(name.Namespace).
		Patch(ctx, name.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.Component}, "status")
	return err
}

// isServed is true if the buffer's room is there, or on its way.
func isServed(reason plan.BufferReason) bool {
	return reason == plan.RoomIsFree || slices.Contains([]plan.Result{plan.WaitingForPods, plan.WaitingForNodes, plan.Ordering}, plan.Result(reason))
}

func bufferStatus(buffer plan.BufferOutcome, now time.Time) plan.BufferStatus {
	status := plan.BufferStatus{ProvisioningStrategy: plan.Strategy, Conditions: slices.Clone(buffer.Status.Conditions)}
	set := func(name string, holds bool, reason, message string) {
		condition := metav1.Condition{
			Type: name, Status: metav1.ConditionFalse, Reason: reason, Message: message,
			ObservedGeneration: buffer.Generation, LastTransitionTime: metav1.NewTime(now),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	if buffer.Workload == nil {
		set(readyCondition, false, string(buffer.Reason), buffer.Message)
	} else {
		set(readyCondition, true, "AttributesSetSuccessfully", cmp.Or(buffer.Stale, "the pod's shape and count are known"))
		status.Replicas = new(int32(buffer.Wanted))
		if ref := buffer.Slot.PodTemplateRef; ref != nil {
			status.PodTemplateRef = &corev1.LocalObjectReference{Name: ref.Name}
			if status.PodTemplateGeneration = buffer.Status.PodTemplateGeneration; buffer.Stale == "" {
				status.PodTemplateGeneration = &buffer.Workload.Generation
			}
		}
	}
	set(provisioningCondition, isServed(buffer.Reason), string(buffer.Reason), buffer.Message)
	return status
}

func bufferNotice(buffer plan.BufferOutcome) notice {
	return notice{
		about: corev1.ObjectReference{
			APIVersion: snapshot.BufferResource.GroupVersion().String(), Kind: snapshot.BufferKind,
			Namespace: buffer.Namespace, Name: buffer.Name, UID: buffer.UID,
		},
		reason:  string(buffer.Reason),
		message: fmt.Sprintf("CapacityBuffer %s: %s", buffer, buffer.Message),
		trouble: !isServed(buffer.Reason),
		topic:   fmt.Sprint(buffer.Reason, " ", buffer.UID),
	}
}
