package main

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const spreadDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
      containers:
      - {name: main, image: example.com/never-pulled:1, resources: {requests: {cpu: 1}}}
`

func TestABufferLetsTheDeschedulerMendASkew(t *testing.T) {
	c := install(t, controlplane.Options{Scheduler: true, ControllerManager: true}, "refill")
	rig.Must(t, c.StartKubelet(t.Context(), controlplane.KubeletOptions{}))
	addNode := func(zone, suffix string) {
		labels := map[string]string{rig.GroupLabel: "web", corev1.LabelTopologyZone: zone}
		c.AddNode(controlplane.Node(zone+"-"+suffix, labels, controlplane.Resources("cpu=4,memory=16Gi")))
	}
	awaitSpread := func(want map[string]int) {
		t.Helper()
		rig.Eventually(t, func() error {
			pods, err := c.Client.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{LabelSelector: "app=web", FieldSelector: "status.phase=Running"})
			rig.Must(t, err)
			spread := map[string]int{}
			for _, pod := range pods.Items {
				zone, _, _ := strings.Cut(pod.Spec.NodeName, "-")
				spread[zone]++
			}
			if !maps.Equal(spread, want) {
				return fmt.Errorf("pods by zone: %v, want %v", spread, want)
			}
			return nil
		})
	}

	addNode("a", "old")
	c.Apply(spreadDeployment)
	awaitSpread(map[string]int{"a": 4})
	addNode("b", "old")
	c.AddPod(controlplane.Pod("default", "filler", "b-old", controlplane.Resources("cpu=4")))

	c.setArgs("{defaults: {scaleDownBufferRatio: 0}}")
	wantNoRefusal(t, c.deschedule())
	if evictions := c.Writes("pods"); len(evictions) > 0 {
		t.Fatalf("in a full cluster: %v", evictions)
	}
	awaitSpread(map[string]int{"a": 4})

	c.setArgs("{defaults: {perZone: true, minFree: {cpu: 2}, refill: true, newPodScaleUpDelay: 0s}}")
	wantNoRefusal(t, c.deschedule())
	for _, placeholder := range c.Placeholders() {
		addNode(placeholder.Spec.NodeSelector[corev1.LabelTopologyZone], "new") // As the autoscaler would.
	}
	wantNoRefusal(t, c.deschedule())
	c.WantHeld("a-new", "b-new")
	awaitSpread(map[string]int{"a": 2, "b": 2})
}
