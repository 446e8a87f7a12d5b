// Package loadtest offers open-loop load to a service of known capacity. It is
// for tests and benchmarks, in real or simulated time.
package loadtest

import (
	"container/heap"
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// Work draws the time that one request needs a worker for. Zero is a cache hit,
// which needs none. since is the time from the start of the run.
type Work func(r *rand.Rand, since time.Duration) time.Duration

// Even is work that varies by a fifth either way.
func Even(mean time.Duration) Work {
	return func(r *rand.Rand, _ time.Duration) time.Duration {
		return time.Duration(float64(mean) * (0.8 + 0.4*r.Float64()))
	}
}

// A Service has fixed workers and an unbounded queue, and finishes the work of
// callers who have left.
type Service struct {
	mu     sync.Mutex
	start  time.Time
	random *rand.Rand
	work   Work
	freeAt workers
}

func NewService(count int, work Work, seed uint64) *Service {
	return &Service{start: time.Now(), random: rand.New(rand.NewPCG(seed, 1)), work: work, freeAt: make(workers, count)}
}

// ServeHTTP returns when the work is done or the caller leaves, as a proxy's call does.
func (s *Service) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	now := time.Since(s.start)
	wait := 200 * time.Microsecond
	if work := s.work(s.random, now); work > 0 {
		s.freeAt[0] = max(s.freeAt[0], now) + work
		wait = s.freeAt[0] - now
		heap.Fix(&s.freeAt, 0)
	}
	s.mu.Unlock()
	select {
	case <-time.After(wait):
	case <-r.Context().Done():
	}
}

type workers []time.Duration

func (w workers) Len() int           { return len(w) }
func (w workers) Less(i, j int) bool { return w[i] < w[j] }
func (w workers) Swap(i, j int)      { w[i], w[j] = w[j], w[i] }
func (workers) Push(any)             { panic("the workers are fixed") }
func (workers) Pop() any             { panic("the workers are fixed") }

// A Load is Poisson arrivals, a tenth of them to /critical, from callers who wait 1 s unless told.
type Load struct {
	PerSecond func(since time.Duration) float64
	For       time.Duration
	JudgeFrom time.Duration
	Timeout   time.Duration
	Impatient float64 // the share of callers who leave after 300 ms
	Seed      uint64
}

// A Result counts the requests that were sent from JudgeFrom on.
type Result struct {
	Sent, Served, Refused        int
	CriticalSent, CriticalServed int
	CriticalLostBefore           int // of those sent earlier
	Seconds                      float64
}

func (r Result) Goodput(capacity float64) float64 { return float64(r.Served) / r.Seconds / capacity }

func (r Result) Critical() float64 { return float64(r.CriticalServed) / float64(r.CriticalSent) }

// Run offers the load through send, which returns a status, and waits for every answer.
func (l Load) Run(send func(ctx context.Context, path string) int) Result {
	if l.Timeout == 0 {
		l.Timeout = time.Second
	}
	random, start := rand.New(rand.NewPCG(l.Seed, 2)), time.Now()
	result := Result{Seconds: (l.For - l.JudgeFrom).Seconds()}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for at := time.Duration(0); at < l.For; at += time.Duration(random.ExpFloat64() / l.PerSecond(at) * float64(time.Second)) {
		time.Sleep(at - time.Since(start))
		path, judged := "/page", at >= l.JudgeFrom
		if random.IntN(10) == 0 {
			path = "/critical"
		}
		timeout := l.Timeout
		if l.Impatient > 0 && random.Float64() < l.Impatient {
			timeout = 300 * time.Millisecond
		}
		calls.Go(func() {
			ctx, leave := context.WithCancel(context.Background())
			defer leave()
			defer time.AfterFunc(timeout, leave).Stop()
			status := send(ctx, path)
			if ctx.Err() != nil {
				status = 0
			}
			mu.Lock()
			defer mu.Unlock()
			if judged {
				result.add(path, status)
			} else if path == "/critical" && status != http.StatusOK {
				result.CriticalLostBefore++
			}
		})
	}
	calls.Wait()
	return result
}

func (r *Result) add(path string, status int) {
	served := 0
	switch status {
	case http.StatusOK:
		served = 1
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		r.Refused++
	}
	r.Sent++
	r.Served += served
	if path == "/critical" {
		r.CriticalSent++
		r.CriticalServed += served
	}
}
