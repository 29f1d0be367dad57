package keeper

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves /metrics, /healthz and /readyz. Outside Run the keeper stands by, live and ready.
func (k *Keeper) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(k.metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.Handle("GET /readyz", probe(k.health.ready))
	mux.Handle("GET /healthz", probe(func() error {
		// A server that is down is no reason to restart: a request that fails is progress too.
		return k.health.live(k.client.LastExchange(), k.options.Interval+2*k.client.Timeout+time.Minute)
	}))
	return mux
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

var errStarting = errors.New("the first pass has not ended")

// health answers the probes. Its zero value is that of a standby.
type health struct {
	mu       sync.Mutex
	lastPass time.Time
	unready  error
}

func (h *health) set(lastPass time.Time, unready error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastPass, h.unready = lastPass, unready
}

func (h *health) start()               { h.set(time.Now(), errStarting) }
func (h *health) passed(readErr error) { h.set(time.Now(), readErr) }
func (h *health) standBy()             { h.set(time.Time{}, nil) }

func (h *health) ready() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.unready
}

func (h *health) live(lastRequest time.Time, patience time.Duration) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if idle := min(time.Since(h.lastPass), time.Since(lastRequest)); !h.lastPass.IsZero() && idle > patience {
		return fmt.Errorf("the loop has made no progress for %s", idle.Round(time.Second))
	}
	return nil
}
