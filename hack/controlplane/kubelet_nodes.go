package controlplane

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

type nodeStarter struct {
	nodes   corev1client.NodeInterface
	options KubeletOptions

	mu sync.Mutex
	// firstSeen stands in for creation times, which are cut to whole seconds.
	firstSeen map[types.UID]time.Time
}

func newNodeStarter(nodes corev1client.NodeInterface, options KubeletOptions) *nodeStarter {
	return &nodeStarter{nodes: nodes, options: options, firstSeen: map[types.UID]time.Time{}}
}

func (s *nodeStarter) reconcile(ctx context.Context, node *corev1.Node) (next time.Duration, err error) {
	before := node.DeepCopy()
	age := s.age(node)
	due := func(after time.Duration) bool {
		if left := after - age; left > 0 && (next == 0 || left < next) {
			next = left
		}
		return age >= after
	}

	// The autoscaler's kwok provider copies its template's hostname to every node.
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	started := false
	if !metav1.HasAnnotation(node.ObjectMeta, BrokenAnnotation) {
		if started = due(s.options.ReadyAfter); started {
			makeReady(node)
		}
		if s.options.DevicesAfter >= 0 && due(s.options.DevicesAfter) {
			if err := showGPUs(node); err != nil {
				return 0, err
			}
		}
	}
	switch {
	case !equality.Semantic.DeepEqual(before, node):
		// A node's status update carries its labels and annotations too.
		_, err = s.nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	case started && slices.ContainsFunc(node.Spec.Taints, isNotReadyTaint):
		// This is the work of the node lifecycle controller, which does not run.
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isNotReadyTaint)
		_, err = s.nodes.Update(ctx, node, metav1.UpdateOptions{})
	}
	return next, err
}

func isNotReadyTaint(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }

func (s *nodeStarter) age(node *corev1.Node) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, seen := s.firstSeen[node.UID]; !seen {
		s.firstSeen[node.UID] = time.Now()
	}
	return time.Since(s.firstSeen[node.UID])
}

func makeReady(node *corev1.Node) {
	conditions := node.Status.Conditions
	i := slices.IndexFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	switch {
	case i < 0:
		node.Status.Conditions = append(conditions, readyCondition())
	case conditions[i].Status != corev1.ConditionTrue:
		conditions[i] = readyCondition()
	}
}
