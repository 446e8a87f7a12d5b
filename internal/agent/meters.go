package agent

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/sources"
)

// meters are what a deployed agent says of itself at /metrics.
type meters struct {
	http.Handler
	consoles            prometheus.Gauge
	batches, sent, gaps prometheus.Counter
	calls               prometheus.Counter
	refused             *prometheus.CounterVec
}

func newMeters(watcher *sources.Watcher) meters {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("spillway_agent_", registry))
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	for state := fleet.SourceConnecting; state <= fleet.SourceDown; state++ {
		options := prometheus.GaugeOpts{Name: "sources", Help: "Sources in each state.", ConstLabels: prometheus.Labels{"state": state.String()}}
		with.NewGaugeFunc(options, func() (count float64) {
			for _, source := range watcher.Snapshot().Sources {
				if source.State == state {
					count++
				}
			}
			return count
		})
	}
	m := meters{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		consoles: with.NewGauge(prometheus.GaugeOpts{Name: "consoles", Help: "Connections that follow the rows."}),
		batches:  counter("batches_total", "Batches of rows sent."),
		sent:     counter("sent_bytes_total", "Bytes of rows sent, before compression."),
		gaps:     counter("gaps_total", "Times that a console fell so far behind that it missed transitions."),
		calls:    counter("calls_total", "Calls answered."),
		refused:  with.NewCounterVec(prometheus.CounterOpts{Name: "refused_total", Help: "Requests that were not let in."}, []string{"reason"}),
	}
	for _, reason := range []string{"browser", "identity", "busy"} {
		m.refused.WithLabelValues(reason)
	}
	return m
}
