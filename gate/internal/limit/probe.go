package limit

import "time"

// A probe is a series of steps. Each halves the limit, lets the requests of the
// step before end, and measures.
type probe struct {
	needed     time.Duration // when the limit was last set by a step
	drained    time.Duration // when the number in flight came under the limit; 0 until then
	measuring  bool
	before     float64 // mean latency at the step before; 0 if there was no steady one
	predicted  float64 // the backlog that set the probe off, in seconds
	throughput float64 // the best of any step
}

func (c *controller) startProbe(l load, from, latency float64) {
	c.phase = probing
	c.probe = probe{predicted: c.last.drainTime(l.inFlight)}
	if latency > 0 {
		c.probe.throughput = c.last.throughput()
	}
	c.step(l.now, from, latency)
}

func (c *controller) step(now time.Duration, from, latency float64) {
	c.limit = max(floor, from/2)
	c.probe.needed, c.probe.drained, c.probe.measuring, c.probe.before = now, 0, false, latency
}

func (c *controller) probeOn(l load) {
	p := &c.probe
	switch {
	case p.drained == 0:
		if l.inFlight <= c.limit+1 {
			p.drained = l.now
		}
	case !p.measuring:
		if l.oldest >= p.drained || l.now-p.drained > seconds(max(c.last.weighted(), p.predicted)) {
			p.measuring, c.current = true, window{start: l.now, saturated: c.current.saturated}
		}
	case c.current.ripe(10, 3):
		c.judge(l, c.take(l.now))
	}
}

func (c *controller) judge(l load, w *window) {
	p := &c.probe
	if w.hopeless() {
		// The service is still working for callers who have left.
		c.confirmed = true
		c.step(l.now, c.limit/2, 0)
		return
	}
	p.throughput = max(p.throughput, w.throughput())
	latency := w.mean()
	fell := latency < 0.75*p.before
	if p.before == 0 {
		fell = c.confirmed || w.weighted() < 0.85*p.predicted
	} else if fell {
		c.confirmed = true
	}
	asBefore := c.confirmed && latency > 0.8*c.baseline && latency < 1.15*c.baseline
	atFloor := c.limit == floor && p.before != 0

	switch {
	case fell && !asBefore && !atFloor:
		c.step(l.now, c.limit, latency)
	case c.confirmed || atFloor:
		c.confirmed = true
		if latency > c.baseline/2 && latency < c.baseline*1.5 {
			latency = (latency + c.baseline) / 2
		}
		c.baseline = latency
		c.startSteering(l.now, p.throughput)
	default:
		// Less concurrency did not help: the service is slow, not overloaded.
		c.baseline = max(latency, p.before)
		c.open(l)
	}
}
