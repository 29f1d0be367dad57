package karpenter_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/bufferkeeper/buffer-keeper/internal/autoscaler/karpenter"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	read := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &read.Object); err != nil {
		t.Fatal(err)
	}
	return read
}

func TestReadPool(t *testing.T) {
	pool := karpenter.ReadPool(object(t, `
metadata: {name: web}
spec:
  replicas: 0
  limits: {cpu: 100}
  template:
    metadata: {labels: {team: shop}}
    spec:
      taints: [{key: team, effect: NoSchedule}]
      startupTaints: [{key: cni, effect: NoExecute}]
      requirements: [{key: arch, operator: In, values: [arm64], minValues: 1}, {key: zone, operator: In, values: [a, b]}, {key: os, operator: NotIn, values: [windows]}]
status: {resources: {cpu: "8"}}`))
	got := fmt.Sprint(pool.Labels, " ", pool.Taints[0].Key, " ", pool.StartupTaints[0].Key, " ", pool.Static, " ", pool.Limits.Cpu(), " ", pool.Used.Cpu())
	got += fmt.Sprint(" ", pool.Withdrawn(map[string]string{"zone": "c", "os": "windows"}), pool.Withdrawn(map[string]string{"zone": "a"}))
	if want := "map[arch:arm64 karpenter.sh/nodepool:web team:shop] team cni true 100 8 [zone os] []"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReadClaim(t *testing.T) {
	if claim := karpenter.ReadClaim(object(t, "metadata: {name: a}")); claim != nil {
		t.Errorf("a claim that is not launched counts: %+v", claim)
	}
	claim := karpenter.ReadClaim(object(t, `{metadata: {name: a}, status: {providerID: "x://a", nodeName: "n", conditions: [{type: Drifted, status: "True"}]}}`))
	if claim.NodeName != "n" || !claim.Drifted || claim.Deleting {
		t.Errorf("got %+v", claim)
	}
}
