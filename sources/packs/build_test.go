package packs

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/spillway-console/spillway/sources/reading"
	"github.com/spillway-console/spillway/sources/ring"
)

// requestRates reads the request rate as a server would, after each of 40
// scrapes but the first. The counter gains 20 a second from start, and from the 21st scrape goes on from again.
func requestRates(t *testing.T, start, again float64) (rates []float64) {
	t.Helper()
	const metric = "http_server_requests_seconds_count"
	scope := Scope{Metrics: map[string]bool{"up": true, metric: true}, Window: time.Minute, MaxAge: time.Minute, RollUp: true}
	plan, stored := Load("none").Recognised(scope.Metrics, nil)[0].Plan(scope), ring.New(40)
	for scrape := range 40 {
		stored.Begin(time.Unix(int64(1e9+15*scrape), 0))
		count := []float64{start, again}[scrape/20] + float64(300*(scrape%20))
		stored.Add(stored.Create([]byte("up"), labels.FromStrings("__name__", "up", "job", "web"), false, false), 1)
		stored.Add(stored.Create([]byte(metric), labels.FromStrings("__name__", metric, "job", "web", "uri", "/", "status", "200"), false, false), count)
		stored.End()
		answers := Answers{}
		for _, query := range plan.Queries {
			var err error
			if answers[query.PromQL], err = stored.Query(t.Context(), query.PromQL); err != nil {
				t.Fatal(err)
			}
		}
		rates = append(rates, plan.Collect(answers)[0].Get(reading.Requests))
	}
	return rates[1:]
}

func TestAYoungOrRestartedCounterHasItsTrueRate(t *testing.T) {
	for _, counter := range [][2]float64{{0, 6000}, {90_000, 96_000}, {1e6, 300}} {
		for i, rate := range requestRates(t, counter[0], counter[1]) {
			if !(math.Abs(rate-20) < 0.01) {
				t.Errorf("%v: scrape %d gives %v/s, want 20", counter, i+2, rate)
			}
		}
	}
}

func TestACountersFirstDropGivesNoSpike(t *testing.T) {
	rates := requestRates(t, 1e6, 5e5)
	for i, rate := range rates {
		if rate > 21 {
			t.Errorf("scrape %d gives %v/s, want 20 or unknown", i+2, rate)
		}
	}
	if last := rates[len(rates)-1]; !(math.Abs(last-20) < 0.01) {
		t.Errorf("long after one drop, the rate is %v/s, want 20", last)
	}
}
