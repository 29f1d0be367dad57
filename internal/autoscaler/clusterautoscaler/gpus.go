package clusterautoscaler

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler"
)

const (
	clusterAPIMachineAnnotation = "cluster.x-k8s.io/machine"
	clusterAPIGPULabel          = "cluster-api/accelerator"
)

// knownGPUs are the GPU resources that it knows, in the order it looks for them.
var knownGPUs = []corev1.ResourceName{
	"nvidia.com/gpu", "habana.ai/gaudi", "gpu.intel.com/xe", "amd.com/gpu", "microsoft.com/directx",
}

type gpuLabel struct{ providerID, label string }

// gpuLabels make it wait for a new node's GPUs. Each provider reads only its own.
var gpuLabels = []gpuLabel{
	{"aws:", "k8s.amazonaws.com/accelerator"},
	{"gce:", "cloud.google.com/gke-accelerator"},
	{"azure:", "kubernetes.azure.com/accelerator"},
	{"", clusterAPIGPULabel},
}

// rarerGPULabels are as gpuLabels, but a warning names one only to its own provider.
var rarerGPULabels = []gpuLabel{
	{"bizflycloud:", "bke.bizflycloud.vn/gpu-node"},
	{"brightbox:", "cloud.brightbox.com/gpu-node"},
	{"cce:", "baidu/nvidia_name"},
	{"cherryservers:", "cherryservers.com/gpu"},
	{"civo:", "civo.com/gpu-node"},
	{"digitalocean:", "cloud.digitalocean.com/gpu-node"},
	{"hcloud:", "hcloud/gpu-node"},
	{"qcloud:", "cloud.tencent.com/tke-accelerator"},
	{"scaleway:", "k8s.scw.cloud/gpu"},
	{"", "aliyun.accelerator/nvidia_name"},
	{"", "magnum.openstack.org/gpu"},
	{"", "node.kubernetes.ovhcloud.com/gpu"},
}

var allGPULabels = slices.Concat(gpuLabels, rarerGPULabels)

// knownGPU returns the kind of GPU that it would go by, if there is one.
func knownGPU(allocatable autoscaler.Amounts) (corev1.ResourceName, bool) {
	for _, name := range knownGPUs {
		if allocatable.Get(name) > 0 {
			return name, true
		}
	}
	return "", false
}

// GPULabel returns the value of any provider's GPU label.
func GPULabel(labels map[string]string) (value string, found bool) {
	for _, known := range allGPULabels {
		if value, found = labels[known.label]; found {
			break
		}
	}
	return value, found
}

// MissingGPULabel names the provider's label, or the usual ones if the provider is unknown.
func (Autoscaler) MissingGPULabel(node autoscaler.GPUNode) string {
	_, labelled := GPULabel(node.Labels)
	// With the label, a node that has only split or shared GPUs would be unready to it for ever.
	if _, known := knownGPU(node.Allocatable); labelled || node.HasGPUs && !known {
		return ""
	}
	for _, known := range allGPULabels {
		if known.providerID == "" || !strings.HasPrefix(node.ProviderID, known.providerID) {
			continue
		}
		// Its nodes have their cloud's provider ID, whichever provider the autoscaler runs with.
		if has(node.Annotations, clusterAPIMachineAnnotation) {
			return clusterAPIGPULabel + " or " + known.label
		}
		return known.label
	}
	var usual []string
	for _, known := range gpuLabels {
		usual = append(usual, known.label)
	}
	return strings.Join(usual, " or ")
}
