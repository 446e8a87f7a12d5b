package gate_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/spillway-console/spillway/gate"
)

// httptest.NewRequest comes from this address.
const peer = "192.0.2.1"

var ok = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func get(h http.Handler, target string, headerPairs ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodGet, "http://app.test"+target, nil)
	for pair := range slices.Chunk(headerPairs, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func want[T comparable](t testing.TB, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

// wantMetric looks for a whole line of the gate's metrics, less the prefix and the service label.
func wantMetric(t testing.TB, g *gate.Gate, line string) {
	t.Helper()
	text := strings.NewReplacer(`{service="gate"}`, "", `,service="gate"`, "", `service="gate",`, "").Replace(get(g.Admin(), "/metrics").Body.String())
	if !strings.Contains(text, "\nspillway_gate_"+line+"\n") {
		t.Errorf("no metric %s", line)
	}
}

func TestBadConfig(t *testing.T) {
	for message, config := range map[string]gate.Config{
		"begin it with /":         {Critical: []string{"pay"}},
		"wildcard":                {Batch: []string{"/jobs/*"}},
		"both critical and batch": {Critical: []string{"/a"}, Batch: []string{"//a"}},
		"CIDR range":              {TrustedProxies: []string{"balancer"}},
		"use 503 or 429":          {ShedStatus: 200},
		"not a rate":              {ClientRate: -1},
		"one word":                {Token: "a\nb"},
	} {
		if _, err := gate.New(config); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

var describe = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	_, deadline := r.Context().Deadline()
	fmt.Fprint(w, gate.ClassOf(r.Context()), " ", gate.Degraded(r.Context()), " ", deadline, " ", r.Header["X-Degraded"])
})

func TestHeadersAreBelievedOnlyFromProxies(t *testing.T) {
	claims := []string{"X-Class", "critical", "X-Degraded", "1", "X-Timeout-Ms", "5000"}
	want(t, "stranger", get(newGate(t, gate.Config{}).Handler(describe), "/", claims...).Body.String(), "normal false false []")
	trusting := newGate(t, gate.Config{TrustedProxies: []string{peer}}).Handler(describe)
	want(t, "proxy", get(trusting, "/", claims...).Body.String(), "critical true true [1]")
	want(t, "lowered", get(trusting, "/", "X-Class", "Batch").Body.String(), "batch false false []")
	want(t, "nonsense", get(trusting, "/", "X-Class", "health", "X-Timeout-Ms", "-4").Body.String(), "normal false false []")
	want(t, "expired", get(trusting, "/", "X-Timeout-Ms", "0").Header().Get(gate.HeaderCause), "deadline")
}

func TestClasses(t *testing.T) {
	h := newGate(t, gate.Config{Critical: []string{"/pay"}, Batch: []string{"/pay/export"}}).Handler(describe)
	for _, c := range [][]string{
		{"health", "/healthz"}, {"normal", "/healthz/../report"}, {"critical", "/pay/now"},
		{"normal", "/pay/../report"}, {"normal", "/report/../pay"}, {"batch", "/pay//export"},
		{"bot", "/", "User-Agent", "Mozilla/5.0 (compatible; Googlebot/2.1)"},
		{"normal", "/", "User-Agent", "Mozilla/5.0 (Linux; Android 10; CUBOT X30)"},
		{"critical", "/pay", "X-Class", "batch"}, {"batch", "/pay/export", "X-Class", "normal"},
	} {
		want(t, fmt.Sprint(c[1:]), strings.Fields(get(h, c[1], c[2:]...).Body.String())[0], c[0])
	}
}

func TestClientAddress(t *testing.T) {
	for _, c := range []struct{ trusted, forwarded, client string }{
		{"10.0.0.0/8", "203.0.113.9", peer},
		{peer, "198.51.100.7, 203.0.113.9", "203.0.113.9"},
		{"192.0.2.0/24", "198.51.100.7,[::ffff:203.0.113.9]:80, 192.0.2.8", "203.0.113.9"},
		{peer, "198.51.100.7, unknown", peer},
	} {
		g := newGate(t, gate.Config{TrustedProxies: []string{c.trusted}})
		get(g.Handler(ok), "/", "X-Forwarded-For", c.forwarded)
		want(t, c.forwarded, state(t, g).Talkers[0].Value, c.client)
	}
}

func TestTransactionID(t *testing.T) {
	h := newGate(t, gate.Config{}).Handler(ok)
	id := func(headers ...string) string { return get(h, "/", headers...).Header().Get(gate.HeaderTransaction) }
	trace := strings.Repeat("ab", 16)
	want(t, "kept", id("X-Request-Id", "order-7"), "order-7")
	want(t, "from a trace", id("Traceparent", "00-"+trace+"-00f067aa0ba902b7-01"), trace)
	want(t, "replaced", len(id("X-Request-Id", `a" level="error`)), 32)
	first, second := id(), id()
	want(t, "repeated", first == second, false)
}

func TestAnyRequestLeavesMetricsReadable(t *testing.T) {
	g := newGate(t, gate.Config{TrustedProxies: []string{peer}})
	h, admin := g.Handler(ok), g.Admin()
	text := rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.URL.Path = text.Draw(t, "path")
		for _, name := range []string{"User-Agent", "X-Forwarded-For", "X-Class", "Grpc-Timeout", "Traceparent"} {
			r.Header.Set(name, text.Draw(t, name))
		}
		h.ServeHTTP(httptest.NewRecorder(), r)
		if w := get(admin, "/metrics"); w.Code != http.StatusOK || strings.ContainsAny(w.Body.String(), "\x1b\r") {
			t.Fatal(w.Body)
		}
	})
}

func TestTalkersFindTheHeavyAmongTheMany(t *testing.T) {
	g := newGate(t, gate.Config{})
	h := g.Handler(ok)
	for i := range 5000 {
		if get(h, fmt.Sprint("/item/", i)); i%10 == 0 {
			get(h, "/search?token=secret")
		}
	}
	talkers := state(t, g).Talkers
	want(t, "busiest path", talkers[1].Value, "/search")
	want(t, "bounded", len(talkers) <= 11, true)
}

func TestSaturatedGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.Config{MaxConcurrent: 1, ShedStatus: 429, Critical: []string{"/pay"}, Batch: []string{"/job"}})
		var served []string
		release := make(chan struct{})
		h := g.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/healthz" {
				<-release
				served = append(served, r.URL.Path)
			}
		}))
		var calls sync.WaitGroup
		send := func(path string) { calls.Go(func() { get(h, path) }); synctest.Wait() }
		send("/first")
		w := get(h, "/late")
		want(t, "status", w.Code, 429)
		want(t, "cause", w.Header().Get(gate.HeaderCause), "queue-timeout")
		want(t, "has Retry-After", w.Header().Get("Retry-After") != "", true)
		want(t, "health check", get(h, "/healthz").Code, 200)
		send("/job")
		send("/page")
		send("/pay")
		wantMetric(t, g, "queue_depth 3")
		wantMetric(t, g, `shed_total{cause="queue-timeout",class="normal"} 1`)
		wantMetric(t, g, `shed_total{cause="drop",class="bot"} 0`)
		wantMetric(t, g, `requests_total{class="normal",outcome="error"} 0`)
		close(release)
		calls.Wait()
		want(t, "order", fmt.Sprint(served), "[/first /pay /page /job]")
	})
}

func TestPanicAndLeaverFreeTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.Config{MaxConcurrent: 1})
		h := g.Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second); panic("broken") }))
		go func() {
			defer func() { want(t, "panic", recover(), any("broken")) }()
			get(h, "/")
		}()
		synctest.Wait()
		ctx, leave := context.WithCancel(t.Context())
		time.AfterFunc(10*ms, leave)
		h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		wantMetric(t, g, "queue_depth 0")
		time.Sleep(2 * time.Second)
		wantMetric(t, g, "in_flight 0")
		wantMetric(t, g, `requests_total{class="normal",outcome="error"} 1`)
		wantMetric(t, g, `requests_total{class="normal",outcome="canceled"} 1`)
	})
}

func TestWarmUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.Config{WarmUp: time.Minute, MaxConcurrent: 400})
		for _, limit := range []string{"4", "40", "400", "400"} {
			wantMetric(t, g, "limit "+limit)
			time.Sleep(30 * time.Second)
		}
	})
}

// refusals sends n requests and counts those refused for a cause.
func refusals(h http.Handler, n int, cause, target string, headerPairs ...string) (refused int) {
	for range n {
		if get(h, target, headerPairs...).Header().Get(gate.HeaderCause) == cause {
			refused++
		}
	}
	return refused
}

func TestClientRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newGate(t, gate.Config{ClientRate: 10, TrustedProxies: []string{peer}}).Handler(ok)
		want(t, "greedy", refusals(h, 30, "client-rate", "/", "X-Forwarded-For", "2001:db8::1"), 20)
		want(t, "same /64", refusals(h, 5, "client-rate", "/", "X-Forwarded-For", "2001:db8::2"), 5)
		want(t, "another", refusals(h, 5, "client-rate", "/", "X-Forwarded-For", "203.0.113.1"), 0)
	})
}

func TestRepeatedNotFound(t *testing.T) {
	want(t, "healthy, by default", refusals(newGate(t, gate.Config{}).Handler(status(404)), 200, "not-found", "/gone"), 0)
	mux := http.NewServeMux()
	mux.Handle("/page", ok)
	h := newGate(t, gate.Config{ShedNotFound: true}).Handler(mux)
	dead, live := 0, 0
	for range 200 {
		dead += refusals(h, 1, "not-found", "/gone")
		live += refusals(h, 1, "not-found", "/page")
	}
	want(t, "most of the dead link", dead > 120, true)
	want(t, "a live page from the same address", live, 0)
}

func TestRouteBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.Config{Token: token, Routes: []gate.Route{{Prefix: "/recs", Fallback: status(204)}}})
		broken, mended := g.Handler(status(500)), g.Handler(ok)
		want(t, "refused", refusals(broken, 30, "breaker-open", "/recs/1"), 10)
		want(t, "fallback", get(mended, "/recs/1").Code, 204)
		want(t, "another route", get(mended, "/").Code, 200)

		set(t, g, gate.ForceBreakerClosed, "/recs", 0, time.Second)
		want(t, "forced closed", get(mended, "/recs/1").Code, 200)
		wantMetric(t, g, `breaker_state{direction="inbound",name="/recs",state="forced_closed"} 1`)
		wantMetric(t, g, `breaker_computed_state{direction="inbound",name="/recs",state="open"} 1`)

		time.Sleep(3 * time.Second)
		want(t, "after the delay", refusals(mended, 10, "breaker-open", "/recs/1"), 0)
		wantMetric(t, g, `breaker_state{direction="inbound",name="/recs",state="closed"} 1`)
	})
}

type deadlineCounter struct {
	http.ResponseWriter
	set int
}

func (w *deadlineCounter) SetReadDeadline(time.Time) error {
	w.set++
	return nil
}

// A proxy's transport reads so, and an HTTP/2 writer panics once its handler has returned.
func TestABodyReadAfterItsHandlerLeavesTheWriterAlone(t *testing.T) {
	for _, breaker := range []gate.Control{gate.ForceBreakerClosed, gate.ForceBreakerOpen} {
		var body io.Reader
		keep := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body = r.Body
			_, _ = body.Read(make([]byte, 1))
		})
		g := newGate(t, gate.Config{Token: token, Routes: []gate.Route{{Prefix: "/recs", Fallback: keep}}})
		set(t, g, breaker, "/recs", 0, time.Minute)
		ctx := context.WithValue(t.Context(), http.ServerContextKey, &http.Server{ReadHeaderTimeout: time.Second})
		w := &deadlineCounter{ResponseWriter: httptest.NewRecorder()}
		g.Handler(keep).ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, "/recs", strings.NewReader("order")))
		want(t, "deadlines during the handler", w.set, 2)

		rest, _ := io.ReadAll(body)
		want(t, "the rest of the body", string(rest), "rder")
		want(t, "deadlines after it, with "+string(breaker), w.set, 2)
	}
}

func TestOneBrokenPageDoesNotCloseTheService(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.Config{})
		for range 50 {
			want(t, "working page", get(g.Handler(ok), "/page").Code, 200)
			refusals(g.Handler(status(500)), 20, "", "/broken")
			time.Sleep(300 * ms)
		}
		time.Sleep(15 * time.Second)
		want(t, "when nothing works", refusals(g.Handler(status(500)), 30, "breaker-open", "/page"), 10)
	})
}
