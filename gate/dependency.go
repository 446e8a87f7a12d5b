package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go/bulkhead"
)

// ErrRejected is in the error of every call that [Gate.Transport] refused to send.
var ErrRejected = errors.New("not sent")

type rejection int

const (
	byBreaker rejection = iota
	byBulkhead
	byThrottle
	byLease
)

var rejections = [...]struct{ name, text string }{
	byBreaker:  {"breaker-open", "its breaker is open"},
	byBulkhead: {"bulkhead-full", "too many calls to it are in flight"},
	byThrottle: {"throttled", "it has been refusing calls"},
	byLease:    {"lease", "its lease is used up"},
}

const (
	maxDependencies = 256
	bulkheadWait    = 250 * time.Millisecond
)

// A dependency is what a client knows of one service that it calls.
type dependency struct {
	breaker
	size      int
	bulkhead  bulkhead.Bulkhead[any]
	throttles [classCount]throttler // apart, so that refused batch calls cost critical ones nothing
	lease     heldLease
	budget    retryBudget
	usedAt    time.Time // under the lock of dependencies; zero if it must never be forgotten

	inFlight, waiting      atomic.Int64
	attempts               [outcomeCount]atomic.Uint64
	rejected               [len(rejections)]atomic.Uint64
	retries, retriesDenied atomic.Uint64
}

type dependencies struct {
	mu     sync.Mutex
	byName map[string]*dependency
}

// get returns the named dependency. One that was found by its host takes the
// place of the longest unused, if there are too many.
func (s *dependencies) get(name string, size int, byHost bool) *dependency {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, known := s.byName[name]
	if !known {
		s.makeRoom()
		d = &dependency{breaker: breaker{name: name, circuit: newCircuit()}, size: size, bulkhead: bulkhead.New[any](uint(size))}
		s.byName[name] = d
	}
	if !byHost {
		d.usedAt = time.Time{}
	} else if !known || !d.usedAt.IsZero() {
		d.usedAt = time.Now()
	}
	return d
}

func (s *dependencies) makeRoom() {
	if len(s.byName) < maxDependencies {
		return
	}
	var oldest *dependency
	for _, d := range s.byName {
		if !d.usedAt.IsZero() && (oldest == nil || d.usedAt.Before(oldest.usedAt)) {
			oldest = d
		}
	}
	if oldest != nil {
		delete(s.byName, oldest.name)
	}
}

func (s *dependencies) all() []*dependency {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.byName))
}

func (d *dependency) reject(why rejection) error {
	d.rejected[why].Add(1)
	if why == byBreaker {
		d.record(denied, rejected)
	}
	return fmt.Errorf("call to %s %w: %s", d.name, ErrRejected, rejections[why].text)
}

// enter decides whether an attempt may be sent. After a nil error the caller
// must record the permit and call leave.
func (g *Gate) enter(ctx context.Context, d *dependency, class Class) (permit, error) {
	now := time.Now()
	if g.refuses(&d.breaker, now) {
		return denied, d.reject(byBreaker)
	}
	var leased, allowed bool
	if class > Critical {
		leased, allowed = d.lease.check(now)
	}
	switch {
	case leased && !allowed:
		return denied, d.reject(byLease)
	case !leased && d.throttles[class].rejects(now): // no need to guess what the server has said
		return denied, d.reject(byThrottle)
	}
	if !d.bulkhead.TryAcquirePermit() {
		d.waiting.Add(1)
		err := d.bulkhead.AcquirePermitWithMaxWait(ctx, bulkheadWait)
		d.waiting.Add(-1)
		if errors.Is(err, bulkhead.ErrFull) {
			return denied, d.reject(byBulkhead)
		} else if err != nil {
			return denied, err
		}
	}
	d.inFlight.Add(1)
	p := g.permit(&d.breaker, now)
	if p == denied {
		d.leave()
		return denied, d.reject(byBreaker)
	}
	return p, nil
}

func (d *dependency) leave() {
	d.inFlight.Add(-1)
	d.bulkhead.ReleasePermit()
}

const (
	throttleK    = 2
	throttleSpan = 10 * time.Second
)

// A throttler rejects locally with probability
// max(0, (requests - K*accepts) / (requests + 1)). Its own rejections count as
// requests. Other requests count when they are answered, so that a burst still in
// flight does not look refused.
type throttler struct {
	mu                sync.Mutex
	requests, accepts decaying
}

func (t *throttler) rejects(now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	requests, accepts := t.requests.add(0, now, throttleSpan), t.accepts.add(0, now, throttleSpan)
	if rand.Float64() >= (requests-throttleK*accepts)/(requests+1) {
		return false
	}
	t.requests.add(1, now, throttleSpan)
	return true
}

func (t *throttler) record(now time.Time, accepted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests.add(1, now, throttleSpan)
	if accepted {
		t.accepts.add(1, now, throttleSpan)
	}
}
