package inventory

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The keys that buffer-keeper writes.
const (
	// ScaleDownDisabledAnnotation, with the value "true", stops Cluster Autoscaler from removing a node.
	ScaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// HeldAnnotation marks a hold as ours. Its value is the reason.
	HeldAnnotation = "bufferkeeper.io/held"
	// PlaceholderLabel marks the pods that ask for new nodes.
	PlaceholderLabel = "bufferkeeper.io/placeholder"
	// SafeToEvictAnnotation tells Cluster Autoscaler whether it may move a pod.
	SafeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

const (
	evictableVolumesAnnotation  = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	daemonSetPodAnnotation      = "cluster-autoscaler.kubernetes.io/daemonset-pod"
	deletionCandidateTaint      = "DeletionCandidateOfClusterAutoscaler"
	karpenterPoolLabel          = "karpenter.sh/nodepool"
	clusterAPIMachineAnnotation = "cluster.x-k8s.io/machine"
	clusterAPIGPULabel          = "cluster-api/accelerator"
	gpuOperatorLabel            = "nvidia.com/gpu.present"
)

var otherToolsMarkers = []string{
	"kubernetes.azure.com/azure-cluster-autoscaler-scale-down-disabled-reason",
	"cluster-autoscaler.kubernetes.io/scale-down-disabled-by-mcm",
	"cyclops.atlassian.com/annotation-managed",
}

// autoscalerGPUs are the GPU resources that Cluster Autoscaler knows, in the order it looks for them.
var autoscalerGPUs = []corev1.ResourceName{
	"nvidia.com/gpu", "habana.ai/gaudi", "gpu.intel.com/xe", "amd.com/gpu", "microsoft.com/directx",
}

type gpuLabel struct{ providerID, label string }

// gpuLabels make Cluster Autoscaler wait for a new node's GPUs. Each provider reads only its own.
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

var startupTaints = taintPatterns{
	corev1.TaintNodeNotReady,
	corev1.TaintNodeNetworkUnavailable,
	corev1.TaintNodeDiskPressure, // Such a node takes no pod, and Cluster Autoscaler counts it as unready.
	"node.cloudprovider.kubernetes.io/uninitialized",
	"node.cluster.x-k8s.io/uninitialized",
	"karpenter.sh/unregistered",
	"startup-taint.cluster-autoscaler.kubernetes.io/*",
	"ignore-taint.cluster-autoscaler.kubernetes.io/*",
	"readiness.k8s.io/*",
	"*/agent-not-ready",
}

var leavingTaints = taintPatterns{
	"ToBeDeletedByClusterAutoscaler",
	"karpenter.sh/disrupted",
	"aws-node-termination-handler/*",
	"cloud.google.com/impending-node-termination",
	"remediator.kubernetes.azure.com/unschedulable",
	"eks.amazonaws.com/nodegroup=unschedulable",
}

// conditionTaints come and go with a node's health, and say nothing about its group.
var conditionTaints = taintPatterns{
	"node.kubernetes.io/*",
	"node.cloudprovider.kubernetes.io/*",
	"status-taint.cluster-autoscaler.kubernetes.io/*",
	"NodeWithImpairedVolumes",
}

var controlPlaneRoles = []string{
	"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master",
	"node-role.kubernetes.io/controlplane", "node-role.kubernetes.io/etcd",
}

// taintPatterns are KEY or KEY=VALUE, where * stands for any text.
type taintPatterns []string

func (p taintPatterns) match(taint corev1.Taint) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		key, value, withValue := strings.Cut(pattern, "=")
		return glob(key, taint.Key) && (!withValue || glob(value, taint.Value))
	})
}

// glob differs from path.Match in that * also stands for a slash.
func glob(pattern, text string) bool {
	part, pattern, wild := strings.Cut(pattern, "*")
	text, found := strings.CutPrefix(text, part)
	if !wild || !found {
		return found && text == ""
	}
	for {
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(text, part)
		}
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
}
