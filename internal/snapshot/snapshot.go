// Package snapshot reads a cluster, live or from dumps, into slim records.
package snapshot

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/state"
)

// Scope says what a snapshot takes in beyond nodes and pods.
type Scope struct {
	// Namespace holds our state.
	Namespace                     string
	CapacityBuffers, VolumeLimits bool
}

// View is a snapshot, with what was noticed while it was read.
type View struct {
	plan.Snapshot
	// Stored is the ConfigMap that the state came from, if there is one.
	Stored   *corev1.ConfigMap
	Warnings []plan.Warning
	// Confirmed is when the oldest of its parts was known to be current. The state and parts that failed do not count.
	Confirmed time.Time
}

// The warnings of a view.
const (
	NoPods       plan.WarningReason = "NoPods"
	UnknownNodes plan.WarningReason = "UnknownNodes"
	NoBufferAPI  plan.WarningReason = "NoCapacityBufferAPI"
	WatchRefused plan.WarningReason = "WatchRefused"
)

func (v *View) warn(reason plan.WarningReason, subject, message string) {
	v.Warnings = append(v.Warnings, plan.Warning{Reason: reason, Subject: subject, Message: message})
}

// tables are all that a snapshot is made of, but for the objects that slots refer to.
type tables struct {
	Scope
	nodes       *table[*inventory.Node]
	pods        *table[*inventory.Pod]
	state       *table[*corev1.ConfigMap]
	buffers     *table[*plan.Buffer]
	limits      *table[fit.AttachLimits]
	claims      *table[fit.Claim]
	volumes     *table[fit.Volume]
	classes     *table[fit.Class]
	attachments *table[fit.Attachment]
}

func newTables(scope Scope) *tables {
	core, storage := corev1.SchemeGroupVersion.WithResource, storagev1.SchemeGroupVersion.WithResource
	return &tables{
		Scope:       scope,
		nodes:       newTable(core("nodes"), inventory.NewNode),
		pods:        newTable(core("pods"), inventory.NewPod),
		state:       newTable(core("configmaps"), onlyState),
		buffers:     newTable(BufferResource, newBuffer),
		limits:      newTable(storage("csinodes"), fit.NewAttachLimits),
		claims:      newTable(core("persistentvolumeclaims"), fit.NewClaim),
		volumes:     newTable(core("persistentvolumes"), fit.NewVolume),
		classes:     newTable(storage("storageclasses"), fit.NewClass),
		attachments: newTable(storage("volumeattachments"), fit.NewAttachment),
	}
}

func onlyState(configMap *corev1.ConfigMap) *corev1.ConfigMap {
	if configMap.Name != state.Name {
		return nil
	}
	return configMap.DeepCopy()
}

func (t *tables) ourBuffers() (ours []plan.Buffer) {
	for _, buffer := range t.buffers.all() {
		if buffer != nil && t.CapacityBuffers {
			ours = append(ours, *buffer)
		}
	}
	return ours
}

// fill copies the records into a view, which later changes then leave alone.
func (t *tables) fill(view *View) {
	view.Pods, view.Nodes = t.pods.records(), t.nodes.records()

	var err error
	view.Stored = t.state.get(t.Namespace, state.Name)
	if view.State, err = state.Decode(view.Stored); err != nil {
		view.Gaps = append(view.Gaps, err)
	}

	if !t.VolumeLimits {
		return
	}
	view.Storage = &fit.Storage{
		Limits:      maps.Collect(t.limits.all()),
		Claims:      maps.Collect(t.claims.all()),
		Volumes:     maps.Collect(t.volumes.all()),
		Classes:     maps.Collect(t.classes.all()),
		Attachments: map[string][]fit.Attachment{},
	}
	for _, attachment := range t.attachments.all() {
		view.Storage.Attachments[attachment.Node] = append(view.Storage.Attachments[attachment.Node], attachment)
	}
}
