package karpenter

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
)

const (
	gpu = "nvidia.com/gpu"
	// eightCPUs has room for seven pods of one CPU, since every node reserves a tenth of a CPU.
	eightCPUs = "c-8"
	oneGPU    = "g-8"
	fourGPUs  = "g-32"
)

// zones offer every type at one price. A machine that names none goes to the first.
var zones = []string{"a", "b"}

// catalog has three families in seven sizes, priced by CPU and memory, and two types with GPUs.
var catalog = func() map[string]*cloudprovider.InstanceType {
	types := map[string]*cloudprovider.InstanceType{
		oneGPU:   instanceType(oneGPU, "cpu=8,memory=32Gi,"+gpu+"=1", 1),
		fourGPUs: instanceType(fourGPUs, "cpu=32,memory=128Gi,"+gpu+"=4", 4),
	}
	for family, gibPerCPU := range map[string]int{"c": 2, "m": 4, "r": 8} {
		for _, cpus := range []int{2, 4, 8, 16, 32, 48, 64} {
			name, gib := fmt.Sprintf("%s-%d", family, cpus), cpus*gibPerCPU
			types[name] = instanceType(name, fmt.Sprintf("cpu=%d,memory=%dGi", cpus, gib), 0.03*float64(cpus)+0.005*float64(gib))
		}
	}
	return types
}()

func instanceType(name, capacity string, pricePerHour float64) *cloudprovider.InstanceType {
	var offerings cloudprovider.Offerings
	for _, zone := range zones {
		offered := map[string]string{corev1.LabelTopologyZone: zone, karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand}
		offerings = append(offerings, &cloudprovider.Offering{Requirements: scheduling.NewLabelRequirements(offered), Price: pricePerHour, Available: true})
	}
	requirements := scheduling.NewLabelRequirements(map[string]string{
		corev1.LabelInstanceTypeStable: name, corev1.LabelArchStable: "amd64", corev1.LabelOSStable: "linux",
		karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand,
	})
	requirements.Add(scheduling.NewRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, zones...))
	return &cloudprovider.InstanceType{
		Name:         name,
		Requirements: requirements,
		Offerings:    offerings,
		Capacity:     controlplane.Resources("pods=110," + capacity),
		Overhead:     &cloudprovider.InstanceTypeOverhead{KubeReserved: controlplane.Resources("cpu=100m")},
	}
}

func typeOf(object client.Object) *cloudprovider.InstanceType {
	return catalog[object.GetLabels()[corev1.LabelInstanceTypeStable]]
}

// cloud is the kwok provider, but its machines have the capacity of their type, by which a pool's limits count.
type cloud struct{ *kwok.CloudProvider }

func newCloud(ctx context.Context, c client.Client) cloud {
	var types []*cloudprovider.InstanceType
	for _, each := range catalog {
		types = append(types, each)
	}
	return cloud{kwok.NewCloudProvider(ctx, nodeRegistrar{c}, types)}
}

func (c cloud) Create(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	launched, err := c.CloudProvider.Create(ctx, claim)
	if err != nil {
		return nil, err
	}
	launched = launched.DeepCopy()
	launched.Status.Capacity = typeOf(launched).Capacity.DeepCopy()
	// That label is the kubelet's to set.
	delete(launched.Labels, corev1.LabelHostname)
	return launched, nil
}

// nodeRegistrar creates kwok's nodes as a kubelet would: with their capacity, and not yet ready for pods.
type nodeRegistrar struct{ client.Client }

func (r nodeRegistrar) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	node := object.(*corev1.Node).DeepCopy()
	node.Status.Capacity = typeOf(node).Capacity.DeepCopy()
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	return r.Client.Create(ctx, node, options...)
}
