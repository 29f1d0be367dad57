// Package faultproxy sits between a client and an API server on loopback. It
// records every request, and lets a test spoil any of them.
package faultproxy

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
)

// Fault answers a request in the server's place, or passes it on to next.
// Requests are served concurrently.
type Fault = func(request Request, w http.ResponseWriter, r *http.Request, next http.Handler)

// Proxy is a running HTTPS reverse proxy.
type Proxy struct {
	upstream *rest.Config
	server   *httptest.Server
	forward  *httputil.ReverseProxy
	watches  *watches
	cancel   context.CancelFunc

	mu       sync.Mutex
	requests []Request
	fault    Fault
}

// Start serves until Close. Requests go on with the caller's bearer token, never
// with upstream's. Like httptest, it panics if it cannot start.
func Start(upstream *rest.Config) *Proxy {
	target, _, err := rest.DefaultServerUrlFor(upstream)
	if err != nil {
		panic(fmt.Errorf("faultproxy: %w", err))
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(upstream))
	if err != nil {
		panic(fmt.Errorf("faultproxy: %w", err))
	}

	// Broken connections are the purpose here, not news.
	quiet := log.New(io.Discard, "", 0)
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{upstream: rest.CopyConfig(upstream), watches: newWatches(), cancel: cancel}
	p.forward = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     watchTransport{watches: p.watches, next: transport},
		FlushInterval: -1,
		ErrorLog:      quiet,
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = quiet
	p.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	p.server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, conn)
	}
	p.server.StartTLS()
	return p
}

// Config is the upstream's configuration, token included, aimed at the proxy.
func (p *Proxy) Config() *rest.Config {
	config := rest.CopyConfig(p.upstream)
	config.Host = p.server.URL
	config.TLSClientConfig = rest.TLSClientConfig{
		CAData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw}),
	}
	return config
}

// Close cancels the context of every open request, and waits for them to end.
func (p *Proxy) Close() {
	p.cancel()
	p.server.CloseClientConnections()
	p.server.Close()
}

// Requests returns all requests so far, spoiled or not, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// SetFault hands every later request to fault. Nil clears it.
func (p *Proxy) SetFault(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

type connectionKey struct{}

// DropConnection is a Fault that closes the connection, and so ends the other requests on it too.
func DropConnection(_ Request, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_ = r.Context().Value(connectionKey{}).(net.Conn).Close() // It may be closed already.
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	// A client that is refused early stops sending, and forwarding would wait for the rest for ever.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	p.mu.Lock()
	request := describe(r)
	p.requests = append(p.requests, request)
	fault := p.fault
	p.mu.Unlock()

	if fault == nil {
		p.forward.ServeHTTP(w, r)
		return
	}
	fault(request, w, r, p.forward)
}
