package limit

import "math"

// watch is the evidence gathered while there is no limit. Its latencies are
// weighted ones, in which cache hits cannot hide a backlog.
type watch struct {
	latency, inFlight float64 // what is usual

	strained                    bool
	firstLatency, firstInFlight float64 // at the first window over the usual
}

// watchFor starts a probe once latency and the number in flight have both kept
// rising. Either alone is no more than a burst, or a change in the work asked for.
func (c *controller) watchFor(l load) {
	if !c.current.telling(&c.last) {
		return
	}
	w, seen := c.take(l.now), &c.watch
	latency := w.weighted()
	if seen.latency == 0 {
		seen.latency, seen.inFlight = latency, l.inFlight
	}
	excess := l.inFlight - seen.inFlight
	switch {
	case w.hopeless():
		c.startProbe(l, l.inFlight, 0)
	case latency <= seen.latency*tolerance+slack || excess <= 0:
		seen.strained = false
		seen.latency += (latency - seen.latency) * min(w.length/20, 0.1)
		seen.inFlight += excess * min(w.length/2, 0.5)
	case !seen.strained:
		seen.strained, seen.firstLatency, seen.firstInFlight = true, latency, l.inFlight
	case excess > 2*math.Sqrt(seen.inFlight)+8 && w.drainTime(excess) > harmfulDelay*w.spread()*w.spread() &&
		l.inFlight > seen.firstInFlight*1.1 && latency > seen.firstLatency*1.1+slack:
		c.startProbe(l, l.inFlight, 0)
	}
}

// telling reports whether a window can be compared with the one before. One in
// which only quick requests have ended waits a while for a slow one.
func (w *window) telling(before *window) bool {
	if w.count == 0 || w.length < minWindow.Seconds() || (w.count < 4 && w.length < 0.2) {
		return false
	}
	return before.count == 0 || w.weighted() > before.weighted()/4 || w.length > before.weighted()
}
