package ring

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
)

func TestAClockSetBackGivesNoRateRatherThanASpike(t *testing.T) {
	r, start := New(5), time.Unix(1e9, 0)
	for i, want := range []time.Duration{0, 1001 * time.Millisecond, 0, 1001 * time.Millisecond} {
		r.Begin(start.Add(time.Duration(i)*time.Second - time.Duration(i/2)*time.Hour))
		r.Add(r.Create([]byte("x"), labels.FromStrings(model.MetricNameLabel, "x"), true, true), float64(i))
		r.End()
		if got := r.Window(); got != want {
			t.Errorf("scrape %d has a window of %s, want %s", i, got, want)
		}
	}
}
