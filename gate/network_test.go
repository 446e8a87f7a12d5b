package gate_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-console/spillway/gate"
)

var loopback = gate.Config{TrustedProxies: []string{"127.0.0.1", "::1"}}

func serve(t testing.TB, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func parse(t testing.TB, address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// layer is a service that calls the next, after some work of its own.
func layer(t *testing.T, next string, work time.Duration) string {
	g := newGate(t, loopback)
	client := g.Transport(gate.ClientConfig{})
	return serve(t, g.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(work)
		if code, _ := call(r.Context(), client, "GET", next, nil); code != http.StatusOK {
			w.WriteHeader(http.StatusBadGateway)
		}
	})))
}

func TestThreeLayersDoNotMultiplyAnOutage(t *testing.T) {
	t.Parallel()
	// The partial outage opens no breaker, so only the retry rules hold the load down.
	for _, failEvery := range []int64{1, 3} {
		var reached atomic.Int64
		bottom := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if reached.Add(1)%failEvery == 0 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		top, client := layer(t, layer(t, bottom, 0), 0), newGate(t, gate.Config{}).Transport(gate.ClientConfig{})
		for sent := int64(1); sent <= 100; sent++ {
			_, _ = call(t.Context(), client, "GET", top, nil)
			if n := reached.Load(); sent >= 20 && (n < 10 || n > sent*12/10) {
				t.Fatalf("1 in %d failing: %d requests became %d", failEvery, sent, n)
			}
		}
	}
}

func TestDeadlineShrinksAndStopsTheWork(t *testing.T) {
	t.Parallel()
	var left time.Duration
	var id string
	stopped := make(chan struct{})
	bottom := serve(t, newGate(t, loopback).Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		deadline, _ := r.Context().Deadline()
		left, id = time.Until(deadline), gate.TransactionID(r.Context())
		<-r.Context().Done()
		close(stopped)
	})))
	edge := newGate(t, gate.Config{Timeout: 2 * time.Second}).Proxy(parse(t, layer(t, layer(t, bottom, 100*ms), 100*ms)))
	w := get(edge, "/")
	<-stopped
	want(t, "failed", w.Code == 504 || w.Code == 502, true)
	want(t, fmt.Sprint("time left at the bottom, ", left), left > 0 && left <= 1800*ms, true)
	want(t, "transaction", id, w.Header().Get(gate.HeaderTransaction))
}

func TestLeavingStopsTheWorkBehindTheProxy(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	upstream := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		leave()
		<-r.Context().Done()
		close(stopped)
	}))
	_, _ = call(ctx, http.DefaultTransport, "GET", serve(t, newGate(t, gate.Config{}).Proxy(parse(t, upstream))), nil)
	<-stopped
}

func TestTheGreedyDoNotStarveTheModest(t *testing.T) {
	t.Parallel()
	for name, greedy := range map[string][2]string{"client": {"203.0.113.1", "/page"}, "route": {"203.0.113.2", "/report"}} {
		t.Run(name, func(t *testing.T) {
			config := loopback
			config.MaxConcurrent = 4
			address := serve(t, newGate(t, config).Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(30 * ms) })))
			transport := &http.Transport{MaxIdleConnsPerHost: 200}
			defer transport.CloseIdleConnections()
			served := func(from, path string) bool {
				r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address+path, nil)
				r.Header.Set("X-Forwarded-For", from)
				resp, err := transport.RoundTrip(r)
				if err != nil {
					return false
				}
				defer resp.Body.Close()
				_, _ = io.Copy(io.Discard, resp.Body)
				return resp.StatusCode == http.StatusOK
			}
			var flood sync.WaitGroup
			var done atomic.Bool
			overloaded := make(chan struct{})
			refused := sync.OnceFunc(func() { close(overloaded) })
			for range 100 {
				flood.Go(func() {
					for !done.Load() {
						if !served(greedy[0], greedy[1]) {
							refused()
							time.Sleep(50 * ms)
						}
					}
				})
			}
			<-overloaded
			modest := 0
			for range 30 {
				if served("203.0.113.2", "/page") {
					modest++
				}
			}
			done.Store(true)
			flood.Wait()
			want(t, fmt.Sprint(modest, " of 30 served"), modest >= 27, true)
		})
	}
}

func TestSlowClientsHoldNoSlot(t *testing.T) {
	for name, request := range map[string]string{
		"sender": "POST /slow HTTP/1.1\r\nHost: app\r\nContent-Length: 10\r\n\r\nx",
		"reader": "GET /slow HTTP/1.1\r\nHost: app\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			began := make(chan struct{})
			g := newGate(t, gate.Config{MaxConcurrent: 1})
			address := serve(t, g.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/slow" {
					close(began)
					for _, err := io.ReadAll(r.Body); err == nil; {
						_, err = w.Write(make([]byte, 1<<16))
					}
				}
			})))
			conn, err := net.Dial("tcp", parse(t, address).Host)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			fmt.Fprint(conn, request)
			<-began
			code, _ := call(t.Context(), http.DefaultTransport, "GET", address, nil)
			want(t, "status", code, 200)
			wantMetric(t, g, "streams 1")
		})
	}
}

func TestProxyHeaders(t *testing.T) {
	upstream := parse(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := r.Header
		fmt.Fprint(w, r.Host, r.RequestURI, h["X-Degraded"], h["X_degraded"], h["X-Class"], h["X-Forwarded-For"], len(h["X-Request-Id"]))
	})))
	g := newGate(t, gate.Config{Token: token})
	forged := []string{"X-Degraded", "1", "X_Degraded", "1", "X-Class", "critical", "X-Forwarded-For", "10.0.0.1"}
	want(t, "forged", get(g.Proxy(upstream), "/a%2Fb?x=1;y", forged...).Body.String(), "app.test/a%2Fb?x=1;y[] [] [] [192.0.2.1] 1")
	set(t, g, gate.Degrade, "", 0, time.Hour)
	want(t, "named in Connection", get(g.Proxy(upstream), "/", "Connection", "X-Degraded, X-Request-Id").Body.String(), "app.test/[1] [] [] [192.0.2.1] 1")
}

func TestRealIPIsPassedOnlyFromProxies(t *testing.T) {
	upstream := parse(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["X-Real-Ip"], r.Header["X_real_ip"])
	})))
	for trusted, seen := range map[string]string{"10.0.0.0/8": "[] []", peer: "[203.0.113.9] []"} {
		proxy := newGate(t, gate.Config{TrustedProxies: []string{trusted}}).Proxy(upstream)
		want(t, trusted, get(proxy, "/", "X-Real-IP", "203.0.113.9", "X_Real_IP", "203.0.113.9").Body.String(), seen)
	}
}
