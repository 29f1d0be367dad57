package snapshot

import (
	"iter"
	"sync"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// sink takes the objects of one resource.
type sink interface {
	resource() schema.GroupVersionResource
	// blank returns an object to decode into.
	blank() metav1.Object
	// put does not keep the object itself.
	put(metav1.Object)
	remove(metav1.Object)
	// mark and sweep enclose a list, and drop what it lacked. A relist thus needs no second table.
	mark()
	sweep()
}

type key struct {
	namespace unique.Handle[string]
	name      string
}

func keyOf(object metav1.Object) key {
	return key{unique.Make(object.GetNamespace()), object.GetName()}
}

type row[R any] struct {
	key
	record R
	marked bool
}

// table keeps a slim record R of each object. Its rows are in the order they were
// allocated in, roughly, which makes a pass over them much faster than over a map.
type table[R any] struct {
	gvr       schema.GroupVersionResource
	newObject func() metav1.Object
	slim      func(metav1.Object) R

	mu    sync.Mutex
	rows  []row[R]
	index map[key]int32
}

func newTable[T, R any, Object interface {
	*T
	metav1.Object
}](gvr schema.GroupVersionResource, slim func(Object) R) *table[R] {
	return &table[R]{
		gvr:       gvr,
		newObject: func() metav1.Object { return Object(new(T)) },
		slim:      func(object metav1.Object) R { return slim(object.(Object)) },
		index:     map[key]int32{},
	}
}

func (t *table[R]) resource() schema.GroupVersionResource { return t.gvr }
func (t *table[R]) blank() metav1.Object                  { return t.newObject() }

func (t *table[R]) put(object metav1.Object) {
	added := row[R]{key: keyOf(object), record: t.slim(object)}
	t.mu.Lock()
	defer t.mu.Unlock()
	at, found := t.index[added.key]
	if found {
		t.rows[at] = added
	} else {
		at, t.rows = int32(len(t.rows)), append(t.rows, added)
	}
	t.index[added.key] = at // Also when found, or the index would keep a second copy of the name.
}

func (t *table[R]) remove(object metav1.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at, found := t.index[keyOf(object)]; found {
		t.drop(at)
	}
}

func (t *table[R]) drop(at int32) {
	last, gone := len(t.rows)-1, t.rows[at].key
	t.index[t.rows[last].key] = at
	t.rows[at], t.rows[last] = t.rows[last], row[R]{}
	t.rows = t.rows[:last]
	delete(t.index, gone)
}

func (t *table[R]) mark() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.rows {
		t.rows[i].marked = true
	}
}

func (t *table[R]) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := len(t.rows) - 1; i >= 0; i-- {
		if t.rows[i].marked {
			t.drop(int32(i))
		}
	}
}

// get returns the zero record if there is no such object.
func (t *table[R]) get(namespace, name string) (record R) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at, found := t.index[key{unique.Make(namespace), name}]; found {
		record = t.rows[at].record
	}
	return record
}

func (t *table[R]) records() []R {
	t.mu.Lock()
	defer t.mu.Unlock()
	records := make([]R, len(t.rows))
	for i := range t.rows {
		records[i] = t.rows[i].record
	}
	return records
}

func (t *table[R]) all() iter.Seq2[types.NamespacedName, R] {
	return func(yield func(types.NamespacedName, R) bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, row := range t.rows {
			if !yield(types.NamespacedName{Namespace: row.namespace.Value(), Name: row.name}, row.record) {
				return
			}
		}
	}
}
