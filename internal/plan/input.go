// Package plan is the decision. A snapshot, a policy, the stored state and a time go in;
// a plan and the next state come out as values. It does no I/O and changes none of its inputs.
package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	"github.com/bufferkeeper/buffer-keeper/internal/inventory"
	"github.com/bufferkeeper/buffer-keeper/policy"
)

// Input is all that a decision depends on.
type Input struct {
	Snapshot
	Policy *policy.Policy
	// Namespace is where our placeholders live.
	Namespace string
	// Refusing nodes turned a hold down lately, so others are preferred.
	Refusing sets.Set[string]
}

// Snapshot is the cluster at one time.
type Snapshot struct {
	Time      time.Time
	Nodes     []*inventory.Node
	Pods      []*inventory.Pod
	State     State
	Workloads map[Ref]Lookup
	Buffers   []Buffer
	// Storage is nil unless attach limits are checked.
	Storage *fit.Storage
	// Gaps are the parts that could not be read. With any, holds are added, and nothing
	// is released, ordered or stored.
	Gaps []error
}

// Kind is a kind of object that shows a slot's pod.
type Kind string

// The kinds that a slot can refer to.
const (
	PodTemplate Kind = "PodTemplate"
	Deployment  Kind = "Deployment"
	StatefulSet Kind = "StatefulSet"
	ReplicaSet  Kind = "ReplicaSet"
	Job         Kind = "Job"
)

// Ref names an object that shows a slot's pod.
type Ref struct {
	Kind            Kind
	Namespace, Name string
}

func (r Ref) String() string { return string(r.Kind) + " " + r.Namespace + "/" + r.Name }

// Workload is what a slot takes from the object that it refers to.
type Workload struct {
	Template   corev1.PodTemplateSpec `json:"template"`
	Replicas   int32                  `json:"replicas,omitempty"`
	Generation int64                  `json:"-"`
}

// Lookup is the result of reading a Ref. With neither field set, there is no such object.
type Lookup struct {
	Workload *Workload
	Err      error
}
