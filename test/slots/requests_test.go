package slots

import (
	"slices"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/orders"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestSlotsByRequests(t *testing.T) {
	r := start(t, rig.Options{Components: []string{"refill"}})

	step(t, r, "room in slivers orders a node", func(t *testing.T, r *rig.Rig) {
		r.AddNodes("web", "cpu=1,memory=4Gi", slices.Repeat([]string{"cpu=850m"}, 5)...)
		r.SetPolicy("defaults: {refill: true, newPodScaleUpDelay: 0s, scaleDownBufferRatio: 15%}")
		if g := groupOf(t, keeperPlan(r), "web"); g.Short || g.AddNodes != 0 || g.LargestPod["cpu"] != 0.15 {
			t.Fatalf("15%% should be free, in pieces of 150m: %+v", g)
		}

		r.SetPolicy("defaults: {refill: true, newPodScaleUpDelay: 0s, slots: [{name: small, requests: {cpu: 200m}, replicas: 1}]}")
		for range 2 {
			r.Pass().OK(t)
			if ordered := r.Placeholders(); len(ordered) != 1 || ordered[0].Annotations[orders.OrderedForAnnotation] != "slot small" {
				t.Fatalf("placeholders: %v", ordered)
			}
		}
	})

	step(t, r, "plan --at previews a schedule", func(t *testing.T, r *rig.Rig) {
		r.AddNodes("runners", fourCPUs, empty(4)...)
		r.SetPolicy(`
groups:
- name: runners
  schedules:
  - {start: "0 8 * * 1-5", duration: 10h, timeZone: Europe/Berlin, slots: [{name: ci, requests: {cpu: 3}, replicas: 3}]}`)
		before := len(r.Writes())
		for at, want := range map[string]int{
			"2040-01-02T06:59:59Z": 0, // A Monday.
			"2040-01-02T07:00:00Z": 3,
			"2040-01-02T16:59:59Z": 3,
			"2040-01-02T17:00:00Z": 0,
			"2040-01-07T12:00:00Z": 0, // A Saturday.
			"2040-07-02T06:00:00Z": 3, // Summer time.
		} {
			if g := groupOf(t, keeperPlan(r, "--at", at), "runners"); len(g.Hold) != want {
				t.Errorf("at %s it holds %v, want %d nodes", at, g.Hold, want)
			}
		}
		if writes := r.Writes()[before:]; len(writes) > 0 {
			t.Errorf("plan wrote %v", writes)
		}
	})
}
