package limit

import (
	"context"
	"time"
)

func (l *Limiter) enqueue(t *Ticket, now time.Duration) {
	if l.queue.len == 0 {
		l.emptyAt = now
	}
	t.state, t.since, t.answer = waiting, now, make(chan error, 1)
	l.queue.push(t, l.backedUp(now) && t.Priority > 0)
	l.controller.current.saturated = true
	for l.queue.len > l.queueLimit(now) {
		victim := l.queue.victim(t)
		if victim.Priority == 0 && l.queue.len <= maxQueue {
			break
		}
		l.drop(victim, ErrQueueFull, now)
	}
}

func (l *Limiter) drop(t *Ticket, why error, now time.Duration) {
	l.leave(t, outside)
	l.droppedAt.Store(int64(now))
	t.answer <- why
}

// backedUp reports whether the queue is more than a passing burst. The newest
// requests are then served first, since their callers are the likeliest to stay.
func (l *Limiter) backedUp(now time.Duration) bool {
	return now-l.emptyAt > 2*shortWait || l.shedding(now)
}

// experimenting reports whether the limit is only a test for overload, which
// must cost a healthy service no request.
func (l *Limiter) experimenting() bool {
	return l.controller.phase == probing && !l.controller.confirmed
}

// patience is how long a request may wait, as things stand.
func (l *Limiter) patience(t *Ticket, now time.Duration) time.Duration {
	switch {
	case l.experimenting():
		return LongLived
	case t.Priority == 0 || !l.shedding(now):
		return usualWait
	}
	return l.shortPatience()
}

// shortPatience is long enough for a few slots to come free.
func (l *Limiter) shortPatience() time.Duration {
	w := &l.controller.last
	if w.count == 0 {
		return usualWait
	}
	return min(max(shortWait, seconds(w.mean()/2), seconds(3/w.throughput())), usualWait)
}

func (l *Limiter) queueLimit(now time.Duration) int {
	if l.experimenting() || !l.shedding(now) || l.controller.last.count == 0 {
		return maxQueue
	}
	return min(max(minQueue, int(l.controller.last.throughput()*l.shortPatience().Seconds())), maxQueue)
}

func (l *Limiter) wait(ctx context.Context, t *Ticket, patience time.Duration) error {
	timer := time.NewTimer(min(patience, 2*shortWait))
	defer timer.Stop()
	for {
		select {
		case err := <-t.answer:
			return err
		case <-ctx.Done():
			l.Done(t, Ignored, time.Now())
			return ctx.Err()
		case <-timer.C:
			timer.Reset(l.reconsider(t))
		}
	}
}

// reconsider drops a request that has waited too long, and returns the time
// until it should be looked at again.
func (l *Limiter) reconsider(t *Ticket) time.Duration {
	now := time.Since(l.epoch)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance(now)
	if t.state == waiting {
		if left := t.since + l.patience(t, now) - now; left > 0 {
			return min(left, 2*shortWait)
		}
		l.drop(t, ErrQueueTimeout, now)
	}
	return usualWait
}
