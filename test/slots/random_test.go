package slots

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// volumeStyle is how a pod gets a disk of the one driver here.
type volumeStyle string

const (
	noVolume     volumeStyle = ""
	csiClaim     volumeStyle = "CSI claim"
	inTreeClaim  volumeStyle = "in-tree claim"
	inTreeInline volumeStyle = "in-tree inline"

	driver = "ebs.csi.aws.com"
)

var volumeStyles = []volumeStyle{csiClaim, inTreeClaim, inTreeInline}

// randomGroup is a group of loaded nodes, and a PodTemplate of the same name.
type randomGroup struct {
	r      *rig.Rig
	random *rand.Rand
	name   string
	shape  *corev1.Pod
	volume volumeStyle
	named  int
}

func addRandomGroup(r *rig.Rig, seed uint64) *randomGroup {
	g := &randomGroup{r: r, random: rand.New(rand.NewPCG(seed, 0)), name: fmt.Sprint("seed", seed)}
	if seed%2 == 1 {
		g.volume = volumeStyles[int(seed/2)%len(volumeStyles)]
	}
	g.shape = g.randomShape()
	for range 3 + g.random.IntN(3) {
		g.addNode()
	}
	g.addTemplate()
	return g
}

func (g *randomGroup) addTemplate() {
	pod := g.slotPod()
	template := &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: g.name},
		Template:   corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
	}
	_, err := g.r.Client.CoreV1().PodTemplates(metav1.NamespaceDefault).Create(g.r.T.Context(), template, metav1.CreateOptions{})
	rig.Must(g.r.T, err)
}

func pick[T any](g *randomGroup, choices ...T) T { return choices[g.random.IntN(len(choices))] }

func (g *randomGroup) oneIn(n int) bool { return g.random.IntN(n) == 0 }

func (g *randomGroup) newName(kind string) string {
	g.named++
	return fmt.Sprintf("%s-%s-%d", g.name, kind, g.named)
}

func (g *randomGroup) randomShape() *corev1.Pod {
	requests := fmt.Sprintf("cpu=%s,memory=%s", pick(g, "300m", "700m", "1", "1500m"), pick(g, "256Mi", "1Gi", "3Gi"))
	pod := controlplane.Pod(metav1.NamespaceDefault, "", "", controlplane.Resources(requests))
	pod.Labels = map[string]string{"app": g.name}
	spec := &pod.Spec
	spec.NodeSelector, spec.Affinity = map[string]string{rig.GroupLabel: g.name}, &corev1.Affinity{}
	if g.oneIn(4) {
		spec.NodeSelector["disk"] = "fast"
	}
	if g.oneIn(3) {
		operator := pick(g, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpGt)
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "generation", Operator: operator, Values: []string{"2"}}}}},
		}}
	}
	if g.oneIn(2) {
		spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists, Effect: pick(g, "", corev1.TaintEffectNoSchedule)}}
	}
	if g.oneIn(4) {
		spec.Containers[0].Ports = g.randomHostPort()
	}
	if g.oneIn(4) {
		spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}, TopologyKey: corev1.LabelHostname,
		}}}
	}
	if g.oneIn(4) {
		spec.InitContainers = []corev1.Container{{
			Name: "first", Image: spec.Containers[0].Image, RestartPolicy: pick(g, nil, new(corev1.ContainerRestartPolicyAlways)),
			Resources: corev1.ResourceRequirements{Limits: controlplane.Resources("cpu=900m")},
		}}
	}
	return pod
}

func (g *randomGroup) randomHostPort() []corev1.ContainerPort {
	return []corev1.ContainerPort{{ContainerPort: 80, HostPort: 8080, Protocol: pick(g, corev1.ProtocolTCP, corev1.ProtocolTCP, corev1.ProtocolUDP)}}
}

func (g *randomGroup) addNode() {
	node := controlplane.Node(g.newName("node"),
		map[string]string{rig.GroupLabel: g.name, "disk": pick(g, "fast", "fast", "slow"), "generation": pick(g, "1", "2", "3")},
		controlplane.Resources(fmt.Sprintf("cpu=%d,memory=%dGi,pods=%d", pick(g, 2, 4, 8), pick(g, 4, 8, 16), pick(g, 4, 6, 110))))
	if g.oneIn(3) {
		effect := pick(g, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: effect}}
	}
	if g.volume != noVolume {
		g.addAttachLimit(node.Name, pick[int32](g, 1, 2, 3, 4))
	}
	g.r.AddNode(node)
	if g.volume != noVolume && g.oneIn(5) {
		g.attach(g.mount(&corev1.Pod{}, csiClaim), node.Name) // It has outlived its pod.
	}

	for range g.random.IntN(4) {
		pod := controlplane.Pod(metav1.NamespaceDefault, g.newName("resident"), "",
			controlplane.Resources(fmt.Sprintf("cpu=%dm,memory=%dMi", 50+g.random.IntN(600), 100+g.random.IntN(1200))))
		if g.oneIn(4) {
			pod.Spec.Containers[0].Ports = g.randomHostPort()
		}
		switch {
		case g.oneIn(5):
			pod = g.slotPod()
		case g.oneIn(4):
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "agent", Controller: new(true)}}
			if g.volume != noVolume && g.oneIn(2) {
				g.mount(pod, pick(g, volumeStyles...))
			}
		case g.volume != noVolume && g.oneIn(2):
			g.mount(pod, pick(g, volumeStyles...))
		}
		pod.Spec.NodeName = node.Name
		g.r.AddPod(pod)
	}
}

// slotPod is not created yet, but its volume is.
func (g *randomGroup) slotPod() *corev1.Pod {
	pod := g.shape.DeepCopy()
	pod.Name = g.newName("slot")
	if g.volume != noVolume {
		g.mount(pod, g.volume)
	}
	return pod
}

func (g *randomGroup) addAttachLimit(node string, limit int32) {
	_, err := g.r.Client.StorageV1().CSINodes().Create(g.r.T.Context(), &storagev1.CSINode{
		// The kubelet sets this, and the scheduler counts in-tree volumes only with it.
		ObjectMeta: metav1.ObjectMeta{Name: node, Annotations: map[string]string{corev1.MigratedPluginsAnnotationKey: "kubernetes.io/aws-ebs"}},
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driver, NodeID: node, Allocatable: &storagev1.VolumeNodeResources{Count: &limit}}}},
	}, metav1.CreateOptions{})
	rig.Must(g.r.T, err)
}

func (g *randomGroup) mount(pod *corev1.Pod, style volumeStyle) (name string) {
	name = "vol-" + g.newName("disk")
	inTree := &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: name}
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
	switch style {
	case inTreeInline:
		source = corev1.VolumeSource{AWSElasticBlockStore: inTree}
	case inTreeClaim:
		g.addBoundClaim(name, corev1.PersistentVolumeSource{AWSElasticBlockStore: inTree})
	case csiClaim:
		g.addBoundClaim(name, corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}})
	}
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	return name
}

func (g *randomGroup) attach(volume, node string) {
	_, err := g.r.Client.StorageV1().VolumeAttachments().Create(g.r.T.Context(), &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: volume},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}},
	}, metav1.CreateOptions{})
	rig.Must(g.r.T, err)
}

func (g *randomGroup) addBoundClaim(name string, source corev1.PersistentVolumeSource) {
	core, ctx := g.r.Client.CoreV1(), g.r.T.Context()
	modes, size := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, controlplane.Resources("storage=1Gi")
	_, err := core.PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PersistentVolumeSpec{AccessModes: modes, Capacity: size, PersistentVolumeSource: source},
	}, metav1.CreateOptions{})
	rig.Must(g.r.T, err)
	_, err = core.PersistentVolumeClaims(metav1.NamespaceDefault).Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: name, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}, metav1.CreateOptions{})
	rig.Must(g.r.T, err)
}
