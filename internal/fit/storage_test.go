package fit_test

import (
	"math"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bufferkeeper/buffer-keeper/internal/fit"
	. "github.com/bufferkeeper/buffer-keeper/internal/plan/fixture"
)

const ebs = "ebs.csi.aws.com"

// testStorage lets the nodes a and "leaky" attach four EBS volumes. On "leaky" one is left over from a pod.
func testStorage() *fit.Storage {
	limits := fit.NewAttachLimits(&storagev1.CSINode{Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
		{Name: ebs, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(4))}}, {Name: "nfs.csi.k8s.io"},
	}}})
	claim := func(volume, class string) fit.Claim {
		return fit.NewClaim(&corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: volume, StorageClassName: &class}})
	}
	volume := func(source corev1.PersistentVolumeSource) fit.Volume {
		return fit.NewVolume(&corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: source}})
	}
	isDefault := metav1.ObjectMeta{Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}}
	return &fit.Storage{
		Limits: map[types.NamespacedName]fit.AttachLimits{{Name: "a"}: limits, {Name: "leaky"}: limits},
		Claims: map[types.NamespacedName]fit.Claim{
			{Namespace: "shop", Name: "csi"}:     claim("csi", ""),
			{Namespace: "shop", Name: "in-tree"}: claim("in-tree", ""),
			{Namespace: "shop", Name: "unbound"}: claim("", "gp2"),
		},
		Volumes: map[types.NamespacedName]fit.Volume{
			{Name: "csi"}:     volume(corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: ebs, VolumeHandle: "vol-1"}}),
			{Name: "in-tree"}: volume(corev1.PersistentVolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-2"}}),
		},
		Classes: map[types.NamespacedName]fit.Class{
			{Name: "gp2"}: fit.NewClass(&storagev1.StorageClass{ObjectMeta: isDefault, Provisioner: "kubernetes.io/aws-ebs"}),
			{Name: "nfs"}: fit.NewClass(&storagev1.StorageClass{Provisioner: "nfs.csi.k8s.io"}),
		},
		Attachments: map[string][]fit.Attachment{"leaky": {fit.NewAttachment(&storagev1.VolumeAttachment{
			Spec: storagev1.VolumeAttachmentSpec{NodeName: "leaky", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("csi")}},
		})}},
	}
}

func ephemeral(class *string) PodChange {
	return Mounting(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
		VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: class}},
	}})
}

func TestVolumeLimits(t *testing.T) {
	storage := testStorage()
	inline := Mounting(corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-3"}})
	withDisk, likeA := slot(1, storage, "cpu=1", ephemeral(nil)), host(Node("new"))
	likeA.Like = "a"
	for _, tc := range []struct {
		name string
		node fit.Node
		slot fit.Slot
		want int64
	}{
		{"the default class", host(Node("a")), withDisk, 4},
		{"two volumes", host(Node("a")), slot(1, storage, "cpu=1", ephemeral(new("gp2")), Claiming("unbound")), 2},
		{"a driver with no limit", host(Node("a")), slot(1, storage, "cpu=1", ephemeral(new("nfs"))), 8},
		{"every kind of volume in use", host(Node("a"), Pod("a", "", Claiming("in-tree"), Claiming("unbound"), inline)), withDisk, 1},
		{"one that two pods share", host(Node("a"), Pod("a", "", Claiming("csi")), Pod("a", "", Claiming("csi"))), withDisk, 3},
		{"one that outlived its pod", host(Node("leaky")), withDisk, 3},
		{"or has not", host(Node("leaky"), Pod("leaky", "", Claiming("csi"))), withDisk, 3},
		{"a node that tells no limit", host(Node("new")), withDisk, 8},
		{"a node to come", likeA, withDisk, 4},
		{"with the check off", host(Node("a")), slot(1, nil, "cpu=1", ephemeral(nil)), 8},
	} {
		if got := timesFitting(tc.node, tc.slot, fit.Options{Storage: storage}); got != tc.want {
			t.Errorf("%s: fits %d times, want %d", tc.name, got, tc.want)
		}
	}
}

func TestAMovedPodBringsItsVolumes(t *testing.T) {
	storage := testStorage()
	nodes := []fit.Node{host(Node("a")), host(Node("b"), Pod("b", "", Claiming("csi"), Claiming("in-tree")))}
	packing := fit.NewPacking(nodes, []fit.Slot{slot(4, storage, "", ephemeral(nil))}, fit.Options{Storage: storage})
	if missing := packing.Try([]bool{true, false}, math.MaxInt).Missing[0]; missing != 2 {
		t.Errorf("%d slots are missing, want 2", missing)
	}
}
