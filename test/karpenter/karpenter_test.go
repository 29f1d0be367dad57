package karpenter

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	"sigs.k8s.io/karpenter/pkg/apis"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// karpenter is its controllers, running in the test's process. Its stock operator would listen on every interface.
type karpenter struct {
	cluster    *state.Cluster
	idleRounds atomic.Int64
}

// startKarpenter installs Karpenter's resources and runs it until the test ends, speed times as fast as usual.
func startKarpenter(r *rig.Rig, speed time.Duration, capacityBuffers bool) *karpenter {
	t := r.T
	t.Helper()
	crds := [][]byte{apis.NodePoolCRD, apis.NodeClaimCRD, apis.CapacityBufferCRD, kwokapis.KWOKNodeClassCRD}
	_, err := r.Kubectl(t.Context(), string(bytes.Join(crds, []byte("\n---\n"))), "create", "-f", "-")
	rig.Must(t, err)
	rig.Eventually(t, func() error {
		_, err := r.Kubectl(t.Context(), "", "get", "nodepools,nodeclaims,capacitybuffers,kwoknodeclasses")
		return err
	})

	settings, flags := &options.Options{}, &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	settings.AddFlags(flags)
	rig.Must(t, settings.Parse(flags, "--disable-cluster-state-observability=true",
		fmt.Sprint("--feature-gates=StaticCapacity=true,CapacityBuffer=", capacityBuffers)))
	// Karpenter keeps a node for a pending pod for twice this, on the real clock, and at least 10 seconds.
	if speed > 1 {
		settings.BatchMaxDuration = 5 * time.Second
	}
	logger := logFor(r)
	ctx := logr.NewContext(settings.ToContext(t.Context()), logger)

	mgr, err := manager.New(r.Config, manager.Options{
		Logger:      logger,
		BaseContext: func() context.Context { return context.WithoutCancel(ctx) },
		Metrics:     server.Options{BindAddress: "0"},
		Controller:  config.Controller{SkipNameValidation: new(true)},
	})
	rig.Must(t, err)
	addIndexes(r, mgr.GetFieldIndexer())

	clock, provider := fastClock{speed: speed}, newCloud(ctx, mgr.GetClient())
	k := &karpenter{cluster: state.NewCluster(clock, mgr.GetClient(), provider)}
	recorder := events.NewRecorder(mgr.GetEventRecorderFor("karpenter"))
	for _, controller := range controllers.NewControllers(ctx, mgr, clock, mgr.GetClient(), recorder,
		provider, provider, k.cluster, nodeoverlay.NewInstanceTypeStore()) {
		rig.Must(t, controller.Register(ctx, fastManager{mgr, speed, &k.idleRounds}))
	}
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Log("Karpenter ended:", err)
		}
	})
	return k
}

// logFor returns a logger whose output shows if the test fails.
func logFor(r *rig.Rig) logr.Logger {
	file, err := os.Create(filepath.Join(r.Dir, "karpenter.log"))
	rig.Must(r.T, err)
	r.T.Cleanup(func() {
		defer file.Close()
		if log, _ := os.ReadFile(file.Name()); r.T.Failed() {
			r.T.Logf("Karpenter's log:\n%s", log)
		}
	})
	return logr.FromSlogHandler(slog.NewTextHandler(file, nil))
}

// addIndexes adds the fields by which the controllers list.
func addIndexes(r *rig.Rig, indexer client.FieldIndexer) {
	index(r, indexer, &corev1.Pod{}, "spec.nodeName", func(p *corev1.Pod) string { return p.Spec.NodeName })
	index(r, indexer, &corev1.Node{}, "spec.providerID", func(n *corev1.Node) string { return n.Spec.ProviderID })
	index(r, indexer, &storagev1.VolumeAttachment{}, "spec.nodeName", func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName })
	index(r, indexer, &karpv1.NodeClaim{}, "status.providerID", func(c *karpv1.NodeClaim) string { return c.Status.ProviderID })
	// All pools and claims have the one node class.
	for field, value := range map[string]string{"group": nodeClass.Group, "kind": nodeClass.Kind, "name": nodeClass.Name} {
		index(r, indexer, &karpv1.NodeClaim{}, "spec.nodeClassRef."+field, func(*karpv1.NodeClaim) string { return value })
		index(r, indexer, &karpv1.NodePool{}, "spec.template.spec.nodeClassRef."+field, func(*karpv1.NodePool) string { return value })
	}
}

func index[T client.Object](r *rig.Rig, indexer client.FieldIndexer, kind T, field string, value func(T) string) {
	rig.Must(r.T, indexer.IndexField(r.T.Context(), kind, field, func(object client.Object) []string { return []string{value(object.(T))} }))
}

// keepsNodeForPod is true while Karpenter leaves a node alone because it expects a pod there.
func (k *karpenter) keepsNodeForPod() bool {
	for _, node := range k.cluster.DeepCopyNodes() {
		if k.cluster.IsNodeNominated(node.ProviderID()) {
			return true
		}
	}
	return false
}
