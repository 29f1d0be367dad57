package faults

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bufferkeeper/buffer-keeper/hack/faultproxy"
	"github.com/bufferkeeper/buffer-keeper/test/rig"
)

// match picks requests.
type match func(faultproxy.Request) bool

func to(verb faultproxy.Verb, resource string) match {
	return func(request faultproxy.Request) bool { return request.Verb == verb && request.Resource == resource }
}

func toNode(name string) match {
	return func(request faultproxy.Request) bool { return request.Verb == faultproxy.Patch && request.Name == name }
}

func anyRequest(faultproxy.Request) bool { return true }

func toLaterPage(request faultproxy.Request) bool { return request.Query.Has("continue") }

// first narrows a match to its first few requests.
func first(count int32, m match) match {
	var seen atomic.Int32
	return func(request faultproxy.Request) bool { return m(request) && seen.Add(1) <= count }
}

func (s scene) requests(m match) []faultproxy.Request {
	return slices.DeleteFunc(s.Proxy.Requests(), func(request faultproxy.Request) bool { return !m(request) })
}

// spoil replaces the scene's fault.
func (s scene) spoil(m match, fault faultproxy.Fault) {
	s.Proxy.SetFault(func(request faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if m(request) {
			fault(request, w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (s scene) mend() { s.Proxy.SetFault(nil) }

func answer(err apierrors.APIStatus) faultproxy.Fault {
	return func(_ faultproxy.Request, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		faultproxy.WriteStatus(w, err)
	}
}

var unavailable = answer(apierrors.NewServiceUnavailable("etcd is away"))

// gateway answers with success, and not as the API server would.
func gateway(contentType, body string) faultproxy.Fault {
	return func(_ faultproxy.Request, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

func hang(_ faultproxy.Request, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

// loseAnswer lets the request take effect, and breaks the connection.
func loseAnswer(_ faultproxy.Request, _ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func cutInHalf(_ faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, r)
	w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
}

// gate holds requests back until it is opened.
type gate struct {
	reached, opened chan struct{}
	once            sync.Once
}

func newGate() *gate { return &gate{reached: make(chan struct{}), opened: make(chan struct{})} }

func (g *gate) open() { close(g.opened) }

func (g *gate) fault(_ faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
	g.once.Do(func() { close(g.reached) })
	select {
	case <-g.opened:
		next.ServeHTTP(w, r)
	case <-r.Context().Done():
	}
}

// shiftClock makes the server's clock seem ahead of the keeper's.
func shiftClock(by time.Duration) faultproxy.Fault {
	return func(_ faultproxy.Request, w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(shiftedWriter{w, by}, r)
	}
}

type shiftedWriter struct {
	http.ResponseWriter
	by time.Duration
}

func (w shiftedWriter) WriteHeader(code int) {
	w.Header().Set("Date", time.Now().Add(w.by).UTC().Format(http.TimeFormat))
	w.ResponseWriter.WriteHeader(code)
}

func (w shiftedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (s scene) awaitGate(g *gate) {
	s.T.Helper()
	select {
	case <-g.reached:
	case <-time.After(rig.Patience):
		s.T.Fatal("no request reached the gate")
	}
}

func (s scene) awaitRequests(m match, count int) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		if got := len(s.requests(m)); got < count {
			return fmt.Errorf("%d such requests, want %d", got, count)
		}
		return nil
	})
}
