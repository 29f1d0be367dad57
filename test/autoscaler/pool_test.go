package autoscaler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	fourCPUs  = "cpu=4,memory=16Gi"
	eightCPUs = "cpu=8,memory=32Gi"

	gpuLabel           = "k8s.amazonaws.com/accelerator"
	poolAnnotation     = "cluster-autoscaler.kwok.nodegroup/name"
	maxNodesAnnotation = "cluster-autoscaler.kwok.nodegroup/max-count"

	providerConfig = `
apiVersion: v1alpha1
readNodesFrom: configmap
configmap: {name: kwok-provider-templates}
nodegroups: {fromNodeLabelKey: ` + rig.GroupLabel + `}
nodes:
  skipTaint: true
  gpuConfig: {gpuLabelKey: ` + gpuLabel + `, availableGPUTypes: {a100: {}}}
`
)

// pool is a node group of the autoscaler.
type pool struct {
	// group is what the keeper calls it. Pools of one group differ in zone.
	group, zone string
	allocatable string
	labels      map[string]string
	// surpriseLabels are on the nodes that it adds, though its present nodes show otherwise.
	surpriseLabels map[string]string
	// maxNodes is 30 if unset.
	maxNodes int
}

func (p pool) id() string { return strings.TrimSuffix(p.group+"-"+p.zone, "-") }

// selector picks the pool's nodes, for pods.
func (p pool) selector() map[string]string {
	selector := map[string]string{rig.GroupLabel: p.group}
	if p.zone != "" {
		selector[corev1.LabelTopologyZone] = p.zone
	}
	return selector
}

// node has been Ready for long enough that the autoscaler takes it for a model of new ones.
func (p pool) node(name string) *corev1.Node {
	node := controlplane.Node(name, p.selector(), controlplane.Resources(p.allocatable))
	maps.Copy(node.Labels, p.labels)
	node.Annotations = map[string]string{poolAnnotation: p.id(), "kwok.x-k8s.io/node": "fake"}
	node.Spec.ProviderID = "kwok:" + name
	node.Status.Conditions[0].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
	return node
}

// template registers as a real node does: not Ready, and tainted so.
func (p pool) template() *corev1.Node {
	node := p.node(p.id())
	maps.Copy(node.Labels, p.surpriseLabels)
	node.Annotations[maxNodesAnnotation] = strconv.Itoa(cmp.Or(p.maxNodes, 30))
	node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}}
	node.Status.Conditions[0].Status = corev1.ConditionFalse
	return node
}

// addNodes makes a Ready node for each load, named POOL-00 and so on.
// A load such as "cpu=3" is one pod that stays where it is, and "" is none.
func (s *scene) addNodes(p pool, loads ...string) {
	s.T.Helper()
	for i, load := range loads {
		name := fmt.Sprintf("%s-%02d", p.id(), i)
		s.AddNode(p.node(name))
		if load != "" {
			pod := controlplane.Pod(metav1.NamespaceDefault, name, name, controlplane.Resources(load))
			pod.Annotations = nil // With no controller and no leave to evict it, it blocks a drain.
			s.AddPod(pod)
		}
	}
}

// describePools writes what the kwok provider reads when it starts.
func (s *scene) describePools(pools []pool) {
	s.T.Helper()
	list := corev1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	for _, p := range pools {
		list.Items = append(list.Items, runtime.RawExtension{Object: p.template()})
	}
	templates, err := json.Marshal(list)
	rig.Must(s.T, err)
	s.applyProviderConfigMap("kwok-provider-config", "config", providerConfig)
	s.applyProviderConfigMap("kwok-provider-templates", "templates", string(templates))
}

func (s *scene) applyProviderConfigMap(name, key, value string) {
	s.T.Helper()
	configMap := applycorev1.ConfigMap(name, metav1.NamespaceSystem).WithData(map[string]string{key: value})
	_, err := s.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Apply(s.T.Context(), configMap, metav1.ApplyOptions{FieldManager: "test"})
	rig.Must(s.T, err)
}
