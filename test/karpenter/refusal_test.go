package karpenter

import (
	"testing"

	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

const managedNodes = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: managed}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}]}
  validations: [{expression: "!request.userInfo.username.endsWith(':` + rig.Namespace + `')", message: the platform manages its nodes}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: managed}
spec: {policyName: managed, validationActions: [Deny]}
`

// A node with a pod of 6 CPUs would be a spare, and refuses the hold. A full one has only our label to refuse.
func TestNothingIsBoughtWhileThePlatformRefusesWrites(t *testing.T) {
	t.Parallel()
	for _, requests := range []string{"cpu=6", "cpu=7500m"} {
		t.Run(requests, func(t *testing.T) {
			s := newScene(t, setup{})
			s.Apply(managedNodes)
			s.create(nodePool(poolName, eightCPUs))
			s.deploy(workload, 1, podSpec(requests))
			s.awaitRunning(1)
			alone := s.awaitRest(8)
			s.setGroup(ratioSettings(true))
			s.startKeeper()
			s.awaitResult(verdict.OutOfReach)
			rig.Contains(t, s.keeper.Log(), "the platform manages its nodes")
			s.keeper.AwaitPasses(5)
			s.want("placeholders created", len(s.Writes("pods")), 0)
			s.want("nodes bought", s.awaitRest(8).bought, alone.bought)

			s.Kube("delete", "validatingadmissionpolicybinding", "managed")
			s.awaitResult(verdict.Holding)
			s.wantFree("once writes are allowed", s.awaitRest(16).freeShare())
		})
	}
}
