package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/kube"
)

func (b *bench) fill(ctx context.Context, cluster *controlplane.Cluster) error {
	version, err := cluster.Client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	pods := b.nodes * b.podsPerNode
	fmt.Printf("Kubernetes %s with %d nodes and %d pods", version, b.nodes, pods)
	began, core, create := time.Now(), cluster.Client.CoreV1(), metav1.CreateOptions{}

	err = inParallel(ctx, namespaces+1, func(i int) error {
		name := namespaceName(i)
		if i == namespaces {
			name = kube.DefaultNamespace
		}
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, create)
		return err
	})
	if err != nil {
		return err
	}
	err = inParallel(ctx, b.nodes, func(i int) error {
		_, err := core.Nodes().Create(ctx, newNode(i), create)
		return err
	})
	if err != nil {
		return err
	}
	var size int
	err = inParallel(ctx, pods, func(i int) error {
		pod := newPod(i, b.nodes)
		stored, err := core.Pods(pod.Namespace).Create(ctx, pod, create)
		if i == pods-1 {
			size = stored.Size()
		}
		return err
	})
	fmt.Printf(" of %.1f KB, filled in %s\n", float64(size)/1000, time.Since(began).Round(time.Second))
	return err
}

func inParallel(ctx context.Context, count int, do func(int) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := 0; i < count && failed.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
