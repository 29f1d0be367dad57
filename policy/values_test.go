package policy

import (
	"strings"
	"testing"
)

func TestHelmValuesGiveThePolicyThatTheChartInstalls(t *testing.T) {
	chart, err := Load("../manifests/helm/buffer-keeper/values.yaml")
	if err != nil {
		t.Fatal(err)
	}
	merged := chart.Defaults.ScaleDownBufferRatio.Rat().RatString()
	for values, want := range map[string]string{
		"policy: {groups: [{name: web}]}":                                         merged,
		"buffer-keeper: {policy: {defaults: {scaleDownBufferRatio: 0.5}}}":        "1/2",
		"kind: CronJob\npolicy: {defaults: {refill: true}}":                       merged,
		"image: {tag: v1}\npolicy: {defaults: {scaleDownBufferRatio: 0}}":         "0",
		"policy: {kind: BufferPolicy, defaults: {scaleDownBufferRatio: \"25%\"}}": "1/4",
	} {
		if p, err := Parse([]byte(values)); err != nil || p.Defaults.ScaleDownBufferRatio.Rat().RatString() != want {
			t.Errorf("%q: got %+v, %v; want the ratio %s", values, p, err, want)
		}
	}
	for values, want := range map[string]string{
		"kind: CronJob":                      "Helm values file with nothing under the key policy",
		"replicas: 2\ndryRun: true":          "Helm values file with nothing under the key policy",
		"image: {tag: v1}":                   "Helm values file with nothing under the key policy",
		"policy: |\n  defaults: {}":          "Helm values file: policy: want a mapping",
		"policy: {defaults: {refil: true}}":  "did you mean refill?",
		"policy: {defaults: [refill: true]}": "defaults: want a mapping",
	} {
		if _, err := Parse([]byte(values)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", values, err, want)
		}
	}
}
