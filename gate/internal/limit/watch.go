package limit

import (
	"math"
	"time"
)

const (
	// A service that has answered nine in ten callers nothing for this long is
	// tested for a backlog that the gate did not see grow.
	silenceToProbe = time.Second
	// A slow answer shows for this long that the service is getting through its work.
	slowAnswerCounts = 5 * time.Second
	acquittalLasts   = time.Minute
)

// watch is the evidence gathered while there is no limit. Its latencies are
// weighted ones, in which cache hits cannot hide a backlog.
type watch struct {
	latency, inFlight float64 // what is usual

	strained                    bool
	firstLatency, firstInFlight float64 // at the first window over the usual

	ended, left float64       // over about a second
	silentFrom  time.Duration // when callers began to leave, with no slow answers
	leftSince   float64

	acquitted      float64 // a latency that an experiment found not to be a queue
	acquittedUntil time.Duration
	hangs          bool // that latency was callers leaving
}

// watchFor starts a probe once latency and the number in flight have both kept
// rising, and answers that used to come sooner have stopped. Any one alone is no
// more than a burst, or a change in the work asked for.
func (c *controller) watchFor(l load) {
	if !c.current.telling(&c.last) {
		return
	}
	w, seen := c.take(l.now), &c.watch
	latency := w.weighted()
	if seen.latency == 0 {
		seen.latency, seen.inFlight = latency, l.inFlight
	}
	seen.count(w, l.now)
	excess := l.inFlight - seen.inFlight
	acquitted := latency < 2*seen.acquitted && l.now < seen.acquittedUntil
	knownHang := acquitted && seen.hangs
	switch {
	case seen.mostLeave() && (seen.silent(l.now) || !knownHang && c.bands.emptiedFrom(0, 0)):
		c.startProbe(l, l.inFlight/4, nil)
	case latency <= seen.latency*tolerance+slack || excess <= 0:
		seen.strained = false
		seen.latency += (latency - seen.latency) * min(w.length/20, 0.1)
		seen.inFlight += excess * min(w.length/2, 0.5)
	case !seen.strained:
		seen.strained, seen.firstLatency, seen.firstInFlight = true, latency, l.inFlight
	case !acquitted && excess > 2*math.Sqrt(seen.inFlight)+8 && w.drainTime(excess) > harmfulDelay &&
		l.inFlight > seen.firstInFlight*1.1 && latency > seen.firstLatency*1.1+slack &&
		c.bands.emptiedFrom(w.justBelow(), l.inFlight):
		// This window's latency was caused by fewer requests than are in flight now.
		c.startProbe(l, min(l.inFlight, max(w.concurrency(), l.inFlight/4)), w)
	}
}

// count adds a window to the callers who have lately been answered or have left.
// One window is too few to tell a majority from bad luck.
func (seen *watch) count(w *window, now time.Duration) {
	keep := math.Exp(-w.length)
	seen.ended = seen.ended*keep + w.count
	seen.left = seen.left*keep + w.abandoned
	seen.leftSince += w.abandoned
	if answers := w.count - w.abandoned; answers > 0 && (w.sum-w.wasted)/answers > harmfulDelay {
		seen.silentFrom, seen.leftSince = now+slowAnswerCounts, 0
	} else if seen.left < 1 {
		seen.silentFrom, seen.leftSince = max(now, seen.silentFrom), 0
	}
}

func (seen *watch) mostLeave() bool { return seen.left >= 3 && seen.left > 0.6*seen.ended }

// silent reports whether nearly all callers have been leaving unanswered.
func (seen *watch) silent(now time.Duration) bool {
	lasted := now - seen.silentFrom
	enough := seen.leftSince >= 150 || (seen.leftSince >= 30 && lasted > 3*silenceToProbe)
	return seen.left > 0.9*seen.ended && lasted > silenceToProbe && enough
}

// telling reports whether a window can be compared with the one before. One in
// which only quick requests have ended waits a while for a slow one.
func (w *window) telling(before *window) bool {
	if w.count == 0 || w.length < minWindow.Seconds() || (w.count < 4 && w.length < 0.2) {
		return false
	}
	return before.count == 0 || w.weighted() > before.weighted()/4 || w.length > before.weighted()
}
