package install

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/bufferkeeper/buffer-keeper/hack/toolbox"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func render(t *testing.T, values string) rig.Result {
	t.Helper()
	cmd := tool(t, toolbox.Helm, "template", release, chart, "--values=-")
	cmd.Stdin = strings.NewReader(values)
	return outcome(cmd)
}

func TestBadValuesAreRefused(t *testing.T) {
	t.Parallel()
	for values, named := range map[string]string{
		"kind: DaemonSet":                      "/kind",
		"replica: 2":                           "replica",
		"replicas: -1":                         "/replicas",
		"interval: 0s":                         "/interval",
		"metrics: {port: 80800}":               "/metrics/port",
		"image: {digest: latest}":              "/image/digest",
		"image: {tag: 1.10}":                   "/image/tag",
		"featureGates: {CapacityBuffer: true}": "CapacityBuffer",
		"policy: {defaults: {scaleDownBufferRatio: 25}}":   "scaleDownBufferRatio",
		"policy: {defaults: {refil: true}}":                "refil",
		"policy: {groups: [{spareNodes: 1}]}":              "/policy/groups/0",
		"extraArgs: [--dry-run]":                           "set dryRun",
		"extraArgs: [--feature-gates=VolumeLimits=true]":   "set featureGates",
		"extraArgs: [--dry_run=true]":                      "set dryRun",
		"extraArgs: [-nother]":                             "install into that namespace",
		"extraArgs: [--leader-elect-resource-namespace=x]": "the rights cover only",
	} {
		t.Run(values, func(t *testing.T) { render(t, values).Fails(t, named) })
	}
}

func TestRightsFollowEveryWayToWriteAFeature(t *testing.T) {
	t.Parallel()
	const (
		ordering = "verbs: [create, delete]"
		reading  = "resources: [podtemplates]"
		slots    = "slots: [{name: a, replicas: 1, podTemplateRef: {namespace: a, name: a}}]"
	)
	for policy, want := range map[string]string{
		`defaults: {refill: true}`:           ordering,
		`defaults: {refill: "True"}`:         ordering,
		`groups: [{name: a, refill: "yes"}]`: ordering,
		`groups: [{name: a, refill: "ON"}]`:  ordering,
		`defaults: {refill: "false"}`:        "",
		`defaults: {` + slots + `}`:          reading,
		`groups: [{name: a, schedules: [{start: "@daily", duration: 1h, ` + slots + `}]}]`: reading,
		`defaults: {slots: [{name: a, replicas: 1, requests: {cpu: 1}}]}`:                  "",
	} {
		t.Run(policy, func(t *testing.T) {
			rendered := render(t, "policy: {"+policy+"}").OK(t).Stdout
			for _, rule := range []string{ordering, reading} {
				if has := strings.Contains(rendered, rule); has != (rule == want) {
					t.Errorf("has %q: %t", rule, has)
				}
			}
		})
	}
}

func TestAWholePolicySurvivesTheChart(t *testing.T) {
	t.Parallel()
	values := "policy:\n  " + strings.ReplaceAll(read(t, "policy/testdata/example.yaml"), "\n", "\n  ")
	rendered := write(t, t.TempDir(), "rendered.yaml", render(t, values).OK(t).Stdout)
	rig.Exec(t, "", "validate", "--policy-config-file", rendered).OK(t)
}

func TestEveryValueIsDocumented(t *testing.T) {
	var values map[string]yaml.Node
	rig.Must(t, yaml.Unmarshal([]byte(read(t, "manifests/helm/buffer-keeper/values.yaml")), &values))
	documented := map[string]bool{}
	for _, row := range docTable(t, "docs/install.md", "Helm") {
		for _, path := range inBackticks(row[0]) {
			name, _, _ := strings.Cut(path, ".")
			if _, exists := values[name]; !exists && name != "" {
				t.Errorf("install.md has the value %s, which the chart lacks", name)
			}
			documented[name] = true
		}
	}
	for name := range values {
		if !documented[name] {
			t.Errorf("install.md lacks the value %s", name)
		}
	}
}
