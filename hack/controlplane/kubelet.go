package controlplane

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
)

// BrokenAnnotation on a node, with any value, keeps the stand-in kubelet from
// making it Ready and from showing its GPUs.
const BrokenAnnotation = "stand-in.bufferkeeper.io/broken"

// KubeletOptions times a node's start, from when the stand-in first sees the node.
type KubeletOptions struct {
	// ReadyAfter is when a node that is not Ready turns Ready.
	ReadyAfter time.Duration
	// DevicesAfter is when the GPUs that HideNewGPUs took show. Negative is never.
	DevicesAfter time.Duration
}

// StartKubelet stands in for the kubelets of all nodes until ctx ends or the
// cluster stops. It makes nodes Ready, lifts their not-ready taint, sets their
// hostname label, runs bound pods and ends terminating ones.
func (c *Cluster) StartKubelet(ctx context.Context, options KubeletOptions) error {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	c.onStop(func() {
		cancel()
		running.Wait()
	})

	core := c.Client.CoreV1()
	nodes := cache.NewListWatchFromClient(core.RESTClient(), "nodes", "", fields.Everything())
	pods := cache.NewListWatchFromClient(core.RESTClient(), "pods", "", fields.OneTermNotEqualSelector("spec.nodeName", ""))
	err := errors.Join(
		control(ctx, &running, nodes, &corev1.Node{}, newNodeStarter(core.Nodes(), options).reconcile),
		control(ctx, &running, pods, &corev1.Pod{}, podRunner{core}.reconcile),
	)
	if err != nil {
		return fmt.Errorf("starting the stand-in kubelet: %w", err)
	}
	return nil
}
