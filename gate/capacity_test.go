package gate_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/gate"
	"github.com/spillway-console/spillway/gate/internal/loadtest"
)

var (
	fullTable = flag.Bool("table", false, "run every capacity shape, not only the quick ones")
	seed      = flag.Uint64("seed", 1, "the seed of the capacity shapes")
)

const ms = time.Millisecond

type shape struct {
	name    string
	workers int
	mean    time.Duration // of the work, at the end of the run
	work    loadtest.Work
	length  time.Duration
	quick   bool
}

func even(workers int, mean, length time.Duration, quick bool) shape {
	return shape{fmt.Sprintf("%v x%d", mean, workers), workers, mean, loadtest.Even(mean), length, quick}
}

// mix draws from durations by their shares, which add up to 1.
func mix(shares []float64, durations ...time.Duration) loadtest.Work {
	return func(r *rand.Rand, since time.Duration) time.Duration {
		i := 0
		for p := r.Float64(); i < len(shares)-1 && p >= shares[i]; i++ {
			p -= shares[i]
		}
		return loadtest.Even(durations[i])(r, since)
	}
}

func changing(at, from, to time.Duration) loadtest.Work {
	return func(r *rand.Rand, since time.Duration) time.Duration {
		if since < at {
			return loadtest.Even(from)(r, since)
		}
		return loadtest.Even(to)(r, since)
	}
}

func logNormal(median time.Duration, sigma float64) loadtest.Work {
	return func(r *rand.Rand, _ time.Duration) time.Duration {
		return time.Duration(float64(median) * math.Exp(sigma*r.NormFloat64()))
	}
}

var shapes = []shape{
	even(2, 5*ms, 20*time.Second, false),
	even(2, 50*ms, time.Minute, true),
	even(2, 200*ms, 3*time.Minute, true),
	even(8, 50*ms, 30*time.Second, true),
	even(8, 200*ms, time.Minute, false),
	even(100, 50*ms, 14*time.Second, false),
	even(1000, 200*ms, 14*time.Second, false),
	even(1000, 5*ms, 2*time.Second, false),
	{"mixed x8", 8, 17750 * time.Microsecond, mix([]float64{.8, .175, .025}, 5*ms, 50*ms, 200*ms), 30 * time.Second, false},
	{"80% hits, 50ms x8", 8, 10 * ms, mix([]float64{.8, .2}, 0, 50*ms), 20 * time.Second, false},
	{"80% hits, 200ms x4", 4, 40 * ms, mix([]float64{.8, .2}, 0, 200*ms), time.Minute, true},
	{"80% hits, 200ms x2", 2, 40 * ms, mix([]float64{.8, .2}, 0, 200*ms), 2 * time.Minute, false},
	{"80% queued hits, 100ms x8", 8, 20800 * time.Microsecond, mix([]float64{.8, .2}, ms, 100*ms), 30 * time.Second, false},
	{"5ms slows to 50ms x8", 8, 50 * ms, changing(5*time.Second, 5*ms, 50*ms), 30 * time.Second, true},
	{"50ms slows to 500ms x8", 8, 500 * ms, changing(10*time.Second, 50*ms, 500*ms), 2 * time.Minute, false},
	even(24, 120*ms, 40*time.Second, false),
	{"log-normal 30ms x16", 16, 41300 * time.Microsecond, logNormal(30*ms, 0.8), 40 * time.Second, false},
	{"50% hits, 120ms x30", 30, 60 * ms, mix([]float64{.5, .5}, 0, 120*ms), 40 * time.Second, false},
	{"ten minutes, 50ms x4", 4, 50 * ms, loadtest.Even(50 * ms), 10 * time.Minute, false},
}

func (s shape) capacity() float64 { return float64(s.workers) / s.mean.Seconds() }

type statusOnly struct {
	header http.Header
	status int
}

func (w *statusOnly) Header() http.Header         { return w.header }
func (w *statusOnly) Write(p []byte) (int, error) { return len(p), nil }
func (w *statusOnly) WriteHeader(status int)      { w.status = status }

func send(ctx context.Context, handler http.Handler, path string) int {
	w := &statusOnly{http.Header{}, http.StatusOK}
	r := http.Request{Method: http.MethodGet, URL: &url.URL{Path: path}, RemoteAddr: "192.0.2.1:1"}
	handler.ServeHTTP(w, r.WithContext(ctx))
	return w.status
}

type simulation struct {
	loadtest.Result
	longestHold time.Duration // that an admitted request waited in the gate
}

// simulate runs the real middleware, with default settings, in simulated time.
func simulate(t *testing.T, workers int, work loadtest.Work, load loadtest.Load) (result simulation) {
	type arrival struct{}
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		service := loadtest.NewService(workers, work, *seed)
		handler := newGate(t, gate.Config{Critical: []string{"/critical"}}).Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			result.longestHold = max(result.longestHold, time.Since(r.Context().Value(arrival{}).(time.Time)))
			mu.Unlock()
			service.ServeHTTP(w, r)
		}))
		load.Seed = *seed
		result.Result = load.Run(func(ctx context.Context, path string) int {
			return send(context.WithValue(ctx, arrival{}, time.Now()), handler, path)
		})
	})
	return result
}

func steady(perSecond float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return perSecond }
}

func newGate(t testing.TB, config gate.Config) *gate.Gate {
	t.Helper()
	g, err := gate.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// Each shape is overloaded from its first request, and judged after its first quarter.
func TestCapacity(t *testing.T) {
	for _, s := range shapes {
		if !s.quick && !*fullTable {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			over := simulate(t, s.workers, s.work, loadtest.Load{PerSecond: steady(3 * s.capacity()), For: s.length, JudgeFrom: s.length / 4})
			half := simulate(t, s.workers, s.work, loadtest.Load{PerSecond: steady(s.capacity() / 2), For: s.length})
			t.Logf("%s: goodput %.1f%%, critical %.1f%%, shed at half capacity %d, onset %.1f s",
				s.name, 100*over.Goodput(s.capacity()), 100*over.Critical(), half.Refused, float64(over.CriticalLostBefore)/(0.3*s.capacity()))
			if over.Goodput(s.capacity()) < 0.9 || over.Critical() < 0.99 || half.Refused > 0 {
				t.Error("want goodput of 90%, 99% of critical requests, and nothing shed at half capacity")
			}
		})
	}
}

func TestSheddingEndsWithTheOverload(t *testing.T) {
	rate := func(since time.Duration) float64 {
		if since < 10*time.Second {
			return 480
		}
		return 80
	}
	r := simulate(t, 8, loadtest.Even(50*ms), loadtest.Load{PerSecond: rate, For: 30 * time.Second, JudgeFrom: 11 * time.Second})
	if r.Served != r.Sent {
		t.Errorf("served %d of %d", r.Served, r.Sent)
	}
}

func TestOverloadAfterCalm(t *testing.T) {
	// At ten times, the critical requests alone are the whole capacity.
	for factor, critical := range map[float64]float64{1.2: 0.99, 3: 0.99, 6: 0.97, 10: 0.85} {
		if factor > 3 && !*fullTable {
			continue
		}
		rate := func(since time.Duration) float64 {
			if since < 10*time.Second {
				return 80
			}
			return 160 * factor
		}
		// The onset is judged too.
		r := simulate(t, 8, loadtest.Even(50*ms), loadtest.Load{PerSecond: rate, For: 40 * time.Second, JudgeFrom: 10 * time.Second})
		t.Logf("onset at %vx: goodput %.1f%%, critical %.1f%%", factor, 100*r.Goodput(160), 100*r.Critical())
		if r.Goodput(160) < 0.85 || r.Critical() < critical {
			t.Errorf("want 85%% of capacity and %v%% of critical requests", 100*critical)
		}
	}
}

// The overload began before the gate did, so it sees no latency rise.
func TestBacklogFromBeforeTheStart(t *testing.T) {
	first := true
	work := func(r *rand.Rand, since time.Duration) time.Duration {
		if first {
			first = false
			return 5 * time.Second
		}
		return loadtest.Even(25*ms)(r, since)
	}
	r := simulate(t, 1, work, loadtest.Load{PerSecond: steady(120), For: 40 * time.Second, JudgeFrom: 20 * time.Second})
	if r.Goodput(40) < 0.9 || r.Critical() < 0.99 {
		t.Errorf("goodput %.2f, critical %.2f", r.Goodput(40), r.Critical())
	}
}

// With no lesser requests to borrow from, critical ones are limited like any others.
func TestAFloodOfCriticalRequestsIsLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := newGate(t, gate.Config{Critical: []string{"/"}}).Handler(loadtest.NewService(2, loadtest.Even(200*ms), *seed))
		load := loadtest.Load{PerSecond: steady(30), For: time.Minute, JudgeFrom: 15 * time.Second, Seed: *seed}
		if r := load.Run(func(ctx context.Context, path string) int { return send(ctx, handler, path) }); r.Goodput(10) < 0.9 {
			t.Errorf("goodput %.2f", r.Goodput(10))
		}
	})
}
