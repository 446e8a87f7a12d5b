package gate

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const metricPrefix = "spillway_gate_"

var latencyBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, .75, 1, 2.5, 5, 10, 30}

// metrics holds the counters that requests add to. All else is read at a scrape.
type metrics struct {
	gate     *Gate
	counted  []prometheus.Collector
	requests [classCount][outcomeCount]prometheus.Counter
	shed     [classCount][causeCount]prometheus.Counter
	latency  prometheus.Histogram
}

// Collector returns the gate's metrics, for a registry of the service's own.
// [Gate.Admin] serves them already.
func (g *Gate) Collector() prometheus.Collector { return g.metrics }

func newMetrics(g *Gate) *metrics {
	service := prometheus.Labels{"service": g.config.Service}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help, ConstLabels: service}, labels)
	}
	requests := counters("requests_total", "Requests that have ended.", "class", "outcome")
	shed := counters("shed_total", "Requests refused on purpose.", "class", "cause")
	m := &metrics{gate: g, latency: prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: metricPrefix + "request_duration_seconds", Help: "Time from arrival to answer of admitted requests, queue included.",
		ConstLabels: service, Buckets: latencyBuckets,
	})}
	m.counted = []prometheus.Collector{requests, shed, m.latency}
	for class, name := range classNames {
		for how := range outcomeCount {
			m.requests[class][how] = requests.WithLabelValues(name, outcomeNames[how])
		}
		for why := range causeCount {
			m.shed[class][why] = shed.WithLabelValues(name, causes[why].name)
		}
	}
	return m
}

// Describe sends nothing, which lets several gates share a registry.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	for _, c := range m.counted {
		c.Collect(to)
	}
	g, now := m.gate, time.Now()
	s := scrape{to, g}
	stats := g.limiter.Stats()
	s.gauge("in_flight", "Requests that hold a slot.", float64(stats.InFlight))
	s.gauge("limit", "The concurrency limit; the cap while there is no overload.", float64(stats.Limit))
	s.gauge("queue_depth", "Requests that wait for a slot.", float64(stats.Queued))
	s.gauge("queue_limit", "Requests that may wait for a slot.", float64(stats.QueueLimit))
	s.gauge("streams", "Requests that go on without a slot: upgrades, streams, long polls, slow clients.", float64(stats.Apart))
	_, talkers := g.talkers.top(now)
	for _, t := range talkers {
		s.gauge("talker_requests_per_second", "The ten busiest values of each dimension.", t.PerSecond, "by", t.By, "value", t.Value)
	}
	inForce := map[Control]float64{}
	for _, o := range g.overrides.all() {
		if o.live(now) {
			inForce[o.Control]++
		}
	}
	for _, control := range controls {
		s.gauge("overrides", "Overrides in force.", inForce[control], "control", string(control))
	}
	for _, r := range g.routes {
		s.breaker(&r.breaker, "inbound", now)
	}
	for _, d := range g.dependencies.all() {
		s.breaker(&d.breaker, "outbound", now)
		s.dependency(d)
	}
}

type scrape struct {
	to   chan<- prometheus.Metric
	gate *Gate
}

func (s scrape) send(kind prometheus.ValueType, name, help string, value float64, labelPairs ...string) {
	labels := prometheus.Labels{"service": s.gate.config.Service}
	for i := 0; i < len(labelPairs); i += 2 {
		labels[labelPairs[i]] = labelPairs[i+1]
	}
	s.to <- prometheus.MustNewConstMetric(prometheus.NewDesc(metricPrefix+name, help, nil, labels), kind, value)
}

func (s scrape) gauge(name, help string, value float64, labelPairs ...string) {
	s.send(prometheus.GaugeValue, name, help, value, labelPairs...)
}

func (s scrape) counter(name, help string, value uint64, labelPairs ...string) {
	s.send(prometheus.CounterValue, name, help, float64(value), labelPairs...)
}

func (s scrape) breaker(b *breaker, direction string, now time.Time) {
	oneHot := func(name, help, current string, states []string) {
		for _, state := range states {
			value := 0.0
			if state == current {
				value = 1
			}
			s.gauge(name, help, value, "name", b.name, "direction", direction, "state", state)
		}
	}
	effective, computed := s.gate.states(b, now)
	oneHot("breaker_state", "1 for the state in effect.", effective, breakerStates)
	oneHot("breaker_computed_state", "1 for the state that the breaker would have if it were not forced.", computed, breakerStates[:3])
	for result, name := range breakerResults {
		s.counter("breaker_calls_total", "Calls that met a breaker.", b.calls[result].Load(), "name", b.name, "direction", direction, "result", name)
	}
}

func (s scrape) dependency(d *dependency) {
	s.gauge("client_in_flight", "Calls inside the bulkhead.", float64(d.inFlight.Load()), "name", d.name)
	s.gauge("client_waiting", "Calls that wait to enter the bulkhead.", float64(d.waiting.Load()), "name", d.name)
	s.gauge("client_limit", "The size of the bulkhead.", float64(d.size), "name", d.name)
	for how, name := range outcomeNames {
		s.counter("client_requests_total", "Attempts sent to a dependency.", d.attempts[how].Load(), "name", d.name, "outcome", name)
	}
	for why, rejection := range rejections {
		s.counter("client_rejected_total", "Attempts refused locally, and never sent.", d.rejected[why].Load(), "name", d.name, "cause", rejection.name)
	}
	s.counter("client_retries_total", "Retries made.", d.retries.Load(), "name", d.name)
	s.counter("client_retries_denied_total", "Retries that the budget did not allow.", d.retriesDenied.Load(), "name", d.name)
}
