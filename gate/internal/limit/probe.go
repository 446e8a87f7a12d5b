package limit

import "time"

// maxExperiment bounds the delay that a probe may cost a service that looks healthy.
const maxExperiment = 4 * time.Second

// A probe is a series of steps. Each halves the limit, lets the requests of the
// step before end, and measures.
type probe struct {
	began      time.Duration
	needed     time.Duration // when the limit was last set by a step
	drained    time.Duration // when the number in flight came under the limit; 0 until then
	measuring  bool
	before     float64 // mean latency at the step before; 0 if there was no steady one
	previous   window  // the step before
	predicted  float64 // the backlog that set the probe off, in seconds
	throughput float64 // the best of any step
}

func (c *controller) startProbe(l load, from, latency float64) {
	if c.phase == watching {
		c.baseline = 0
	}
	c.phase = probing
	c.probe = probe{began: l.now, predicted: c.last.drainTime(l.inFlight)}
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
	case c.current.hopeless() && c.limit > floor && c.current.length > c.current.mean():
		c.judge(l, c.take(l.now))
	case !c.confirmed && l.now-p.began > maxExperiment && c.current.spread() > 1.15:
		c.open(l) // a queue would have evened out these latencies
	case p.drained == 0:
		if l.inFlight <= c.limit+1 {
			p.drained = l.now
		}
	case !p.measuring:
		if l.oldest >= p.drained || l.now-p.drained > seconds(max(c.last.weighted(), p.predicted)) {
			p.measuring, c.current = true, window{start: l.now, saturated: c.current.saturated}
		}
	case c.ripe(l, 15, 3):
		c.judge(l, c.take(l.now))
	}
}

func (c *controller) judge(l load, w *window) {
	p := &c.probe
	if w.hopeless() {
		// The service is still working for callers who have left.
		c.confirmed = true
		c.step(l.now, c.limit/4, 0)
		return
	}
	if w.timingOut() && c.limit > floor {
		c.step(l.now, c.limit/2, 0)
		return
	}
	p.throughput = max(p.throughput, w.throughput())
	latency := w.mean()
	fell := latency < 0.75*p.before
	if p.before == 0 {
		fell = c.confirmed || w.weighted()*w.spread() < 1.3*p.predicted
	} else if !c.confirmed {
		fell = w.quickerThan(&p.previous)
		c.confirmed = fell
	}
	asBefore := c.confirmed && latency > 0.8*c.baseline && latency < 1.15*c.baseline
	atFloor := c.limit == floor && p.before != 0

	switch {
	case fell && !asBefore && !atFloor:
		p.previous = *w
		c.step(l.now, c.limit, latency)
	case c.confirmed:
		if latency > c.baseline/2 && latency < c.baseline*1.5 {
			latency = (latency + c.baseline) / 2
		}
		c.baseline, c.spread = latency, w.spread()
		c.startSteering(l.now, p.throughput)
	default:
		// Less concurrency did not help: the service is slow, not overloaded.
		c.open(l)
	}
}

// quickerThan reports whether latency has fallen by more than luck would explain.
// In a mix of quick and slow requests, either measure alone can fall by luck.
func (w *window) quickerThan(before *window) bool {
	doubt := max(w.spread(), before.spread())
	mean, weighted := doubt*w.mean()/before.mean(), doubt*w.weighted()/before.weighted()
	return (mean < 0.8 && weighted < 0.85) || (doubt < 1.1 && weighted < 0.7)
}
