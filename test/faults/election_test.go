package faults

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// These outlast any test, so a change of leader is not the work of a time-out.
var longLease = []string{"--leader-elect-lease-duration=20m", "--leader-elect-renew-deadline=10m"}

func (s scene) replica(timing ...string) *rig.Daemon {
	return s.Daemon(append([]string{"--leader-elect", "--leader-elect-retry-period=200ms"}, timing...)...)
}

func (s scene) patchLease(spec string) {
	_, err := s.Client.CoordinationV1().Leases(rig.Namespace).Patch(s.T.Context(), "buffer-keeper", types.MergePatchType, []byte(`{"spec":`+spec+`}`), metav1.PatchOptions{})
	rig.Must(s.T, err)
}

func toLease(request faultproxy.Request) bool { return request.Resource == "leases" }

func TestLeaderElection(t *testing.T) {
	c := startCluster(t)

	c.run("only the leader writes, until it is killed", func(t *testing.T, s scene) {
		s.web()
		leader := s.replica(longLease...)
		s.AwaitHeld("web-02")
		second := s.another()
		standby := second.replica(longLease...)
		s.keepFree(12, 0)
		s.AwaitHeld("web-02", "web-03")
		second.awaitRequests(toLease, 3)
		if others := second.requests(func(r faultproxy.Request) bool { return r.IsWrite() || !toLease(r) }); len(others) > 0 {
			t.Fatalf("the standby asked for %v", others)
		}
		awaitProbe(t, standby, "/readyz", http.StatusOK)

		leader.Kill()
		s.patchLease(`{"leaseDurationSeconds":1}`) // Saves the wait, and leaves the dead leader its lease.
		s.keepFree(4, 0)
		s.AwaitHeld("web-02")
		standby.AwaitMetric("leader", 1)
	})

	c.run("a clean shutdown hands over", func(t *testing.T, s scene) {
		s.web()
		leader := s.replica(longLease...)
		s.AwaitHeld("web-02")
		standby := s.replica(longLease...)
		if code := leader.Stop(); code != 0 {
			t.Fatalf("exit code %d", code)
		}
		standby.AwaitMetric("leader", 1)
		standby.AwaitPasses(1)
		s.WantHeld("web-02")
		s.wantWrites("nodes", 1)
	})

	for name, loss := range map[string]struct {
		timing []string
		cause  func(scene)
	}{
		"taken":   {longLease, func(s scene) { s.patchLease(`{"holderIdentity":"another"}`) }},
		"cleared": {longLease, func(s scene) { s.patchLease(`{"holderIdentity":""}`) }},
		"not renewed": {
			[]string{"--leader-elect-lease-duration=20m", "--leader-elect-renew-deadline=5s"},
			func(s scene) { s.spoil(toLease, unavailable) },
		},
	} {
		c.run("a lease that is "+name+" ends the pass under way", func(t *testing.T, s scene) {
			s.swap()
			hold := newGate()
			s.spoil(toNode("web-02"), hold.fault)
			leader := s.replica(append(loss.timing, "--request-timeout=10m")...)
			s.awaitGate(hold)
			before := len(s.Writes("nodes", "pods", "configmaps", "events"))

			loss.cause(s)
			if code := leader.Wait(); code == 0 {
				t.Fatal("exit code 0")
			}
			rig.Contains(t, leader.Log(), "lease is lost")
			if later := s.Writes("nodes", "pods", "configmaps", "events")[before:]; len(later) > 0 {
				t.Fatalf("it went on to write %v", later)
			}
			s.WantHeld("web-04")
		})
	}
}
