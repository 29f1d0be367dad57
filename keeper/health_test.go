package keeper

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/bufferkeeper/buffer-keeper/policy"
)

type serverDown struct{}

func (serverDown) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
}

// The clock is synctest's, so an hour takes no time.
func TestProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan chan struct{}, 1)
		k, err := New(&rest.Config{Host: "http://127.0.0.1", Transport: serverDown{}}, Options{
			Interval: time.Minute,
			DryRun:   true,
			Policy: func() (*policy.Policy, error) {
				select {
				case wake := <-stuck:
					<-wake
				default:
				}
				return policy.Parse([]byte("apiVersion: bufferkeeper.io/v1alpha1\nkind: BufferPolicy"))
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		wantAfterAnHour := func(when string, live, ready bool) {
			t.Helper()
			time.Sleep(time.Hour)
			synctest.Wait()
			for path, want := range map[string]bool{"/healthz": live, "/readyz": ready} {
				answer := httptest.NewRecorder()
				k.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
				if ok := answer.Code == http.StatusOK; ok != want {
					t.Errorf("%s, %s answers %d %s", when, path, answer.Code, answer.Body)
				}
			}
		}
		wantAfterAnHour("standing by", true, true)

		ctx, stop := context.WithCancel(t.Context())
		go func() { _ = k.Run(ctx) }()
		wantAfterAnHour("with the server down", true, false)

		disk := make(chan struct{})
		stuck <- disk
		wantAfterAnHour("with the loop stuck", false, false)
		close(disk)
		wantAfterAnHour("with the loop going again", true, false)

		stop()
		wantAfterAnHour("after the run", true, true)
	})
}
