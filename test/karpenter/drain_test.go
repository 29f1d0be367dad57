package karpenter

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// Spares rest on something that Karpenter does but does not promise: when it
// looks where a node's pods could go, it takes a PreferNoSchedule taint as hard.
func TestKarpenterDrainsNothingOntoASpare(t *testing.T) {
	t.Parallel()
	for kind, instanceTypes := range poolKinds {
		t.Run(kind, func(t *testing.T) {
			s := newScene(t, setup{})
			s.fill(nodePool(poolName, instanceTypes...), 5)
			s.setGroup("emptyNodes: 1, refill: true, newPodScaleUpDelay: 0s")
			s.startKeeper()
			s.await("nodes bought", 2, func() int { return s.now().bought })
			s.settle()
			rest := s.now()
			s.want("nodes", len(rest.nodes), 2)
			s.want("spares", rest.countNodes(isSpare), 1)
			if rest.evicted > 0 {
				t.Fatalf("Karpenter has evicted %d pods, which fit only on the spare", rest.evicted)
			}

			// Without the taints it does drain, so it was they that kept it from that.
			s.keeper.Kill()
			s.keeper = nil
			for _, node := range rest.nodes {
				untainted := &corev1.Node{ObjectMeta: *node.ObjectMeta.DeepCopy()}
				rig.Must(t, s.objects.Patch(t.Context(), untainted, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"taints":null}}`))))
			}
			s.want("pods evicted without the taints", s.awaitRest(8).evicted, 5)
		})
	}
}
