package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestANodeThatABudgetPinsStandsInForAHeldOne(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	r.AddNodes("web", "cpu=8,memory=32Gi", "cpu=7", "cpu=1", "cpu=2")
	r.SetPolicy("defaults: {minFree: {cpu: 4}}")
	r.Kube("label", "pod", "web-01", "app=db")
	r.Kube("create", "pdb", "db", "--selector=app=db", "--min-available=1")
	exhaustedFor := func(age time.Duration) {
		r.Kube("patch", "pdb", "db", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status": {"disruptionsAllowed": 0, "conditions": [
			{"type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "message": "", "lastTransitionTime": %q}]}}`,
			time.Now().Add(-age).Format(time.RFC3339)))
	}

	exhaustedFor(time.Minute)
	keeper := r.Daemon()
	keeper.AwaitPasses(3)
	r.WantHeld("web-02")

	exhaustedFor(time.Hour)
	r.AwaitHeld("web-01")
	keeper.Stop()
	r.Admin("release").OK(t)
	for _, format := range []string{"json", "yaml"} {
		dump := r.Kube("get", "nodes,pods,pdb", "-A", "-o", format)
		rig.Contains(t, rig.Exec(t, dump, "plan", "-f", "-", "-o", "wide", "--policy-config-file", r.PolicyFile).OK(t).Stdout,
			"web-01   web     ready   12%           yes    yes    Hold")
	}
}
