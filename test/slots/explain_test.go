package slots

import (
	"testing"

	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestExplainNamesASlotAScheduleAndATeam(t *testing.T) {
	r := start(t, rig.Options{Components: []string{"capacity-buffers"}})
	r.AddNodes("ci", fourCPUs, empty(2)...)
	r.AddNodes("lecture", fourCPUs, empty(2)...)
	r.AddNodes("team", "cpu=8,memory=32Gi", empty(2)...)
	r.SetPolicy(`groups:
- {name: ci, slots: [{name: build, requests: {cpu: 2}, replicas: 2}]}
- {name: lecture, schedules: [{start: "* * * * *", duration: 1h, emptyNodes: 1}]}`)
	r.Kube("apply", "-f", "testdata/crd.yaml")
	rig.Eventually(t, func() error {
		_, err := r.Kubectl(t.Context(), templateManifest("runner", "6", "")+bufferManifest("large", ours+"podTemplateRef: {name: runner}, replicas: 1"), "apply", "-f", "-")
		return err
	})
	r.Pass(buffersOn).OK(t)
	r.WantHeld("ci-00", "lecture-00", "team-00")

	for node, want := range map[string][]string{
		"ci-00":      {"slot build (Policy): without this node, short by 2 pods", "lower slot build in the policy"},
		"lecture-00": {`emptyNodes (Schedule "* * * * *" for 1h0m0s): without this node, short by 1 empty node`, "wait for the schedule to close"},
		"team-00":    {"CapacityBuffer default/large (CapacityBuffer namespace default): without this node, short by 1 pod", "ask the team of namespace default"},
		"team-01":    {"Surplus", "nothing that we can see keeps it"},
	} {
		rig.Contains(t, rig.Exec(t, "", "explain", node, "--kubeconfig", r.KeeperKubeconfig).OK(t).Stdout, want...)
	}
}
