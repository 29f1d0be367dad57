package faults

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bufferkeeper/buffer-keeper/hack/controlplane"
	"github.com/bufferkeeper/buffer-keeper/internal/plan/verdict"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func sizedNode(name, allocatable string) *corev1.Node {
	return controlplane.Node(name, map[string]string{rig.GroupLabel: "web"}, controlplane.Resources(allocatable))
}

func TestOddClusters(t *testing.T) {
	c := startCluster(t)

	c.inBothModes("a pod before its node", func(t *testing.T, s scene, pass func()) {
		s.web()
		s.load("early", "web-09", "cpu=15")
		pass()
		s.WantHeld("web-02")
		s.AddNode(newNode("web", "web-09"))
		pass()
		s.AwaitHeld("web-02", "web-03")
	})

	for name, test := range map[string]struct {
		change func(scene)
		held   []string
		result verdict.Result
	}{
		"a node with no status counts at its siblings' size": {func(s scene) {
			node := newNode("web", "web-09")
			node.Status = corev1.NodeStatus{}
			s.AddNode(node)
			s.keepFree(34, 0)
		}, []string{"web-02", "web-03", "web-04", "web-09"}, verdict.Holding},
		"a node with zero allocatable is not held": {func(s scene) {
			s.AddNode(sizedNode("web-0", "cpu=0,memory=0,pods=0"))
		}, []string{"web-02"}, verdict.Holding},
		"requests above allocatable need room elsewhere": {func(s scene) {
			s.load("oversized", "web-00", "cpu=9")
		}, []string{"web-02", "web-03"}, verdict.Holding},
		"absurd requests do not wrap around": {func(s scene) {
			s.load("absurd", "web-00", "cpu=9E,memory=7Ei")
			s.load("more-absurd", "web-00", "cpu=1e100,memory=1e100")
		}, []string{"web-02", "web-03", "web-04"}, verdict.Short},
		"an absurd node is enough": {func(s scene) {
			s.AddNode(sizedNode("web-0", "cpu=1e100,memory=1e100"))
			s.keepFree(1000, 0)
		}, []string{"web-0"}, verdict.Holding},
	} {
		c.run(name, func(t *testing.T, s scene) {
			s.web()
			test.change(s)
			s.Pass().OK(t)
			s.WantHeld(test.held...)
			rig.Must(t, s.checkResult("web", test.result))
		})
	}

	c.inBothModes("ages follow the server's clock", func(t *testing.T, s scene, pass func()) {
		s.AddNodes("web", eightCPUs, "cpu=7")
		starting := newNode("web", "web-01")
		starting.Status.Conditions = nil
		s.AddNode(starting)
		s.keepFree(4, 0)

		s.setClock(20 * time.Minute)
		s.passUntil(pass, "web", verdict.Short)
		s.wantWrites("nodes", 0)

		s.setClock(-20 * time.Minute)
		s.passUntil(pass, "web", verdict.Holding)
		s.WantHeld("web-01")
	})
}
