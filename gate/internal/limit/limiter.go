// Package limit admits requests under an adaptive concurrency limit, with a
// short, fair, prioritised queue in front of it. It runs no goroutine: the
// requests themselves drive it.
package limit

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// LongLived is the age at which a request gives up its slot and is counted
	// with the streams.
	LongLived = 10 * time.Second

	maxQueue    = 10_000
	minQueue    = 16
	minCredit   = 8
	usualWait   = 500 * time.Millisecond
	shortWait   = 50 * time.Millisecond
	warmUpStart = 4.0
	never       = -time.Hour
)

// Why a request was not admitted, other than that its context ended.
var (
	ErrQueueFull    = errors.New("the queue is full")
	ErrQueueTimeout = errors.New("waited too long in the queue")
)

// A Result says what a request's latency is worth as a sample.
type Result int

const (
	Ignored   Result = iota // errors and streams say nothing about load
	Succeeded               // a true sample
	Abandoned               // the caller left, or its deadline passed: a lower bound
)

type state int

const (
	outside state = iota
	waiting
	holding
	apart // still running, without a slot
)

// A Ticket is one request's place. Fill in the first three fields, and do not
// copy or reuse it.
type Ticket struct {
	Priority      int
	Client, Route uint64 // hashes
	// Reading is true while the request waits for its client to send the body.
	Reading atomic.Bool

	state   state
	arrived time.Duration
	since   time.Duration // when it came into this state
	stalls  int           // sweeps that found it reading
	band    int           // of latency, when last seen
	node    node[Ticket]
	flow    *flow
	answer  chan error
}

// A Limiter is safe for concurrent use.
type Limiter struct {
	epoch   time.Time
	ceiling float64
	warmUp  time.Duration

	mu         sync.Mutex
	controller controller
	queue      queue
	inFlight   list[Ticket] // oldest first
	apart      int
	credit     int           // slots that the first priority may borrow
	emptyAt    time.Duration // when the queue was last empty
	sweptAt    time.Duration
	droppedAt  atomic.Int64 // written under mu
}

// New returns a Limiter whose limit never passes ceiling, and which takes warmUp
// to allow that much.
func New(ceiling int, warmUp time.Duration) *Limiter {
	l := &Limiter{epoch: time.Now(), ceiling: float64(ceiling), warmUp: warmUp}
	l.queue.flows = map[flowKey]*flow{}
	l.droppedAt.Store(int64(never))
	return l
}

// Acquire takes a slot, waiting in the queue if need be. After a nil error the
// caller must call Done.
func (l *Limiter) Acquire(ctx context.Context, t *Ticket, at time.Time) error {
	now := at.Sub(l.epoch)
	t.arrived = now
	l.mu.Lock()
	if l.inFlight.len == 0 && l.controller.current.count == 0 {
		l.controller.current.start = now // idle time is not low throughput
	}
	l.advance(now)
	if (l.queue.len == 0 && l.inFlight.len < l.limit(now)) || l.borrow(t, now) {
		l.admit(t, now)
		l.mu.Unlock()
		return nil
	}
	l.enqueue(t, now)
	patience := l.patience(t, now)
	l.mu.Unlock()
	return l.wait(ctx, t, patience)
}

// Release frees the slot of a request that goes on, such as a stream.
func (l *Limiter) Release(t *Ticket, result Result, at time.Time) { l.move(t, apart, result, at) }

// Done ends a request.
func (l *Limiter) Done(t *Ticket, result Result, at time.Time) { l.move(t, outside, result, at) }

func (l *Limiter) move(t *Ticket, to state, result Result, at time.Time) {
	now := at.Sub(l.epoch)
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.state == holding && t.stalls == 0 && now-t.since < LongLived {
		l.controller.record(t, result, now)
	}
	l.leave(t, to)
	l.advance(now)
}

func (l *Limiter) admit(t *Ticket, now time.Duration) {
	t.state, t.since = holding, now
	l.inFlight.pushBack(&t.node, t)
	l.queue.hold(t, 1)
	if t.Priority > 0 {
		l.credit = max(l.credit, min(l.credit+1, minCredit+l.inFlight.len))
	}
}

// borrow lets a request of the first priority pass the adaptive limit, in place of
// a lesser one that would have been admitted later. Only lesser ones earn the
// credit, so a flood of the first priority is limited like any other.
func (l *Limiter) borrow(t *Ticket, now time.Duration) bool {
	if t.Priority > 0 || l.credit == 0 || l.inFlight.len >= l.cap(now) || l.queue.order[0].len > 0 {
		return false
	}
	l.credit--
	return true
}

func (l *Limiter) leave(t *Ticket, to state) {
	switch t.state {
	case waiting:
		l.queue.remove(t)
	case holding:
		l.inFlight.remove(&t.node)
		l.queue.hold(t, -1)
	case apart:
		l.apart--
	}
	if t.state = to; to == apart {
		l.apart++
	}
}

// cap is the limit that was configured, which nothing passes.
func (l *Limiter) cap(now time.Duration) int {
	limit := l.ceiling
	if now < l.warmUp {
		limit = min(limit, warmUpStart*math.Pow(limit/warmUpStart, float64(now)/float64(l.warmUp)))
	}
	return int(limit + 0.5)
}

func (l *Limiter) limit(now time.Duration) int {
	if l.controller.phase == watching {
		return l.cap(now)
	}
	return min(l.cap(now), int(l.controller.limit+0.5))
}

// advance brings the limit up to date and hands out the free slots.
func (l *Limiter) advance(now time.Duration) {
	if now-l.sweptAt >= minWindow {
		l.sweep(now)
	}
	oldest := now
	if l.inFlight.len > 0 {
		oldest = l.inFlight.front.value.since
	}
	if l.controller.last.hopeless() {
		l.credit = 0 // what is sent now would only add to the backlog
	}
	if l.queue.len > 0 {
		l.controller.current.saturated = true
	}
	l.controller.update(load{now, float64(l.inFlight.len), oldest, time.Duration(l.droppedAt.Load())})
	for l.queue.len > 0 && l.inFlight.len < l.limit(now) {
		t := l.queue.next(l.backedUp(now), now)
		l.leave(t, outside)
		l.admit(t, now)
		t.answer <- nil
	}
}

// sweep notes the age of the requests in flight, and takes the slots of long polls
// and of those that wait for a slow client.
func (l *Limiter) sweep(now time.Duration) {
	l.controller.bands.forget(now - l.sweptAt)
	l.sweptAt = now
	for n := l.inFlight.front; n != nil; {
		t := n.value
		n = n.next
		if t.Reading.Load() {
			t.stalls++
		}
		if t.stalls == 0 {
			l.controller.bands.age(t, now)
		}
		if t.stalls > 1 || now-t.since >= LongLived {
			l.leave(t, apart)
		}
	}
}

// Shedding reports whether the queue has dropped a request in the last second.
func (l *Limiter) Shedding(at time.Time) bool { return l.shedding(at.Sub(l.epoch)) }

func (l *Limiter) shedding(now time.Duration) bool {
	return now-time.Duration(l.droppedAt.Load()) < time.Second
}

// Stats is the state of a Limiter at one moment.
type Stats struct {
	InFlight, Limit    int
	Queued, QueueLimit int
	Apart              int
}

func (l *Limiter) Stats() Stats {
	now := time.Since(l.epoch)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance(now)
	return Stats{l.inFlight.len, l.limit(now), l.queue.len, l.queueLimit(now), l.apart}
}
