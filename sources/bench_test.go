package sources

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/testbed"
)

// servePools serves that many pools, ten to a service, with values that change at each scrape.
func servePools(b *testing.B, pools, irrelevant int) string {
	var bodies [8][]byte
	for turn := range bodies {
		for i := range pools {
			labels := fmt.Sprintf(`application="svc-%d",pool="pool-%d"`, i/10, i%10)
			bodies[turn] = append(bodies[turn], pool(labels, (i+turn)%51, 50, (i+turn)%51/50)...)
			for _, counter := range []string{"timeout_total", "acquire_seconds_sum", "acquire_seconds_count"} {
				bodies[turn] = fmt.Appendf(bodies[turn], "hikaricp_connections_%s{%s} %d\n", counter, labels, i)
			}
		}
		for i := range irrelevant {
			bodies[turn] = fmt.Appendf(bodies[turn], "apiserver_request_duration_seconds_bucket{group=\"apps\",resource=\"r%d\",scope=\"cluster\",verb=\"LIST\",le=\"0.5\"} %d\n", i, turn)
		}
	}
	var turn atomic.Int64
	return serve(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bodies[turn.Add(1)%8]) })
}

// benchmarkSource times the way to the first snapshot with data, and then one refresh.
func benchmarkSource(b *testing.B, source config.Source, pools int) {
	refresh := func(w *Watcher) {
		result, err := w.feeds[0].Read(b.Context())
		w.accept(w.feeds[0], result, err, time.Second, true)
		w.publish()
		if got := len(w.Snapshot().Rows[fleet.Pool]); got != pools {
			b.Fatalf("%d pools: %+v", got, w.Snapshot().Sources)
		}
	}
	var w *Watcher
	first := func() {
		w, _ = newWatcher(b.Context(), envOf(source))
		refresh(w)
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			first()
		}
	})
	b.Run("refresh", func(b *testing.B) {
		first()
		b.ReportAllocs()
		for b.Loop() {
			refresh(w)
		}
	})
}

func BenchmarkScrape(b *testing.B) {
	for _, size := range [][2]int{{20, 0}, {20, 25_000}, {5000, 0}, {50_000, 0}} {
		b.Run(fmt.Sprintf("pools=%d,others=%d", size[0], size[1]), func(b *testing.B) {
			benchmarkSource(b, config.Source{Scrape: servePools(b, size[0], size[1])}, size[0])
		})
	}
}

func BenchmarkPrometheus(b *testing.B) {
	job := testbed.Job{Name: "fleet", Targets: []string{strings.TrimPrefix(servePools(b, 5000, 0), "http://")}}
	source := config.Source{Prometheus: testbed.StartPrometheus(b, testbed.PrometheusOptions{Jobs: []testbed.Job{job}, Interval: 2 * time.Second}).URL}
	time.Sleep(18 * time.Second) // for a full window of scrapes
	benchmarkSource(b, source, 5000)
}
