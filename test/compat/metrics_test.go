package compat

import (
	"regexp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

var (
	metricType = regexp.MustCompile(`(?m)^# TYPE (buffer_keeper_\w+) (\w+)$`)
	series     = regexp.MustCompile(`(?m)^(buffer_keeper_\w+)\{(.*)\}`)
	label      = regexp.MustCompile(`(\w+)="([^"]*)"`)
	// The values of the other labels are the user's.
	labelsWithOurWords = []string{"le", "outcome", "part", "result", "state"}
)

func TestMetrics(t *testing.T) {
	r := rig.Start(t, rig.Options{Bare: true})
	r.AddNodes("web", "cpu=4,memory=16Gi", "")
	r.SetPolicy("groups: [{name: web, pricePerNodeHour: 1, slots: [{name: a, replicas: 1, requests: {cpu: 1}}]}]")
	keeper := r.Daemon("--dry-run")
	keeper.AwaitPasses(2)
	_, page := keeper.Get("/metrics")

	facts := sets.New[string]()
	for _, match := range metricType.FindAllStringSubmatch(page, -1) {
		facts.Insert(match[1] + " is a " + match[2])
	}
	for _, match := range series.FindAllStringSubmatch(page, -1) {
		for _, pair := range label.FindAllStringSubmatch(match[2], -1) {
			if slices.Contains(labelsWithOurWords, pair[1]) {
				facts.Insert(match[1] + " has " + pair[0])
			} else {
				facts.Insert(match[1] + " has the label " + pair[1])
			}
		}
	}
	wantKept(t, "metrics.txt", facts)
}
