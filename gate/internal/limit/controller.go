package limit

import (
	"time"
)

type phase int

const (
	watching phase = iota // no limit: nothing suggests overload
	probing               // halving the limit until latency stops falling
	steering              // holding latency a little above the baseline
)

const (
	floor        = 2.0
	minWindow    = 50 * time.Millisecond
	tolerance    = 1.25 // the target latency is baseline*tolerance + slack
	slack        = 0.020
	harmfulDelay = 0.250 // seconds of backlog that are worth a probe
	calmToOpen   = 5 * time.Second
)

// A controller chooses the concurrency limit.
//
// Latency alone cannot tell an overloaded service from one that has become
// slow, so the controller experiments: it halves the concurrency, and believes
// in overload only if latency falls. The latency at which it stops falling is
// the baseline. Measuring that again and again is what keeps a long overload
// from passing for normal.
type controller struct {
	phase     phase
	limit     float64 // meaningless while watching
	confirmed bool    // a probe has shown that the service is overloaded
	baseline  float64 // typical latency without queueing, in seconds
	spread    float64 // of the latencies behind the baseline
	current   window
	last      window

	bands bands
	watch watch
	probe probe
	steer steer
}

func (c *controller) target() float64 { return c.baseline*c.spread*tolerance + slack }

func (c *controller) record(t *Ticket, result Result, now time.Duration) {
	seconds := max(now-t.since, time.Microsecond).Seconds()
	c.bands.age(t, now)
	switch {
	case result == Succeeded:
		c.current.add(seconds)
		c.bands.answer(t)
	case result == Abandoned && seconds > max(c.baseline, harmfulDelay) && !c.bands.answersAfter(now-t.arrived):
		// It would have taken at least this long. An impatient caller says nothing.
		c.current.add(seconds)
		c.current.abandoned++
		c.current.wasted += seconds
	}
}

// load is what the limiter knows at the moment of an update.
type load struct {
	now      time.Duration
	inFlight float64
	oldest   time.Duration // when the oldest request in flight began
	lastDrop time.Duration
}

func (c *controller) update(l load) {
	c.current.length = (l.now - c.current.start).Seconds()
	if c.phase != watching && l.now-max(l.lastDrop, c.probe.needed) > calmToOpen && !c.current.saturated {
		c.open(l)
		return
	}
	switch c.phase {
	case watching:
		c.watchFor(l)
	case probing:
		c.probeOn(l)
	case steering:
		c.steerBy(l)
	}
}

// take ends the current window and returns it.
func (c *controller) take(now time.Duration) *window {
	c.last, c.current = c.current, window{start: now}
	return &c.last
}

func (c *controller) open(l load) {
	c.phase, c.confirmed = watching, false
	c.watch = watch{latency: c.last.weighted(), inFlight: l.inFlight, silentFrom: l.now}
	c.current = window{start: l.now}
}

// steer is the state kept between probes.
type steer struct {
	nextProbe time.Duration
	lowest    float64 // a limit under this means that the baseline is out of date
}

func (c *controller) startSteering(now time.Duration, throughput float64) {
	c.phase = steering
	c.limit = max(floor, throughput*c.target()+1)
	// A probe idles part of the service for a few latencies, so slow services
	// are probed less often.
	pause := max(5*time.Second, seconds(40*c.last.weighted()))
	c.steer = steer{nextProbe: now + min(pause, time.Minute), lowest: c.limit * 0.5}
}

// steerBy moves the limit towards the concurrency that, by Little's law, gives
// the target latency.
func (c *controller) steerBy(l load) {
	if !c.ripe(l, 40, 6) {
		return
	}
	w := c.take(l.now)
	if w.typical() < 0.6*c.baseline && w.even() {
		c.baseline = w.typical() // the probe met the end of a backlog
	}
	ratio := c.target() / w.typical()
	if w.timingOut() {
		ratio = min(ratio, 0.5)
	}
	switch {
	case ratio < 1:
		c.limit = max(floor, c.limit*max((1+ratio)/2, 0.7))
	case w.saturated && w.even() && w.typical() < 1.08*c.baseline:
		c.limit *= 1.3 // nothing queues in the service yet
	case w.saturated:
		c.limit = c.limit*min((1+ratio)/2, 1.5) + 0.25
	}
	if w.saturated && (l.now > c.steer.nextProbe || c.limit < c.steer.lowest || ratio < 0.4 || w.hopeless()) {
		c.startProbe(l, c.limit, w)
	}
}

// ripe reports whether the current window has lasted one latency and has enough
// samples, or has lasted so many latencies that it must do without them.
func (c *controller) ripe(l load, samples, latencies float64) bool {
	w := &c.current
	if !w.telling(&c.last) || w.length < w.weighted() {
		return false
	}
	if w.sum < max(l.inFlight, 1)*w.length/2 && w.length < 1 {
		return false // only the quick requests have ended so far
	}
	return w.effective() >= samples || w.length >= latencies*w.weighted()
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
