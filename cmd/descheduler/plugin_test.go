package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/policy"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	eightCPUs = "cpu=8,memory=32Gi"
	quarter   = "{defaults: {scaleDownBufferRatio: 0.25}}"
)

func TestPlugin(t *testing.T) {
	cluster := install(t, controlplane.Options{})
	cluster.AddNodes("web", eightCPUs, "cpu=8", "cpu=8", "", "")
	run := func(name string, test func(*testing.T, installed)) {
		t.Run(name, func(t *testing.T) {
			c := cluster.in(t)
			c.Admin("release").OK(t)
			test(t, c)
		})
	}

	run("the manifest works as shipped", func(t *testing.T, c installed) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "restricted"}, Spec: c.pod}
		_, err := c.Client.CoreV1().Pods(rig.Namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		rig.Must(t, err)
		wantNoRefusal(t, c.deschedule())
		c.WantHeld("web-02")
		rig.Contains(t, c.Admin("status").OK(t).Stdout, "Succeeded")
	})

	run("a dry run writes nothing", func(t *testing.T, c installed) {
		c.setArgs(quarter)
		before := len(c.Writes())
		result := c.deschedule("--dry-run")
		wantNoRefusal(t, result)
		rig.Contains(t, result.Stderr, "Dry run: Holding node web-02")
		if writes := c.Writes()[before:]; len(writes) > 0 {
			t.Fatalf("it wrote %v", writes)
		}
	})

	run("it holds the same nodes as run", func(t *testing.T, c installed) {
		// The descheduler hands no plugin a node that is not ready.
		starting := controlplane.Node("web-starting", map[string]string{rig.GroupLabel: "web"}, controlplane.Resources(eightCPUs))
		starting.Status.Conditions[0].Status = corev1.ConditionFalse
		c.AddNode(starting)
		defer c.Kube("delete", "node", starting.Name)
		for target, want := range map[string][]string{
			`scaleDownBufferRatio: "40%"`:                         {"web-02", "web-03"},
			`slots: [{name: a, requests: {cpu: 5}, replicas: 3}]`: {"web-02", "web-03", "web-starting"},
		} {
			c.SetPolicy("defaults: {" + target + "}")
			c.Admin("release").OK(t)
			c.Pass().OK(t)
			c.WantHeld(want...)
			c.Admin("release").OK(t)
			c.setArgs("{apiVersion: " + policy.APIVersion + ", kind: BufferPolicy, defaults: {" + target + "}}")
			c.deschedule().OK(t)
			c.WantHeld(want...)
		}
	})

	run("bad args fail as a bad policy file does", func(t *testing.T, c installed) {
		for _, body := range []string{"defaults: {scaleDownBufferRatio: 25}", "defaults: {minFre: {cpu: 1}}", "groups: [{name: a}, {name: a}]"} {
			_, want := policy.Parse([]byte("apiVersion: " + policy.APIVersion + "\nkind: BufferPolicy\n" + body))
			c.setArgs("{" + body + "}")
			quoted := fmt.Sprintf("%q", "args of BufferKeeper: "+want.Error())
			c.deschedule().Fails(t, strings.Trim(quoted, `"`))
		}
		for _, empty := range []string{"{}", "null"} {
			c.setArgs(empty)
			c.deschedule().Fails(t, "they are empty")
		}
		c.setProfiles(profile("one", quarter), profile("two", quarter))
		c.deschedule().Fails(t, "in one profile only")
		c.deschedule("--buffer-keeper-namespace=Not_One").Fails(t, "is not the name of a namespace")
		c.WantHeld()
	})

	run("without the plugin it is the stock descheduler", func(t *testing.T, c installed) {
		c.setProfiles("- {name: stock, pluginConfig: [{name: RemoveDuplicates}], plugins: {balance: {enabled: [RemoveDuplicates]}}}")
		before := len(c.Writes())
		c.deschedule().OK(t)
		if writes := c.Writes()[before:]; len(writes) > 0 {
			t.Fatalf("it wrote %v", writes)
		}
	})

	run("a failed pass exits non-zero", func(t *testing.T, c installed) {
		c.setArgs(quarter)
		// The account has no rights there, so the state cannot be read.
		c.deschedule("--buffer-keeper-namespace=elsewhere").Fails(t, "the pass of BufferKeeper failed", "configmaps", "elsewhere")
	})

	cluster.Kube("delete", "node", "web-00", "web-01", "web-03")
	cluster.DeletePods("web-00", "web-01")

	run("one ready node", func(t *testing.T, c installed) {
		c.setArgs("{defaults: {minFree: {cpu: 1}}}")
		rig.Contains(t, c.deschedule().OK(t).Stderr, "Skipping descheduling cycle")
		c.WantHeld("web-02")
		c.deschedule("--buffer-keeper-namespace=elsewhere").Fails(t, "the pass of BufferKeeper failed")
	})

	run("one ready node, in a loop", func(t *testing.T, c installed) {
		c.setArgs("{defaults: {minFree: {cpu: 1}}}")
		var log bytes.Buffer
		loop := c.command(t.Context(), "--descheduling-interval=200ms")
		loop.Stderr = &log
		rig.Must(t, loop.Start())
		c.AwaitHeld("web-02")
		c.Kube("annotate", "node", "web-02", "cluster-autoscaler.kubernetes.io/scale-down-disabled-")
		c.AwaitHeld("web-02")
		rig.Must(t, loop.Process.Signal(syscall.SIGTERM))
		if err := loop.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, &log)
		}
	})

	if read := gatedReads(cluster); len(read) > 0 {
		t.Errorf("with the gates off it read %v", read)
	}
}

func gatedReads(c installed) (resources []string) {
	for _, resource := range []string{"capacitybuffers", "csinodes"} {
		if slices.ContainsFunc(c.Proxy.Requests(), func(r faultproxy.Request) bool { return r.Resource == resource }) {
			resources = append(resources, resource)
		}
	}
	return resources
}

func TestComponentsTurnTheGatesOn(t *testing.T) {
	c := install(t, controlplane.Options{}, "capacity-buffers", "volume-limits")
	c.AddNodes("web", eightCPUs, "cpu=8", "")
	wantNoRefusal(t, c.deschedule())
	c.WantHeld("web-01")
	if read := gatedReads(c); len(read) != 2 {
		t.Errorf("with both gates on it read only %v", read)
	}
}
