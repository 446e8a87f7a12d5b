package gate_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/gate"
	"github.com/spillway-console/spillway/gate/internal/loadtest"
)

// direct calls a handler in place of the network, for tests in simulated time.
type direct struct {
	http.Handler
	calls atomic.Int64
}

func (d *direct) RoundTrip(r *http.Request) (*http.Response, error) {
	d.calls.Add(1)
	w := httptest.NewRecorder()
	d.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func call(ctx context.Context, through http.RoundTripper, method, url string, body io.Reader) (int, error) {
	r, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return 0, err
	}
	resp, err := through.RoundTrip(r)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, err
}

func answering(code int, name, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(name, value); w.WriteHeader(code) }
}

func TestWhatIsRetried(t *testing.T) {
	for name, c := range map[string]struct {
		method   string
		handler  http.HandlerFunc
		attempts int64
	}{
		"502":  {"GET", status(502), 3},
		"500":  {"GET", status(500), 1},
		"POST": {"POST", status(503), 1},
		"PUT, with its body": {"PUT", func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) == "order" {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}, 3},
		"asked to pause":  {"GET", answering(503, "Retry-After", "1"), 1},
		"retried already": {"GET", answering(503, gate.HeaderNoRetry, "1"), 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			base := &direct{Handler: c.handler}
			code, err := call(t.Context(), newGate(t, gate.Config{}).Transport(gate.ClientConfig{Base: base}), c.method, "http://db.test", strings.NewReader("order"))
			want(t, name+": last answer is returned", err == nil && code >= 500, true)
			want(t, name, base.calls.Load(), c.attempts)
		})
	}
}

func TestClientBreakerAndBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, base := newGate(t, gate.Config{}), &direct{Handler: status(502)}
		client := g.Transport(gate.ClientConfig{Name: "db", Base: base})
		var err error
		for range 40 {
			_, err = call(t.Context(), client, "GET", "http://db.test", nil)
		}
		want(t, "rejected", errors.Is(err, gate.ErrRejected), true)
		want(t, "sent", base.calls.Load(), 20)
		wantMetric(t, g, `client_retries_total{name="db"} 3`)
		wantMetric(t, g, `breaker_state{direction="outbound",name="db",state="open"} 1`)
	})
}

func TestBulkheadAndTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.Config{})
		hung := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		client := g.Transport(gate.ClientConfig{Name: "db", Base: &direct{Handler: hung}, MaxConcurrent: 1})
		first := make(chan error)
		go func() { _, err := call(t.Context(), client, "GET", "http://db.test", nil); first <- err }()
		synctest.Wait()
		_, err := call(t.Context(), client, "GET", "http://db.test", nil)
		want(t, "second call", fmt.Sprint(err), "call to db not sent: too many calls to it are in flight")
		want(t, "first call", errors.Is(<-first, context.DeadlineExceeded), true)
		wantMetric(t, g, `client_in_flight{name="db"} 0`)
	})
}

// offer calls a server 1,000 times a second, and returns the calls a second that reached it.
func offer(t *testing.T, server http.Handler) (perSecond float64) {
	base := &direct{Handler: server}
	client := newGate(t, gate.Config{}).Transport(gate.ClientConfig{Base: base})
	time.AfterFunc(5*time.Second, func() { base.calls.Store(0) })
	loadtest.Load{PerSecond: steady(1000), For: 15 * time.Second}.Run(func(ctx context.Context, _ string) int {
		code, _ := call(ctx, client, "GET", "http://db.test/", nil)
		return code
	})
	return float64(base.calls.Load()) / 10
}

func TestThrottlingSendsTwiceWhatIsAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newGate(t, gate.Config{Token: token})
		set(t, server, gate.Throttle, "/", 100, time.Hour)
		if sent := offer(t, server.Handler(ok)); sent < 170 || sent > 260 {
			t.Errorf("sent %.0f a second to a server that accepts 100", sent)
		}
	})
}

func TestLeaseHoldsAClientNearItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newGate(t, gate.Config{}).Handler(loadtest.NewService(5, loadtest.Even(50*ms), 1))
		if sent := offer(t, server); sent < 95 || sent > 150 {
			t.Errorf("sent %.0f a second to a server that can do 100", sent)
		}
	})
}

func TestLeasesOfGatesBehindOneNameDoNotHoldEachOtherBack(t *testing.T) {
	for name, c := range map[string]struct {
		workers [2]int
		least   float64
	}{"both overloaded": {[2]int{2, 2}, 75}, "one with room": {[2]int{1, 1000}, 200}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var servers []http.Handler
				for _, workers := range c.workers {
					servers = append(servers, newGate(t, gate.Config{}).Handler(loadtest.NewService(workers, loadtest.Even(50*ms), 1)))
				}
				var turn atomic.Int64
				balancer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { servers[turn.Add(1)%2].ServeHTTP(w, r) })
				if sent := offer(t, balancer); sent < c.least {
					t.Errorf("sent %.0f a second, want %.0f or more", sent, c.least)
				}
			})
		})
	}
}

func TestLeaseExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newGate(t, gate.Config{}).Transport(gate.ClientConfig{Base: &direct{Handler: answering(200, gate.HeaderLease, "rate=0, ttl=2")}})
		for i, rejected := range []bool{false, true, false} {
			_, err := call(t.Context(), client, "GET", "http://db.test", nil)
			want(t, fmt.Sprint("call ", i), errors.Is(err, gate.ErrRejected), rejected)
			time.Sleep(1500 * ms)
		}
	})
}

func TestHostsAreBounded(t *testing.T) {
	g := newGate(t, gate.Config{})
	client := g.Transport(gate.ClientConfig{Base: &direct{Handler: ok}})
	for i := range 600 {
		if _, err := call(t.Context(), client, "GET", fmt.Sprintf("http://h%d.test", i), nil); err != nil {
			t.Fatal(err)
		}
	}
	want(t, "breakers, with the route's", len(state(t, g).Breakers), 257)
}
