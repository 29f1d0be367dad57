package main

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
)

const (
	groups, namespaces = 10, 50
	daemonSets         = 2
	replicas           = 20
)

// hash stands for the digests and secrets that differ from one workload to the next.
func hash(kind string, i int) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, kind, i)))
}

func nodeName(i int) string {
	return fmt.Sprintf("ip-10-0-%d-%d.eu-west-1.compute.internal", i/250, i%250)
}

func namespaceName(i int) string { return fmt.Sprint("team-", i%namespaces) }

func newNode(i int) *corev1.Node {
	zone := fmt.Sprintf("eu-west-1%c", 'a'+i%3)
	node := controlplane.Node(nodeName(i), map[string]string{
		"eks.amazonaws.com/nodegroup":       fmt.Sprint("pool-", i%groups),
		"eks.amazonaws.com/capacityType":    "ON_DEMAND",
		"eks.amazonaws.com/nodegroup-image": "ami-" + hash("image", i%groups)[:17],
		"topology.ebs.csi.aws.com/zone":     zone,
		corev1.LabelTopologyZone:            zone,
		corev1.LabelFailureDomainBetaZone:   zone,
		corev1.LabelTopologyRegion:          "eu-west-1",
		corev1.LabelInstanceTypeStable:      "m7i.8xlarge",
		corev1.LabelInstanceType:            "m7i.8xlarge",
		corev1.LabelArchStable:              "amd64",
		corev1.LabelOSStable:                "linux",
	}, controlplane.Resources("cpu=31850m,memory=120Gi,ephemeral-storage=90Gi"))
	instance := "i-" + hash("instance", i)[:17]
	node.Spec.ProviderID = "aws:///" + zone + "/" + instance
	node.Annotations = map[string]string{
		"csi.volume.kubernetes.io/nodeid":                        `{"ebs.csi.aws.com":"` + instance + `"}`,
		"node.alpha.kubernetes.io/ttl":                           "0",
		"volumes.kubernetes.io/controller-managed-attach-detach": "true",
	}
	for image := range 30 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{"example.com/app@sha256:" + hash("image", image)}, SizeBytes: 1 << 27})
	}
	return node
}

// newPod is about 5 KB as the server stores it. A node's first pods belong to DaemonSets, and no node is busy.
func newPod(i, nodes int) *corev1.Pod {
	app, owner := i/replicas, "ReplicaSet"
	if i/nodes < daemonSets {
		app, owner = i/nodes, "DaemonSet"
	}
	name, revision := fmt.Sprint("service-", app), hash("revision", app)[:10]
	pod := controlplane.Pod(namespaceName(app), name+"-"+revision+"-"+hash("pod", i)[:8], nodeName(i%nodes),
		controlplane.Resources(fmt.Sprintf("cpu=%dm,memory=%dMi", 100+app%9*50, 256+app%7*256)))
	pod.Labels = map[string]string{
		"app.kubernetes.io/name": name, "app.kubernetes.io/instance": name, "app.kubernetes.io/version": fmt.Sprint("1.", app%40),
		"app.kubernetes.io/managed-by": "Helm", "pod-template-hash": revision,
	}
	pod.Annotations = map[string]string{"checksum/config": hash("config", app), "prometheus.io/scrape": "true", "prometheus.io/port": "9090"}
	pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "apps/v1", Kind: owner, Name: name + "-" + revision, UID: types.UID(hash("owner", app)[:36]), Controller: new(true),
	}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
	}}}

	container := &pod.Spec.Containers[0]
	container.Image = "example.com/" + name + "@sha256:" + hash("image", app)
	container.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}
	container.VolumeMounts = []corev1.VolumeMount{{Name: "config", MountPath: "/etc/service", ReadOnly: true}}
	container.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromString("http")}}}
	for setting := range 14 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SERVICE_SETTING_", setting), Value: hash(name, setting)[:48]})
	}
	return pod
}
