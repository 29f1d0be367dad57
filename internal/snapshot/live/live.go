// Package live reads a running cluster, and can prove that what it has read is current.
package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bufferkeeper/buffer-keeper/internal/capacitybuffer"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/internal/kube"
	"github.com/bufferkeeper/buffer-keeper/internal/plan"
	"github.com/bufferkeeper/buffer-keeper/internal/snapshot"
	"github.com/bufferkeeper/buffer-keeper/internal/state"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// Freshness is how old the parts of a view may be. The zero value takes what the watches have.
type Freshness struct {
	StateSince, ClusterSince time.Time
}

// Cluster reads a running cluster. Its methods must not overlap.
type Cluster struct {
	client *kube.Client
	tables *snapshot.Tables
	span   time.Duration

	pods, nodes, state, buffers *mirror
	storage                     []*mirror
	references                  map[plan.Ref]reference

	// ownNodeWrite is the version of our last write to a node, until the mirror has it.
	ownNodeWrite     string
	bufferAPIMissing time.Time
	// stateChanged is when stateData was first seen. A view of the cluster must be no older.
	stateData    string
	stateChanged time.Time
}

type reference struct {
	*mirror
	table *snapshot.WorkloadTable
}

// New keeps watches open between reads that come at the given interval, until Close.
// With an interval of zero it opens none.
func New(client *kube.Client, scope snapshot.Scope, interval time.Duration) *Cluster {
	t := snapshot.NewTables(scope)
	l := &Cluster{client: client, tables: t, references: map[plan.Ref]reference{}}
	if interval > 0 {
		// A watch that stalls is noticed when it should end, so within about two passes.
		l.span = min(max(2*interval, 5*time.Second), time.Minute)
	}
	l.pods, l.nodes = l.mirror(t.Pods, "", ""), l.mirror(t.Nodes, "", "")
	l.state = l.mirror(t.State, scope.Namespace, state.Name)
	l.buffers = &mirror{source: custom{client, capacitybuffer.Resource}, sink: t.Buffers, span: l.span}
	if scope.VolumeLimits {
		for _, sink := range []snapshot.Sink{t.Claims, t.Volumes, t.Classes, t.Limits, t.Attachments} {
			l.storage = append(l.storage, l.mirror(sink, "", ""))
		}
	}
	return l
}

func (l *Cluster) mirror(sink snapshot.Sink, namespace, name string) *mirror {
	return &mirror{source: builtIn{l.client, sink, namespace, name}, sink: sink, span: l.span}
}

// Read fails unless it has all nodes and all pods. Whatever else it lacks is a gap in the view.
func (l *Cluster) Read(ctx context.Context, p *policy.Policy, fresh Freshness) (*snapshot.View, error) {
	if l.state.follower == nil {
		_ = l.state.list(ctx) // If it fails again below, that is a gap.
	}
	l.noteState()

	// Pods come before nodes, so that a list has no pod whose node is yet to come.
	if err := l.pods.sync(ctx, fresh.ClusterSince); err != nil {
		return nil, err
	}
	if err := l.syncNodes(ctx, fresh.ClusterSince); err != nil {
		return nil, err
	}
	view := &snapshot.View{}
	for _, m := range l.storage {
		if err := m.sync(ctx, fresh.ClusterSince); err != nil {
			view.Gaps = append(view.Gaps, err)
		}
	}
	if l.tables.CapacityBuffers {
		l.readBuffers(ctx, view, fresh.ClusterSince)
	}
	view.Workloads = l.lookUp(ctx, plan.References(p, view.Buffers), fresh.ClusterSince)

	// The state comes last, so that as little time as can be lies between the pause switch and a write.
	if err := l.state.sync(ctx, fresh.StateSince); err != nil {
		view.Gaps = append(view.Gaps, err)
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	l.tables.Fill(view)
	view.Time, view.Confirmed = l.client.Now(), l.confirmed()
	for _, m := range l.mirrors() {
		if m.refusal != nil {
			view.Warn(snapshot.WatchRefused, m.sink.Resource().Resource, fmt.Sprintf("%v; until that right is granted, every pass lists them all", m.refusal))
		}
	}
	return view, nil
}

func (l *Cluster) confirmed() time.Time {
	oldest := time.Now()
	for _, m := range l.mirrors() {
		if m != l.state && m.follower != nil && m.confirmed.Before(oldest) {
			oldest = m.confirmed
		}
	}
	if l.noteState(); oldest.Before(l.stateChanged) {
		// Another keeper may have closed an order for a node that came after our nodes were read.
		return time.Time{}
	}
	return oldest
}

func (l *Cluster) noteState() {
	data := ""
	if stored := l.tables.State.Get(l.tables.Namespace, state.Name); stored != nil {
		data = stored.Data[state.DataKey]
	}
	if data != l.stateData {
		l.stateData, l.stateChanged = data, time.Now()
	}
}

// AwaitNodes makes the next view include a write of ours, at that resource version.
func (l *Cluster) AwaitNodes(version string) { l.ownNodeWrite = version }

func (l *Cluster) syncNodes(ctx context.Context, notBefore time.Time) error {
	if l.ownNodeWrite != "" {
		if err := l.nodes.reach(ctx, l.ownNodeWrite); err != nil {
			return err
		}
		l.ownNodeWrite = ""
	}
	return l.nodes.sync(ctx, notBefore)
}

func (l *Cluster) readBuffers(ctx context.Context, view *snapshot.View, notBefore time.Time) {
	// A missing API cannot be watched. It is asked for as often as a watch would be renewed, and for a proof.
	if time.Since(l.bufferAPIMissing) >= l.span || l.bufferAPIMissing.Before(notBefore) {
		err := l.buffers.sync(ctx, notBefore)
		if !apierrors.IsNotFound(err) {
			if view.Buffers = l.tables.OurBuffers(); err != nil {
				view.Gaps = append(view.Gaps, err)
			}
			return
		}
		l.bufferAPIMissing = time.Now()
	}
	view.Warn(snapshot.NoBufferAPI, "", fmt.Sprintf("the cluster does not serve CapacityBuffer in %s: install the autoscaler's CRD, or turn the gate CapacityBuffers off", capacitybuffer.Resource.GroupVersion()))
}

// lookUp follows each object by name, so the other workloads of the cluster cost nothing.
func (l *Cluster) lookUp(ctx context.Context, refs []plan.Ref, notBefore time.Time) map[plan.Ref]plan.Lookup {
	lookups := make(map[plan.Ref]plan.Lookup, len(refs))
	for _, ref := range refs {
		followed, known := l.references[ref]
		if !known {
			table := snapshot.WorkloadKinds[ref.Kind]()
			followed = reference{l.mirror(table, ref.Namespace, ref.Name), table}
			l.references[ref] = followed
		}
		if err := followed.sync(ctx, notBefore); err != nil {
			lookups[ref] = plan.Lookup{Err: err}
		} else {
			lookups[ref] = plan.Lookup{Workload: followed.table.Get(ref.Namespace, ref.Name)}
		}
	}
	maps.DeleteFunc(l.references, func(ref plan.Ref, followed reference) bool {
		_, wanted := lookups[ref]
		if !wanted {
			followed.stop()
		}
		return !wanted
	})
	return lookups
}

func (l *Cluster) mirrors() []*mirror {
	mirrors := append([]*mirror{l.pods, l.nodes, l.state, l.buffers}, l.storage...)
	byName := func(a, b plan.Ref) int { return strings.Compare(a.String(), b.String()) }
	for _, ref := range slices.SortedFunc(maps.Keys(l.references), byName) {
		mirrors = append(mirrors, l.references[ref].mirror)
	}
	return mirrors
}

// Close ends the watches.
func (l *Cluster) Close() {
	for _, m := range l.mirrors() {
		m.stop()
	}
}

// Nodes lists all nodes once.
func Nodes(ctx context.Context, client *kube.Client) ([]*inventory.Node, error) {
	l := New(client, snapshot.Scope{}, 0)
	if err := l.nodes.list(ctx); err != nil {
		return nil, err
	}
	return l.tables.Nodes.Records(), nil
}
