// Command informer is the benchmark's second peer: stock informers for pods and nodes, with a transform that
// trims each object to about what the keeper reads. It decides nothing.
package main

import (
	"context"
	"flag"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "The kubeconfig file.")
	once := flag.Bool("once", false, "End when the caches are full.")
	flag.Parse()
	if *kubeconfig == "" {
		log.Fatal("give -kubeconfig")
	}
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		log.Fatal(err)
	}
	// As the keeper connects.
	config.ContentType, config.DisableCompression, config.QPS = runtime.ContentTypeProtobuf, true, -1
	client, ctx := corev1client.NewForConfigOrDie(config).RESTClient(), context.Background()

	var synced []cache.InformerSynced
	for resource, example := range map[string]runtime.Object{"pods": &corev1.Pod{}, "nodes": &corev1.Node{}} {
		informer := cache.NewSharedInformer(cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything()), example, 0)
		utilruntime.Must(informer.SetTransform(trim))
		go informer.RunWithContext(ctx)
		synced = append(synced, informer.HasSynced)
	}
	cache.WaitForCacheSync(ctx.Done(), synced...)
	log.Print("Synced")
	if !*once {
		select {}
	}
}

func trim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Node:
		o.ManagedFields = nil
		o.Status = corev1.NodeStatus{Allocatable: o.Status.Allocatable, Conditions: o.Status.Conditions}
	case *corev1.Pod:
		o.ManagedFields, o.Annotations = nil, nil
		o.Spec = corev1.PodSpec{
			NodeName: o.Spec.NodeName, NodeSelector: o.Spec.NodeSelector, Affinity: o.Spec.Affinity, Tolerations: o.Spec.Tolerations,
			Priority: o.Spec.Priority, Overhead: o.Spec.Overhead, Containers: requestsOf(o.Spec.Containers), InitContainers: requestsOf(o.Spec.InitContainers),
		}
		o.Status = corev1.PodStatus{Phase: o.Status.Phase}
	}
	return object, nil
}

func requestsOf(containers []corev1.Container) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests}, RestartPolicy: c.RestartPolicy}
	}
	return containers
}
