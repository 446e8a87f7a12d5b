package limit

import "time"

// maxExperiment bounds the delay that a probe may cost a service that looks healthy,
// unless the service is so slow that a few of its requests take longer.
const maxExperiment = 4 * time.Second

// A probe is a series of steps. Each halves the limit, lets the requests of the
// step before end, and measures.
type probe struct {
	began       time.Duration
	due         time.Duration // for a verdict
	needed      time.Duration // when the limit was last set by a step
	drained     time.Duration // when the number in flight came under the limit; 0 until then
	measuring   bool
	before      window  // the step before; empty if its callers mostly left
	predicted   float64 // the backlog that set the probe off, in seconds
	ended, left float64 // at the floor, while callers were leaving
	throughput  float64 // the best of any step
}

func (c *controller) startProbe(l load, from float64, before *window) {
	if c.phase == watching {
		c.baseline = 0
	}
	c.phase = probing
	c.probe = probe{began: l.now, predicted: c.last.drainTime(l.inFlight)}
	c.probe.due = l.now + max(maxExperiment, seconds(6*c.last.weighted()))
	if before != nil && before.effective() >= 8 {
		c.probe.throughput = before.pace()
	}
	c.step(l.now, from, before)
}

func (c *controller) step(now time.Duration, from float64, before *window) {
	p := &c.probe
	c.limit = max(floor, from/2)
	p.needed, p.drained, p.measuring, p.before = now, 0, false, window{}
	if before != nil {
		p.before = *before
	}
}

func (c *controller) probeOn(l load) {
	p, w := &c.probe, &c.current
	switch {
	case w.hopeless() && c.limit > floor && w.length > w.mean():
		c.judge(l, c.take(l.now))
	case !c.confirmed && l.now > p.due && c.unlikeQueue(l, w):
		c.acquit(l, c.take(l.now))
	case p.drained == 0:
		if l.inFlight <= c.limit+1 {
			p.drained = l.now
		}
	case !p.measuring:
		if l.oldest >= p.drained || l.now-p.drained > seconds(max(c.last.weighted(), p.predicted)) {
			c.noteBacklog(w)
			p.measuring, c.current = true, window{start: l.now, saturated: w.saturated}
		}
	case !c.confirmed && w.count >= 15 && w.even() && w.typical() > 0.9*p.before.typical() && !p.before.timingOut():
		c.acquit(l, c.take(l.now)) // plain enough without waiting for more
	case c.ripe(l, 15, 3) && !c.inDoubt(w):
		c.judge(l, c.take(l.now))
	}
}

// unlikeQueue reports whether a queue would by now have evened out the latencies,
// or have drained.
func (c *controller) unlikeQueue(l load, w *window) bool {
	p := &c.probe
	if p.measuring && w.typical() < 0.6*p.before.typical() {
		return false
	}
	overdue := (l.now - p.began).Seconds() > 5*max(w.weighted(), p.before.weighted())
	return w.spread() > 1.15 || (overdue && !w.timingOut() && !p.before.timingOut())
}

// noteBacklog learns from the requests that ended while the limit was coming down.
// They show the queue at its longest and the service at its busiest.
func (c *controller) noteBacklog(backlog *window) {
	p := &c.probe
	if !c.confirmed && (backlog.weighted() > p.before.weighted() || backlog.effective() > p.before.effective()) {
		p.before = *backlog
	}
	if backlog.effective() >= 4 {
		p.throughput = max(p.throughput, backlog.pace())
	}
}

func (c *controller) judge(l load, w *window) {
	p := &c.probe
	p.throughput = max(p.throughput, w.pace())
	if w.hopeless() || w.timingOut() {
		c.outwait(l, w)
		return
	}
	latency, fell := w.typical(), c.fell(w)
	asBefore := c.confirmed && latency > 0.8*c.baseline && latency < 1.15*c.baseline
	switch {
	case fell && !asBefore:
		c.step(l.now, c.limit, w)
	case c.confirmed:
		if latency > c.baseline/2 && latency < c.baseline*1.5 {
			latency = (latency + c.baseline) / 2
		}
		c.baseline, c.spread = latency, w.spread()
		c.startSteering(l.now, p.throughput)
	case p.before.timingOut():
		c.step(l.now, c.limit, w) // work for callers who left may have hidden the fall
	default:
		c.acquit(l, w)
	}
}

// outwait sends less while the service may be working for callers who have left.
func (c *controller) outwait(l load, w *window) {
	p := &c.probe
	// This window is left out, since the last of a backlog also has some answers.
	someAnswered := p.left < 0.9*p.ended
	if c.limit == floor {
		p.ended += w.count
		p.left += w.abandoned
	}
	switch {
	case l.now-p.began > LongLived && someAnswered:
		c.acquit(l, w) // one part of the service hangs, and the limit only hurts the rest
		c.watch.hangs = true
	case w.hopeless():
		c.confirmed = true
		c.step(l.now, c.limit/4, nil)
	default:
		c.step(l.now, c.limit/2, nil)
	}
}

// fell reports whether a step brought latency down. The first clear fall confirms
// the overload.
func (c *controller) fell(w *window) bool {
	before := &c.probe.before
	switch {
	case before.count == 0:
		c.confirmed = true // callers were leaving, and now have answers
		return true
	case c.confirmed:
		return w.typical() < 0.75*before.typical()
	}
	c.confirmed = w.surelyQuicker(before)
	return c.confirmed
}

// inDoubt reports whether an experiment's latency has fallen, but by so little that
// more samples must decide.
func (c *controller) inDoubt(w *window) bool {
	before := &c.probe.before
	return !c.confirmed && w.effective() < 60 && !w.timingOut() && w.typical() < 0.8*before.typical() && !w.surelyQuicker(before)
}

// acquit ends an experiment in which less concurrency did not help: the service
// is slow, not overloaded.
func (c *controller) acquit(l load, w *window) {
	c.open(l)
	c.watch.acquitted, c.watch.acquittedUntil = w.weighted(), l.now+acquittalLasts
}
