package e2e

import (
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/report"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const (
	disabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	marker   = "bufferkeeper.io/held"
)

func annotations(r *rig.Rig) map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, node := range r.Nodes() {
		all[node.Name] = node.Annotations
	}
	return all
}

func TestSinglePasses(t *testing.T) {
	r := twoBusyTwoEmpty(t, rig.Options{})

	rig.Contains(t, r.Pass("--dry-run").OK(t).Stderr, "Dry run: Holding node web-02")
	if writes := r.Writes(); len(writes) > 0 {
		t.Fatalf("a dry run wrote %v", writes)
	}

	r.Pass().OK(t)
	r.WantHeld("web-02")
	if got := annotations(r)["web-02"]; !maps.Equal(got, map[string]string{disabled: "true", marker: "NeededForBuffer"}) {
		t.Fatalf("the hold is %v", got)
	}

	before := len(r.Writes())
	r.Pass().OK(t)
	if writes := r.Writes()[before:]; len(writes) > 0 {
		t.Fatalf("a second pass wrote %v", writes)
	}

	for _, erased := range [][]string{{disabled + "-"}, {disabled + "-", marker + "-"}} {
		r.Kube(append([]string{"annotate", "node", "web-02"}, erased...)...)
		r.Pass().OK(t)
		r.WantHeld("web-02")
	}

	r.DeletePods("web-01")
	r.AddPod(controlplane.Pod("default", "less", "web-01", controlplane.Resources("cpu=5")))
	r.Pass().OK(t)
	if got := annotations(r)["web-02"]; len(got) > 0 {
		t.Fatalf("with less demand, web-02 keeps %v", got)
	}
	if events := r.Events("BufferReleased"); len(events) != 1 || events[0].InvolvedObject.Name != "web-02" {
		t.Fatalf("events of the release: %v", events)
	}
}

func TestOthersAnnotationsAreNeverChanged(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	r.AddNodes("web", eightCPUs, "cpu=7", "", "", "", "", "")
	r.Kube("annotate", "node", "web-01", disabled+"=true")
	r.Kube("annotate", "node", "web-02", disabled+"=false")
	r.Kube("annotate", "node", "web-03", disabled+"=true", "cyclops.atlassian.com/annotation-managed=true")
	r.Kube("annotate", "node", "web-04", "example.com/owner=team")
	theirs := annotations(r)
	r.Kube("annotate", "node", "web-02", "web-03", marker+"=NeededForBuffer")

	r.SetPolicy("defaults: {minFree: {cpu: 20}}")
	r.Pass().OK(t)
	r.WantHeld("web-04")

	result := r.Admin("release").OK(t)
	rig.Contains(t, result.Stdout, "node/web-04 released")
	rig.Contains(t, result.Stderr, "will undo this release")
	if got := annotations(r); !reflect.DeepEqual(got, theirs) {
		t.Fatalf("after release: %v, want %v", got, theirs)
	}
	rig.Contains(t, r.Admin("release").OK(t).Stdout, "Nothing to release")
}

func TestANodeThatLeftItsGroupIsReleased(t *testing.T) {
	r := twoBusyTwoEmpty(t, rig.Options{})
	r.Pass().OK(t)
	r.Kube("label", "node", "web-02", rig.GroupLabel+"-")
	rig.Contains(t, r.Pass().OK(t).Stderr, "1 node in no group")
	r.WantHeld("web-03")
}

func TestAFailedSinglePassExitsNonZero(t *testing.T) {
	r := twoBusyTwoEmpty(t, rig.Options{})
	r.Kube("delete", "clusterrolebinding", "buffer-keeper")
	r.Pass().Fails(t, `cannot list resource "pods"`)
	if status := r.Status(); status.Result != report.ReadFailed || !strings.Contains(status.Error, "pods") {
		t.Fatalf("the status is %+v", status)
	}
}

func TestHoldingNeedsNoInstall(t *testing.T) {
	r := twoBusyTwoEmpty(t, rig.Options{Bare: true})
	rig.Contains(t, r.Pass().OK(t).Stderr, "namespace buffer-keeper does not exist")
	r.WantHeld("web-02")
	r.Pass("--scale-down-buffer-ratio=0").OK(t)
	r.WantHeld()
	r.Admin("pause").Fails(t, "no keeper has run")
	r.Admin("status").Fails(t, "no keeper has reported")
}

func TestPlanLiveAndFromDumpsAgree(t *testing.T) {
	r := twoBusyTwoEmpty(t, rig.Options{})
	at := "--at=2040-01-01T00:00:00Z"
	live := r.Admin("plan", "-o", "json", "--policy-config-file", r.PolicyFile, at).OK(t).Stdout
	rig.Contains(t, live, `"hold": [`+"\n"+`        "web-02"`)
	for _, format := range []string{"json", "yaml"} {
		dump := r.Kube("get", "nodes,pods,services,configmaps", "-A", "-o", format, "--show-managed-fields")
		if got := rig.Exec(t, dump, "plan", "-f", "-", "-o", "json", "--policy-config-file", r.PolicyFile, at).OK(t).Stdout; got != live {
			t.Errorf("from %s:\n%s\nlive:\n%s", format, got, live)
		}
	}
	r.WantHeld()
}

func TestContextPicksTheCluster(t *testing.T) {
	r := twoBusyTwoEmpty(t, rig.Options{Bare: true})
	// A file of its own, as kubectl is about to rename the context in it.
	_, kubeconfig := r.Proxied(r.Config)
	current := strings.TrimSpace(r.Kube("config", "current-context"))
	r.Kube("--kubeconfig", kubeconfig, "config", "rename-context", current, "staging")
	r.Kube("--kubeconfig", kubeconfig, "config", "unset", "current-context")
	rig.Contains(t, rig.Exec(t, "", "plan", "--kubeconfig", kubeconfig, "--context", "staging").OK(t).Stdout, "web")
	rig.Exec(t, "", "plan", "--kubeconfig", kubeconfig, "--context", "production").Fails(t, "production")
}
