package kube

import (
	"net/http"
	"sync/atomic"
	"time"
)

// The Date header has whole seconds, and takes time to arrive.
const toleratedSkew = 2 * time.Second

// Clock tells the API server's time. The ages of nodes and pods count from its timestamps,
// so a local clock that is off would take a starting node for a broken one.
type Clock struct {
	skew         atomic.Int64
	lastExchange atomic.Pointer[time.Time]
}

// Now is the local time until the server has answered.
func (c *Clock) Now() time.Time {
	return time.Now().Add(time.Duration(c.skew.Load()))
}

// LastExchange is the local time at which a request last ended, well or badly.
func (c *Clock) LastExchange() time.Time {
	if last := c.lastExchange.Load(); last != nil {
		return *last
	}
	return time.Time{}
}

type clockSetter struct {
	clock *Clock
	next  http.RoundTripper
}

func (s clockSetter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	s.clock.lastExchange.Store(new(time.Now()))
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		skew := time.Until(date)
		if skew.Abs() <= toleratedSkew {
			skew = 0
		}
		s.clock.skew.Store(int64(skew))
	}
	return response, nil
}

// WrappedRoundTripper lets client-go cancel requests and close idle connections.
func (s clockSetter) WrappedRoundTripper() http.RoundTripper { return s.next }
