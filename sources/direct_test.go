package sources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/sources/packs"
	"github.com/spillway-console/spillway/sources/scrape"
)

// A script gives an instance's metrics at each second of a test's own clock.
type script func(second int) string

const (
	hangs = "hangs"
	dies  = "dies"
)

type scripted struct {
	script
	start time.Time
}

func (s scripted) Fetch(ctx context.Context, into *bytes.Buffer) error {
	text := s.script(int(time.Since(s.start).Seconds()))
	switch text {
	case hangs:
		<-ctx.Done()
		return ctx.Err()
	case dies:
		return errors.New("connection refused")
	}
	into.Reset()
	into.WriteString(text)
	return nil
}

func (scripted) Close() {}

// play watches instances of the service "web". at returns the snapshot just after a second's scrapes.
func play(t *testing.T, test func(t *testing.T, w *Watcher, at func(second int) *fleet.Snapshot), scripts ...script) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		w, err := newWatcher(t.Context(), nil)
		set := packs.Load("testdata")
		if err != nil {
			t.Fatal(err)
		}
		for i, s := range scripts {
			reader := scrape.NewReader(scripted{s, start}, set, packs.Scope{Service: "web", Instance: fmt.Sprint("web-", i)}, 0)
			w.feeds = append(w.feeds, &feed{reader: reader, settled: make(chan struct{})})
		}
		w.start()
		test(t, w, func(second int) *fleet.Snapshot {
			time.Sleep(time.Until(start.Add(time.Duration(second)*time.Second + time.Millisecond)))
			return w.Snapshot()
		})
	})
}

func TestRatesAreRightFromTheSecondScrape(t *testing.T) {
	play(t, func(t *testing.T, _ *Watcher, at func(int) *fleet.Snapshot) {
		wants{"web": {"unknown", figures{fleet.RequestRate: unknown}}}.must(t, at(0))
		for second := 1; second < 10; second++ {
			wants{"web": {"ok", figures{fleet.RequestRate: 100, fleet.ErrorRatio: 0}}}.must(t, at(second))
		}
		if changes := at(10).Transitions; len(changes) > 0 {
			t.Errorf("starting up was recorded as %v", changes)
		}
	}, func(second int) string { return requests(200, 100*second) })
}

func TestAnIdleServiceIsOK(t *testing.T) {
	probes := func(second int) string {
		return fmt.Sprintf(`http_server_requests_seconds_count{uri="/actuator/health",status="200"} %d`, second)
	}
	for _, idle := range []script{probes, func(int) string { return requests(200, 7) }} {
		play(t, func(t *testing.T, _ *Watcher, at func(int) *fleet.Snapshot) {
			wants{"web": {"ok", figures{fleet.RequestRate: 0, fleet.ErrorRatio: unknown}}}.must(t, at(2))
		}, idle)
	}
}

func TestEveryCallFailing(t *testing.T) {
	const caller = "resilience4j_circuitbreaker_state{app=\"shop\",name=\"web\",state=\"open\"} 0\n" +
		"resilience4j_circuitbreaker_calls_seconds_count{app=\"shop\",name=\"web\",kind=\"failed\"} %d\n"
	play(t, func(t *testing.T, _ *Watcher, at func(int) *fleet.Snapshot) {
		wants{"web": {"critical", figures{fleet.ErrorRatio: 1}}}.must(t, at(2))
		wants{"web": {"unknown", figures{fleet.ErrorRatio: 1, fleet.RequestRate: unknown}}}.must(t, at(4))
	}, func(second int) string {
		return map[bool]string{true: requests(500, 20*second), false: dies}[second < 3]
	}, func(second int) string { return fmt.Sprintf(caller, 20*second) })
}

func TestSheddingAloneIsNeverCritical(t *testing.T) {
	play(t, func(t *testing.T, _ *Watcher, at func(int) *fleet.Snapshot) {
		wants{"web": {"degraded", figures{fleet.RequestRate: 1, fleet.ErrorRatio: 0, fleet.ShedRate: 5000}}}.must(t, at(3))
	}, func(second int) string { return requests(200, second) + requests(429, 5000*second) })
}

func TestACounterBornAt500(t *testing.T) {
	play(t, func(t *testing.T, _ *Watcher, at func(int) *fleet.Snapshot) {
		wants{"web/shed/bank": {"degraded", figures{fleet.ShedRate: 100}}}.must(t, at(8))
		wants{"web/shed/bank": {"ok", figures{fleet.ShedRate: 0}}}.must(t, at(14))
	}, func(second int) string { return requests(200, 1) + map[bool]string{true: refusals(500)}[second >= 8] })

	for name, before := range map[string]string{"first contact": dies, "a damaged scrape": requests(200, 1) + "resilience4j_circ{"} {
		t.Run(name, func(t *testing.T) {
			play(t, func(t *testing.T, _ *Watcher, at func(int) *fleet.Snapshot) {
				wants{"web/shed/bank": {"ok", figures{fleet.ShedRate: 0}}}.must(t, at(4))
			}, func(second int) string { return map[bool]string{true: refusals(500), false: before}[second >= 1] })
		})
	}
}

func TestACounterThatDropsGivesNoSpike(t *testing.T) {
	restarts := func(second int) string {
		return requests(200, map[bool]int{true: 1e6, false: -50}[second < 5]+10*second)
	}
	flips := func(second int) string { return requests(200, 1e6-second%2*1e5+10*second) }
	for i, s := range []script{restarts, flips} {
		play(t, func(t *testing.T, _ *Watcher, at func(int) *fleet.Snapshot) {
			for second := range 12 {
				if rate := at(second).Services[0].Figures[fleet.RequestRate]; rate.Above(11) {
					t.Fatalf("a spike of %v at second %d", rate, second)
				}
			}
			end := at(12)
			[]wants{{"web": {"ok", figures{fleet.RequestRate: 10}}}, {"web": {"unknown", figures{fleet.RequestRate: unknown}}}}[i].must(t, end)
			if hinted := strings.Contains(fmt.Sprint(end.Sources[0].Notes), "balancer"); hinted != (i == 1) {
				t.Errorf("notes: %q", end.Sources[0].Notes)
			}
		}, s)
	}
}

func TestMissingDataIsNeverHealthy(t *testing.T) {
	for name, after := range map[string]string{"NaN": pool(`pool="db"`, "NaN", 10, 0), "vanished": "other 1", "dead": dies, "hung": hangs} {
		t.Run(name, func(t *testing.T) {
			play(t, func(t *testing.T, w *Watcher, at func(int) *fleet.Snapshot) {
				seenAt := at(1).Rows[fleet.Pool][0].SeenAt
				s := at(7)
				wants{"web": {"unknown", nil}, "web/pool/db": {"unknown", figures{fleet.InUse: unknown}}}.must(t, s)
				if got := s.Rows[fleet.Pool][0].SeenAt; name != "NaN" && !got.Equal(seenAt) {
					t.Errorf("last seen at %v, want %v", got, seenAt)
				}
				if history := w.History(keyOf("web", fleet.Pool, "db"), fleet.InUse); history[0].Value != fleet.Of(1) || history[len(history)-1].Value != (fleet.Value{}) {
					t.Errorf("history shows no gap: %v", history)
				}
			}, func(second int) string {
				return map[bool]string{true: pool(`pool="db"`, 1, 10, 0), false: after}[second < 2]
			})
		})
	}
}

func TestTheWorstInstanceIsNotHiddenAndALostOneShows(t *testing.T) {
	calm := func(int) string { return pool(`pool="db"`, 1, 10, 0) }
	play(t, func(t *testing.T, w *Watcher, at func(int) *fleet.Snapshot) {
		wants{"web/pool/db": {"critical", figures{fleet.InUse: 12, fleet.Limit: 30}}}.must(t, at(0))
		for _, key := range []fleet.Key{keyOf("web", fleet.Pool, "db"), keyOf("web", "", "")} {
			detail, err := w.Detail(t.Context(), key)
			if err != nil || len(detail.Instances) != 3 || detail.Instances[0].Name != "web-2" || detail.Instances[0].Health != fleet.Critical {
				t.Errorf("%v: %+v", err, detail.Instances)
			}
		}
		wants{"web": {"degraded", figures{fleet.HealthyServers: 2, fleet.Servers: 3}}}.must(t, at(1))
		if last := at(1).Transitions; len(last) != 2 || last[1].From != "critical" || last[1].Why != "1 of 3 targets down" {
			t.Errorf("transitions: %+v", last)
		}
	}, calm, calm, func(second int) string {
		return map[bool]string{true: pool(`pool="db"`, 10, 10, 8), false: dies}[second < 1]
	})
}

func TestMemoryIsBoundedUnderChurn(t *testing.T) {
	play(t, func(t *testing.T, w *Watcher, at func(int) *fleet.Snapshot) {
		if s := at(1500); len(s.Rows[fleet.Pool]) > 70 {
			t.Errorf("%d pools are remembered", len(s.Rows[fleet.Pool]))
		}
		history := w.History(keyOf("web", fleet.Pool, "db"), fleet.InUse)
		spike := slices.ContainsFunc(history, func(p fleet.Point) bool { return p.Value == fleet.Of(9) })
		if age := time.Since(history[0].At); len(history) > mostPoints || !spike || age < 14*time.Minute || age > 16*time.Minute {
			t.Errorf("%d points over %s; spike kept: %v", len(history), age, spike)
		}
	}, func(second int) string {
		return pool(`pool="db"`, map[bool]int{true: 9}[second == 1001], 20, 0) + pool(fmt.Sprintf(`pool="p%d"`, second/10), 1, 5, 0)
	})
}

func TestPoolsAddUpHoweverTheyAreSpread(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var scripts []script
		sum := 0.0
		for _, inUse := range rapid.SliceOfN(rapid.IntRange(0, 40), 1, 4).Draw(r, "in use") {
			lines := rapid.Permutation(slices.Collect(strings.Lines(pool(`pool="db"`, inUse, 50, 0)))).Draw(r, "lines")
			scripts, sum = append(scripts, func(int) string { return strings.Join(lines, "") + lines[0] }), sum+float64(inUse)
		}
		var fault error
		play(t, func(_ *testing.T, _ *Watcher, at func(int) *fleet.Snapshot) {
			fault = wants{"web/pool/db": {"ok", figures{fleet.InUse: sum, fleet.Limit: float64(50 * len(scripts))}}}.check(at(0))
		}, scripts...)
		if fault != nil {
			r.Fatal(fault)
		}
	})
}

func TestALargeFleetIsCollectedSooner(t *testing.T) {
	t.Setenv("GOGC", "")
	var text strings.Builder
	for i := range largeFleet + 1 {
		text.WriteString(pool(fmt.Sprintf(`pool="%d"`, i), 1, 10, 0))
	}
	read(t, config.Source{Scrape: saved(t, "large.prom", text.String())})
	if percent := debug.SetGCPercent(50); percent != 50 {
		t.Errorf("GOGC is %d, want 50", percent)
	}
}
