package report

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/kube"
)

// statusStore writes the status ConfigMap, and reads it only to learn what it last held.
type statusStore struct {
	client    *kube.Client
	namespace string
	// object is nil while the ConfigMap is not known to exist.
	object *corev1.ConfigMap
	stored Status
}

func (s *statusStore) load(ctx context.Context) error {
	s.object, s.stored = nil, Status{}
	object, err := s.client.ConfigMaps(s.namespace).Get(ctx, statusName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	s.object = object
	if stored, err := decodeStatus(object); err == nil {
		s.stored = *stored
	}
	return nil
}

func (s *statusStore) save(ctx context.Context, status Status) error {
	if status.Time.Sub(s.stored.Time).Abs() < heartbeat && status.timeless() == s.stored.timeless() {
		return nil
	}
	err := s.write(ctx, status)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && s.object != nil {
		if err = s.load(ctx); err == nil {
			err = s.write(ctx, status)
		}
	}
	if err == nil || apierrors.IsNotFound(err) { // The pass has warned of a missing namespace.
		s.stored = status
		return nil
	}
	return fmt.Errorf("cannot write ConfigMap %s/%s: %w", s.namespace, statusName, err)
}

func (s *statusStore) write(ctx context.Context, status Status) error {
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	configMaps, data := s.client.ConfigMaps(s.namespace), map[string]string{statusKey: string(encoded)}
	var object *corev1.ConfigMap
	if s.object == nil {
		object, err = configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: kube.OwnObject(statusName), Data: data}, metav1.CreateOptions{FieldManager: kube.Component})
	} else {
		object, err = configMaps.Update(ctx, &corev1.ConfigMap{ObjectMeta: s.object.ObjectMeta, Data: data}, metav1.UpdateOptions{FieldManager: kube.Component})
	}
	if err == nil {
		s.object = object
	}
	return err
}

// reference is what events about groups and passes are put on.
func (s *statusStore) reference() corev1.ObjectReference {
	reference := corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.namespace, Name: statusName}
	if s.object != nil {
		reference.UID = s.object.UID
	}
	return reference
}
