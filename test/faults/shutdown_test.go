package faults

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

func TestShutdownInAPass(t *testing.T) {
	c := startCluster(t)

	for _, interval := range []string{"0", "1h"} {
		c.run("every write is in the log, at interval "+interval, func(t *testing.T, s scene) {
			s.web()
			s.keepFree(12, 0)
			// The second hold is made, and its answer stays out.
			made := newGate()
			s.spoil(toNode("web-03"), func(request faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				made.fault(request, w, r, next)
			})
			keeper := s.Daemon("--interval=" + interval)
			s.awaitGate(made)
			s.AwaitHeld("web-02", "web-03")
			keeper.Stop()
			rig.Contains(t, keeper.Log(), "Holding node web-02", "got no answer", "node web-03")
		})
	}

	c.run("no write starts after it", func(t *testing.T, s scene) {
		s.swap()
		s.spoil(toNode("web-02"), hang)
		keeper := s.Daemon()
		s.awaitRequests(toNode("web-02"), 1)
		if code := keeper.Stop(); code != 0 || strings.Contains(keeper.Log(), "web-04") {
			t.Fatalf("exit code %d", code)
		}
		s.wantWrites("nodes", 1)
	})
}
