package controlplane

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const workers = 4

type object[T runtime.Object] interface {
	runtime.Object
	metav1.Object
	DeepCopy() T
}

// control calls reconcile with a copy of each object that changes, and again
// after an error or the delay that it returns, if positive.
func control[T object[T]](ctx context.Context, running *sync.WaitGroup, source cache.ListerWatcher, kind T,
	reconcile func(context.Context, T) (time.Duration, error),
) error {
	queue := workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 2*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	enqueue := func(changed any) { queue.Add(cache.MetaObjectToName(changed.(T)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    kind,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, changed any) { enqueue(changed) }},
	})

	handle := func(key string) {
		defer queue.Done(key)
		stored, _, _ := store.GetByKey(key)
		current, exists := stored.(T)
		if !exists {
			queue.Forget(key)
			return
		}
		delay, err := reconcile(ctx, current.DeepCopy())
		if err != nil {
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
				klog.ErrorS(err, "The stand-in kubelet will try again", "object", key)
			}
			queue.AddRateLimited(key)
			return
		}
		queue.Forget(key)
		if delay > 0 {
			queue.AddAfter(key, delay)
		}
	}

	running.Go(func() { informer.RunWithContext(ctx) })
	for range workers {
		running.Go(func() {
			for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
				handle(key)
			}
		})
	}
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return ctx.Err()
	}
	return nil
}
