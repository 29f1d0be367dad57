package apply

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bufferkeeper/buffer-keeper/internal/kube"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
	"github.com/bufferkeeper/buffer-keeper/internal/state"
)

// storage says how the stored state stands to a plan.
type storage int

const (
	// unsaved: the write failed, so no placeholder may follow from the plan.
	unsaved storage = iota
	// overtaken: someone else wrote first, perhaps the pause switch, so the plan is stale.
	overtaken
	current
)

// nextState returns nil if the stored state needs no write. It is made even when empty, for pause to find.
func nextState(view *snapshot.View, p *plan.Plan) (*corev1.ConfigMap, error) {
	if len(view.Gaps) > 0 {
		return nil, nil
	}
	next, err := state.Encode(p.Next)
	if err != nil {
		return nil, err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: kube.OwnObject(state.Name)}
	if view.Stored != nil {
		if last, err := state.Encode(view.State); err != nil || last == next {
			return nil, err
		}
		configMap = view.Stored.DeepCopy()
	}
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	configMap.Data[state.DataKey] = next
	return configMap, nil
}

func (a *Applier) store(ctx context.Context, w *Work, out *Outcome) storage {
	err, isNew := w.stateErr, w.View.Stored == nil
	switch configMaps := a.client.ConfigMaps(a.namespace); {
	case w.state == nil || a.dryRun:
	case isNew:
		_, err = configMaps.Create(ctx, w.state, metav1.CreateOptions{FieldManager: kube.Component})
	default:
		_, err = configMaps.Update(ctx, w.state, metav1.UpdateOptions{FieldManager: kube.Component})
	}
	if err == nil {
		return current
	}

	if isNew && apierrors.IsNotFound(err) && len(w.Plan.CreatePlaceholders) == 0 {
		out.warn(NoNamespace, a.namespace, fmt.Sprintf("namespace %s does not exist, so only holding works: for refill, pause and status, create it or give --namespace", a.namespace))
		return unsaved
	}
	if (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)) && !fromWebhook(err) {
		return overtaken
	}
	out.fail(fmt.Errorf("cannot store ConfigMap %s/%s: %w", a.namespace, state.Name, err))
	return unsaved
}

// SetPaused turns the switch that every keeper of the namespace reads before it writes.
func SetPaused(ctx context.Context, client *kube.Client, namespace string, paused bool) error {
	patch := fmt.Sprintf(`{"data":{%q:"%t"}}`, state.PausedKey, paused)
	_, err := client.ConfigMaps(namespace).Patch(ctx, state.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: kube.Component})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("no keeper has run in namespace %s, which has no ConfigMap %s: check --namespace and --context", namespace, state.Name)
	}
	return err
}
