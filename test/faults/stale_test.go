package faults

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// stalledDaemon holds web-02, and then hears of nothing more. Its policy, a file, still reaches it.
func (s scene) stalledDaemon() *rig.Daemon {
	keeper := s.Daemon()
	s.AwaitHeld("web-02")
	keeper.AwaitPasses(2)
	s.Proxy.StallWatches(true)
	return keeper
}

func TestWatches(t *testing.T) {
	c := startCluster(t)
	brokenWatches(c)
	stalledWatches(c)
}

func stalledWatches(c cluster) {
	// On the stale view, two CPUs are free without web-02.
	for name, unseen := range map[string]func(scene){
		"a new pod": func(s scene) { s.load("unseen", "web-00", "cpu=1") },
		"a leaving node": func(s scene) {
			s.patchNode("web-00", `{"spec":{"taints":[{"key":"ToBeDeletedByClusterAutoscaler","effect":"NoSchedule"}]}}`)
		},
	} {
		c.run("no release past "+name, func(t *testing.T, s scene) {
			s.web()
			keeper := s.stalledDaemon()
			unseen(s)
			s.keepFree(2, 0)
			keeper.AwaitPasses(3)
			s.wantWrites("nodes", 1)
		})
	}

	c.run("no release past a slot's template that has grown", func(t *testing.T, s scene) {
		s.web()
		template := func(cpu string) {
			s.Apply(`{"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "job", "namespace": "default"},
				"template": {"spec": {"containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": "` + cpu + `"}}}]}}}`)
		}
		slots := func(replicas string) {
			s.SetPolicy("groups: [{name: web, slots: [{name: job, podTemplateRef: {namespace: default, name: job}, replicas: " + replicas + "}]}]")
		}
		template("1")
		slots("3")
		keeper := s.stalledDaemon()
		template("4")
		slots("2")
		keeper.AwaitPasses(3)
		// On a slow machine a pass may see the new template with the old count, and hold another node for a while.
		if writes := s.requests(toNode("web-02")); len(writes) != 1 {
			t.Fatalf("writes to web-02: %v", writes)
		}
	})

	c.run("no order past a new node", func(t *testing.T, s scene) {
		s.webAndCI()
		s.keepFree(4, 1)
		keeper := s.stalledDaemon()
		s.AddNode(newNode("ci", "ci-01"))
		s.keepFree(4, 9)
		keeper.AwaitPasses(3)
		s.wantWrites("pods", 0)
		s.WantHeld("ci-01", "web-02")
	})

	c.run("no hold past the pause switch", func(t *testing.T, s scene) {
		s.web()
		keeper := s.stalledDaemon()
		s.Admin("pause").OK(t)
		s.keepFree(12, 0)
		keeper.AwaitPasses(3)
		s.wantWrites("nodes", 1)
	})

	c.run("our own writes are seen, and not made again", func(t *testing.T, s scene) {
		s.webAndCI()
		s.keepFree(4, 1)
		keeper := s.stalledDaemon()
		s.keepFree(12, 1)
		keeper.AwaitPasses(3)
		s.wantWrites("nodes", 2)
		s.keepFree(12, 12)
		keeper.AwaitPasses(3)
		s.wantWrites("pods", 2)
	})

	c.run("a stall is noticed without a write to prompt it", func(t *testing.T, s scene) {
		s.web()
		s.stalledDaemon()
		s.load("burst", "web-02", "cpu=7")
		s.AwaitHeld("web-02", "web-03")
	})

	// With more than a page, the proof is the watch's version, and a list only if that falls short.
	c.run("no release past a new pod among many", func(t *testing.T, s scene) {
		s.web()
		s.fillFirstPage()
		keeper := s.stalledDaemon()
		s.load("unseen", "web-00", "cpu=1")
		s.keepFree(2, 0)
		keeper.AwaitPasses(3)
		s.wantWrites("nodes", 1)

		s.spoil(to(faultproxy.List, "pods"), unavailable)
		s.keepFree(1, 0)
		keeper.AwaitPasses(3)
		s.wantWrites("nodes", 1)

		s.mend()
		s.Proxy.StallWatches(false)
		s.AwaitHeld()
	})
}

func brokenWatches(c cluster) {
	c.run("a cut watch resumes where it was, with no list", func(t *testing.T, s scene) {
		s.web()
		keeper := s.Daemon()
		keeper.AwaitPasses(2)
		again, listed := newGate(), len(s.requests(to(faultproxy.List, "pods")))
		s.spoil(to(faultproxy.Watch, "pods"), again.fault)
		s.Proxy.CutWatches()
		s.awaitGate(again)
		s.load("burst", "web-02", "cpu=4")
		s.load("more", "web-03", "cpu=3")
		again.open()
		s.AwaitHeld("web-02", "web-03")
		if lists := s.requests(to(faultproxy.List, "pods")); len(lists) != listed {
			t.Fatalf("the lists were %v", lists)
		}
	})

	// client-go tries for ten seconds, which at this interval is too short to look like a stall.
	c.run("lists stand in for a watch whose connection always breaks", func(t *testing.T, s scene) {
		s.web()
		s.spoil(to(faultproxy.Watch, "pods"), faultproxy.DropConnection)
		s.Daemon("--interval=6s").AwaitPasses(1)
		s.load("burst", "web-02", "cpu=7")
		s.AwaitHeld("web-02", "web-03")
	})

	expired := `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`
	for name, fault := range map[string]faultproxy.Fault{
		"whose version has expired":     gateway("application/json", expired),
		"that is answered with 410":     answer(apierrors.NewResourceExpired("too old resource version")),
		"that is answered with 503":     unavailable,
		"that is throttled":             answer(apierrors.NewTooManyRequests("slow down", 1)),
		"that is never answered":        hang,
		"that ends as soon as it opens": gateway("application/json", ""),
		"that is garbled":               gateway("application/json", "<p>Please sign in"),
	} {
		c.run("lists stand in for a watch "+name, func(t *testing.T, s scene) {
			s.web()
			s.Daemon().AwaitPasses(2)
			s.spoil(to(faultproxy.Watch, "pods"), fault)
			s.Proxy.CutWatches()
			s.DeletePods("web-00")
			s.load("less", "web-00", "cpu=5")
			s.AwaitHeld()
		})
	}
}
