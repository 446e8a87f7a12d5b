package gate_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/spillway-console/spillway/gate/internal/loadtest"
)

// ample is more workers than any of these services needs.
const ample = 10_000

func surging(since time.Duration) float64 { return 20 + 180*float64(since/(5*time.Second)%2) }

// hanging is a service on which a share of requests stop being answered.
func hanging(at time.Duration, share float64) loadtest.Work {
	return func(r *rand.Rand, since time.Duration) time.Duration {
		if r.Float64() < share {
			return changing(at, 150*ms, time.Minute)(r, since)
		}
		return loadtest.Even(30*ms)(r, since)
	}
}

func TestAHealthyServiceIsNeitherHeldUpNorShed(t *testing.T) {
	for name, c := range map[string]struct {
		work loadtest.Work
		load loadtest.Load
	}{
		"always 3s":           {work: loadtest.Even(3 * time.Second)},
		"50ms becomes 2s":     {work: changing(5*time.Second, 50*ms, 2*time.Second)},
		"tiers":               {work: mix([]float64{.8, .1, .05, .05}, 5*ms, 300*ms, time.Second, 3*time.Second)},
		"long polls":          {work: mix([]float64{.9, .1}, 10*ms, 25*time.Second)},
		"heavy tail":          {work: logNormal(100*ms, 1.3)},
		"heavy tail, surge":   {logNormal(100*ms, 1), loadtest.Load{PerSecond: surging}},
		"two tiers, surge":    {mix([]float64{.9, .1}, 30*ms, 1500*ms), loadtest.Load{PerSecond: surging}},
		"most callers leave":  {loadtest.Even(500 * ms), loadtest.Load{Impatient: 0.7}},
		"nearly all leave":    {logNormal(600*ms, 0.5), loadtest.Load{Impatient: 0.9, PerSecond: surging}},
		"polls that time out": {mix([]float64{.4, .6}, 20*ms, 25*time.Second), loadtest.Load{Timeout: time.Second}},
		"a third hangs":       {hanging(5*time.Second, 0.33), loadtest.Load{Timeout: time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			c.load.For = 20 * time.Second
			if c.load.PerSecond == nil {
				c.load.PerSecond = steady(150)
			}
			if c.load.Timeout == 0 {
				c.load.Timeout = time.Hour
			}
			if r := simulate(t, ample, c.work, c.load); r.Refused > 0 || r.longestHold > 0 {
				t.Errorf("shed %d of %d, and held one for %v", r.Refused, r.Sent, r.longestHold)
			}
		})
	}
}

// From outside, these look like a growing queue, so they get an experiment.
func TestAServiceThatSlowsIsNotShed(t *testing.T) {
	for name, work := range map[string]loadtest.Work{
		"by degrees": func(r *rand.Rand, since time.Duration) time.Duration { return loadtest.Even(50*ms+since/20)(r, since) },
		"with a tail": func(r *rand.Rand, since time.Duration) time.Duration {
			if since < 5*time.Second {
				return logNormal(100*ms, 0.8)(r, since)
			}
			return logNormal(400*ms, 0.8)(r, since)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := simulate(t, ample, work, loadtest.Load{PerSecond: steady(150), For: 20 * time.Second, Timeout: time.Hour})
			t.Logf("%s: longest hold %v", name, r.longestHold.Round(ms))
			if r.Served != r.Sent || r.longestHold > 6*time.Second {
				t.Errorf("served %d of %d, and held one for %v", r.Served, r.Sent, r.longestHold)
			}
		})
	}
}

func TestSheddingStopsIfItDoesNotHelp(t *testing.T) {
	r := simulate(t, ample, hanging(2*time.Second, 0.75), loadtest.Load{PerSecond: steady(50), For: 40 * time.Second, JudgeFrom: 25 * time.Second})
	if r.Refused > 0 || r.Served < r.Sent/5 {
		t.Errorf("of %d, shed %d and served %d", r.Sent, r.Refused, r.Served)
	}
}
