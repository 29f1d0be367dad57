package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"
)

// execute runs a command line in this process, with no cluster in reach.
func execute(t *testing.T, stdin string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	var out, errOut bytes.Buffer
	root := newRootCommand(append([]string{"buffer-keeper"}, args...))
	root.SilenceErrors = true
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&errOut)
	err = root.ExecuteContext(t.Context())
	return out.String(), errOut.String(), err
}

func policyFile(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(path, []byte("apiVersion: bufferkeeper.io/v1alpha1\nkind: BufferPolicy\n"+body), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--policy-config-file=" + path
}

// writeDump has four nodes of 8 CPUs, loaded 7, 7, 0 and 0.
func writeDump(group string) string {
	label, _ := json.Marshal(group)
	var objects strings.Builder
	for i := range 4 {
		fmt.Fprintf(&objects, `{"kind":"Node","metadata":{"name":"n%d","labels":{"nodepool":%s}},
			"status":{"allocatable":{"cpu":"8","memory":"32Gi","pods":"110"},"conditions":[{"type":"Ready","status":"True"}]}}`, i, label)
	}
	for i := range 2 {
		fmt.Fprintf(&objects, `{"kind":"Pod","metadata":{"name":"p%d"},"spec":{"nodeName":"n%d","containers":[{"resources":{"requests":{"cpu":"7"}}}]}}`, i, i)
	}
	return objects.String()
}

func wantPlan(t *testing.T, want string, args ...string) {
	t.Helper()
	got, warnings, err := execute(t, writeDump("web"), append([]string{"plan", "-f", "-"}, args...)...)
	if err != nil || warnings != "" || got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%s\nwant%s\n%s%v", got, want, warnings, err)
	}
}

func TestPlanTables(t *testing.T) {
	wantPlan(t, `
GROUP   NODES   KEPT   HELD   ADD   EXTRA   COST/H   LARGEST POD         RESULT    BLOCKED
web     4       3      1      0     1       0.38     cpu=8,memory=32Gi   Holding   0

GROUP   RESOURCE   FREE NOW   FREE AFTER   TARGET   BUFFER   STRANDED   REMOVABLE   FREE READY
web     cpu        18         10           6        6        4          8           18
web     memory     128Gi      96Gi         24Gi     24Gi     72Gi       32Gi        128Gi

GROUP   SLOT   WANTED   AVAILABLE   READY
web     ci     2        2           2

NODE   GROUP   STATE   UTILIZATION   KEPT   HELD   CHANGE   REASON
n0     web     ready   88%           yes    no     -        Busy
n1     web     ready   88%           yes    no     -        Busy
n2     web     ready   0%            yes    yes    Hold     NeededForBuffer
n3     web     ready   0%            no     no     -        Surplus
`, "-o", "wide", "--scale-down-buffer-ratio=25%",
		policyFile(t, "defaults: {scaleDownBufferRatio: 0.9, pricePerNodeHour: 0.38, slots: [{name: ci, requests: {cpu: 3}, replicas: 2}]}"))
}

func TestCompareRatiosOverridesEachGroup(t *testing.T) {
	wantPlan(t, `
GROUP   RATIO   KEPT   ADD   EXTRA   COST/H   FREE AFTER            RESULT          MISSING   MISSING COST/H
web     0.1     2      0     0       0        cpu=2,memory=64Gi     NothingNeeded   0         0
web     0.25    3      0     1       0.1      cpu=10,memory=96Gi    Holding         0         0
web     0.6     4      0     2       0.2      cpu=18,memory=128Gi   Short           1         0.1
web     0.7     4      0     2       0.2      cpu=18,memory=128Gi   Short           2         0.2
`, "--compare-ratios=0.1,25%,0.6,0.7", policyFile(t, "groups: [{name: web, scaleDownBufferRatio: 0.5, pricePerNodeHour: 0.1}]"))
}

func TestEmptyNodesAndTheirTaintsAreShown(t *testing.T) {
	policy := policyFile(t, "defaults: {emptyNodes: 3}")
	for format, want := range map[string]string{
		"table": "GROUP   EMPTY NODES   AVAILABLE   READY\nweb     3             2           2\n",
		"json":  `"status-taint.cluster-autoscaler.kubernetes.io/buffer-keeper-empty"`,
	} {
		if out, _, err := execute(t, writeDump("web"), "plan", "-f", "-", "-o", format, policy); err != nil || !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s%v", want, out, err)
		}
	}
}

// Programs read this JSON. Fields may be added to the file, and none changed.
func TestPlanJSONIsStable(t *testing.T) {
	out, _, err := execute(t, writeDump("web"), "plan", "-f", "-", "-o", "json", "--at=2026-03-02T09:00:00+01:00", policyFile(t, `
defaults:
  pricePerNodeHour: 0.38
  schedules: [{start: "0 8 * * *", duration: 1h, scaleDownBufferRatio: 0.25, slots: [{name: ci, requests: {cpu: 3}, replicas: 2}]}]`))
	stored, _ := os.ReadFile("testdata/plan.json")
	var got, want any
	if err != nil || json.Unmarshal([]byte(out), &got) != nil || json.Unmarshal(stored, &want) != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v\n%s", err, out)
	}
}

func TestPlanWithNoTargetShowsWhatIsFree(t *testing.T) {
	out, _, err := execute(t, writeDump("web"), "plan", "-f", "-", "-o", "json")
	for _, want := range []string{`"result": "NoTarget"`, `"hold": []`, `"freeNow": 18`} {
		if err != nil || !strings.Contains(out, want) {
			t.Errorf("no %s in %s, %v", want, out, err)
		}
	}
}

func TestNamesCannotSteerTheTerminal(t *testing.T) {
	out, warnings, err := execute(t, writeDump("a\x1b[2J\tb\n\u202e"), "plan", "-f", "-", "-o", "wide", "--scale-down-buffer-ratio=0.9")
	if err != nil || !strings.Contains(out, `a\x1b[2J\tb\n\u202e`) || strings.ContainsFunc(out+warnings, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		t.Fatalf("got %q and %q, %v", out, warnings, err)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct {
		line, want string
		isUsage    bool
	}{
		{"run", "--policy-config-file or --scale-down-buffer-ratio", true},
		{"run --scale-down-buffer-ratio=25", "write 25%", true},
		{"run --scale-down-buffer-ratio=0.1 --interval=-1s", "--interval", true},
		{"run --scale-down-buffer-ratio=0.1 --client-connection-qps=0", "above zero", true},
		{"run --scale-down-buffer-ratio=0.1 --namespace=a/b", "not the name of a namespace", true},
		{"run --scale-down-buffer-ratio=0.1 --feature-gates=WatchList=true", "unrecognized feature gate", true},
		{"run --scale-down-buffer-ratio=0.1", "no cluster is configured", false},
		{"run --policy-config-file=missing.yaml", "missing.yaml", false},
		{"plan dump.json", "takes only flags", true},
		{"plan -o yaml", "table, wide, json", true},
		{"plan --at=tomorrow", "write a date and time", true},
		{"plan -f missing.json", "missing.json", false},
		{"plan -f .", "has no nodes", false},
		{"plan -f -", "standard input: it is empty", false},
		{"validate", "--policy-config-file", true},
		{"release --after-pods=a=b=c", "--after-pods", true},
	} {
		_, _, err := execute(t, "", strings.Fields(c.line)...)
		if _, isUsage := errors.AsType[usageError](err); err == nil || !strings.Contains(err.Error(), c.want) || isUsage != c.isUsage {
			t.Errorf("%s: got %v (usage: %t), want %q", c.line, err, isUsage, c.want)
		}
	}
}

func TestValidate(t *testing.T) {
	if out, _, err := execute(t, "", "validate", "--policy-config-file=../../manifests/base/configmap.yaml"); err != nil || !strings.HasSuffix(out, "is valid\n") {
		t.Errorf("the shipped ConfigMap: %q, %v", out, err)
	}
	if _, _, err := execute(t, "", "validate", policyFile(t, "defaults: {minFree: {memory: 8GB}}")); err == nil || !strings.Contains(err.Error(), "8Gi") {
		t.Errorf("8GB: %v", err)
	}
}

func TestProgressLine(t *testing.T) {
	var terminal bytes.Buffer
	p := &progress{Reader: bytes.NewReader(make([]byte, 4<<20)), terminal: &terminal, name: "a.json", size: 4 << 20, shown: time.Time{}}
	if _, err := p.Read(make([]byte, 1<<20)); err != nil || terminal.String() != eraseLine+"Reading a.json: 1 MiB (25%)" {
		t.Fatalf("got %q, %v", &terminal, err)
	}
	p.shown = time.Time{}
	if _, err := io.ReadFull(p, make([]byte, 3<<20)); err != nil || !strings.HasSuffix(terminal.String(), eraseLine+"Reading a.json: 4 MiB (100%)") {
		t.Fatalf("got %q, %v", &terminal, err)
	}
}

func TestYAMLThatCouldBeCutIsWarnedOf(t *testing.T) {
	const node = "kind: Node\nmetadata: {name: a}\n"
	for dump, want := range map[string]bool{node: true, "items:\n- {kind: Node, metadata: {name: a}}\nkind: List\n": false} {
		_, warnings, err := execute(t, dump, "plan", "-f", "-")
		if err != nil || strings.Contains(warnings, "standard input is YAML that does not end") != want {
			t.Errorf("%q: got %q, %v", dump, warnings, err)
		}
	}
}
