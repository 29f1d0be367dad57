package karpenter

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// journal has every change to a node, claim or pod. So a test can judge each moment
// that there was, however slow the machine is, and needs no sampling.
type journal struct {
	mu      sync.Mutex
	changes []change
}

type change struct {
	// revision orders the changes of all kinds, as they have one etcd.
	revision int
	seen     time.Time
	object   client.Object
	deleted  bool
}

func startJournal(r *rig.Rig) *journal {
	r.T.Helper()
	j := &journal{}
	informers, err := cache.New(r.Config, cache.Options{})
	rig.Must(r.T, err)
	for _, kind := range []client.Object{&corev1.Node{}, &corev1.Pod{}, &karpv1.NodeClaim{}} {
		informer, err := informers.GetInformer(r.T.Context(), kind)
		rig.Must(r.T, err)
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { j.record(object, false) },
			UpdateFunc: func(_, object any) { j.record(object, false) },
			DeleteFunc: func(object any) { j.record(object, true) },
		})
		rig.Must(r.T, err)
	}
	go func() { _ = informers.Start(r.T.Context()) }() // It fails only if started twice.
	informers.WaitForCacheSync(r.T.Context())
	return j
}

func (j *journal) record(changed any, deleted bool) {
	if missed, ok := changed.(toolscache.DeletedFinalStateUnknown); ok {
		changed = missed.Obj
	}
	object := changed.(client.Object)
	revision, _ := strconv.Atoi(object.GetResourceVersion())
	j.mu.Lock()
	defer j.mu.Unlock()
	j.changes = append(j.changes, change{revision, time.Now(), object, deleted})
}

// moments yields the cluster after each change. It yields the same value each time.
func (j *journal) moments() iter.Seq[*moment] {
	j.mu.Lock()
	slices.SortStableFunc(j.changes, func(a, b change) int { return cmp.Compare(a.revision, b.revision) })
	changes := slices.Clone(j.changes)
	j.mu.Unlock()
	return func(yield func(*moment) bool) {
		m := newMoment()
		for _, c := range changes {
			if m.apply(c); !yield(m) {
				return
			}
		}
	}
}

func (j *journal) now() *moment {
	last := newMoment()
	for m := range j.moments() {
		last = m
	}
	return last
}

// leastFreeSince is the least free share of CPU from a moment on.
func (j *journal) leastFreeSince(start *moment) float64 {
	least := start.freeShare()
	for m := range j.moments() {
		if m.revision > start.revision {
			least = min(least, m.freeShare())
		}
	}
	return least
}

// story has a line for each moment at which a node or a placeholder came, changed its role or went.
func (j *journal) story() (lines string) {
	var last string
	for m := range j.moments() {
		roles := fmt.Sprint(len(m.claims), len(m.nodes), m.countNodes(isSpare), m.countNodes(takesPods), m.countPods(isPlaceholder))
		if roles != last {
			lines, last = lines+fmt.Sprintln(m.seen.Format("15:04:05.0"), m), roles
		}
	}
	return lines
}

// totals count from the start of a test.
type totals struct {
	// bought and removed count NodeClaims, and marked the nodes that became spares.
	bought, removed, marked int
	// evicted and unschedulable count the pods of the workload.
	evicted, unschedulable int
}

func (m *moment) apply(c change) {
	m.revision, m.seen, m.changed = c.revision, c.seen, c.object
	switch object := c.object.(type) {
	case *karpv1.NodeClaim:
		m.bought += became(m.claims, object, func(*karpv1.NodeClaim) bool { return true })
		m.removed += became(m.claims, object, func(claim *karpv1.NodeClaim) bool { return claim.DeletionTimestamp != nil })
		store(m.claims, object, c.deleted)
	case *corev1.Node:
		m.marked += became(m.nodes, object, isSpare)
		store(m.nodes, object, c.deleted)
	case *corev1.Pod:
		if isWorkload(object) {
			m.evicted += became(m.pods, object, isEvicted)
			m.unschedulable += became(m.pods, object, isUnschedulable)
		}
		store(m.pods, object, c.deleted)
	}
}

// became is 1 if the object matches, and its former version did not.
func became[T client.Object](objects map[types.UID]T, object T, matches func(T) bool) int {
	if former, known := objects[object.GetUID()]; matches(object) && (!known || !matches(former)) {
		return 1
	}
	return 0
}

func store[T client.Object](objects map[types.UID]T, object T, deleted bool) {
	if objects[object.GetUID()] = object; deleted {
		delete(objects, object.GetUID())
	}
}
