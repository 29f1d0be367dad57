package faultproxy

import (
	"context"
	"io"
	"net/http"
	"sync"
)

// CutWatches ends every open watch, stalled or not, as a load balancer's
// time-out does. New watches are served.
func (p *Proxy) CutWatches() {
	w := p.watches
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cut()
	w.uncut, w.cut = context.WithCancel(context.Background())
}

// StallWatches keeps open and new watches open, and lets them deliver nothing,
// not even their end. When the stall is lifted, they deliver what they held back.
func (p *Proxy) StallWatches(stall bool) {
	w := p.watches
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case stall && w.resumed == nil:
		w.resumed = make(chan struct{})
	case !stall && w.resumed != nil:
		close(w.resumed)
		w.resumed = nil
	}
}

type watches struct {
	mu sync.Mutex
	// uncut is shared by the watches opened since the last cut.
	uncut context.Context
	cut   context.CancelFunc
	// resumed closes when the stall ends. It is nil while there is none.
	resumed chan struct{}
}

func newWatches() *watches {
	w := &watches{}
	w.uncut, w.cut = context.WithCancel(context.Background())
	return w
}

func (w *watches) awaitFlow(ctx context.Context) {
	w.mu.Lock()
	resumed := w.resumed
	w.mu.Unlock()
	if resumed == nil {
		return
	}
	select {
	case <-resumed:
	case <-ctx.Done():
	}
}

// follow returns a context that the next cut cancels.
func (w *watches) follow(ctx context.Context) context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(w.uncut, cancel)
	context.AfterFunc(ctx, func() { forget() })
	return ctx
}

type watchTransport struct {
	watches *watches
	next    http.RoundTripper
}

func (t watchTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if describe(r).Verb != Watch {
		return t.next.RoundTrip(r)
	}
	ctx := t.watches.follow(r.Context())
	response, err := t.next.RoundTrip(r.WithContext(ctx))
	if err != nil {
		t.watches.awaitFlow(ctx)
		return nil, err
	}
	response.Body = watchBody{ReadCloser: response.Body, ctx: ctx, watches: t.watches}
	return response, nil
}

type watchBody struct {
	io.ReadCloser
	ctx     context.Context
	watches *watches
}

// Read waits after reading, so that a stall also catches a read that is under way.
func (b watchBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.watches.awaitFlow(b.ctx)
	if b.ctx.Err() != nil {
		return 0, io.EOF
	}
	return n, err
}
