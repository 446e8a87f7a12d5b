package actions

import (
	"context"
	"flag"
	"os"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "30")
	os.Exit(m.Run())
}

// Whatever happens in whatever order, once the levers answer and an agent runs,
// they hold exactly what was last asked for, and in the end nothing.
func TestNoOverrideIsLostOrOrphaned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			b := newBench(t, "one", "two")
			defer b.close()
			asked := map[string]wire.Run{}
			amounts := map[string]int{}
			service := rapid.SampledFrom([]string{"api", "app"})
			lever := func(t *rapid.T) *fakeLever {
				return b.levers[rapid.SampledFrom([]string{"one", "two"}).Draw(t, "lever")]
			}
			lifetime := func(t *rapid.T) time.Duration {
				return time.Duration(rapid.IntRange(1, 90).Draw(t, "seconds")) * time.Second
			}

			t.Repeat(map[string]func(*rapid.T){
				"apply": func(t *rapid.T) {
					name, percent := service.Draw(t, "service"), rapid.IntRange(1, 90).Draw(t, "percent")
					if run, err := b.drop(name, strconv.Itoa(percent), lifetime(t)); err == nil && (run.State == wire.Done || run.State == wire.Running) {
						asked[name], amounts[name] = run, percent
					}
				},
				"undo": func(t *rapid.T) {
					name := service.Draw(t, "service")
					_, _ = b.runner.Undo(context.Background(), b.caller(), asked[name].ID, "", NewID())
					delete(asked, name)
				},
				"extend": func(t *rapid.T) {
					name := service.Draw(t, "service")
					if run, err := b.runner.Extend(context.Background(), b.caller(), asked[name].ID, lifetime(t), "", NewID()); err == nil {
						asked[name] = run
					}
				},
				"wait":         func(t *rapid.T) { pass(lifetime(t) / 3) },
				"reload":       func(t *rapid.T) { lever(t).reload() },
				"cut off":      func(t *rapid.T) { l := lever(t); l.edit(func() { l.down = !l.down }) },
				"lose a reply": func(t *rapid.T) { l := lever(t); l.edit(func() { l.loseReply = true }) },
				"crash":        func(t *rapid.T) { b.kill(); pass(lifetime(t) / 10); b.start() },
			})

			for _, l := range b.levers {
				l.edit(func() { l.down = false })
			}
			pass(15 * time.Second)
			for name, l := range b.levers {
				for _, service := range []string{"api", "app"} {
					hold, held := l.held()[Setting{Control: runbooks.Drop, Service: service}]
					run, wanted := asked[service]
					if !wanted && held || wanted && time.Now().Before(run.Expires) && (hold.ID != run.ID || hold.Amount != amounts[service]) {
						t.Fatalf("%s holds %+v for %s, want %d from %+v\n%s", name, hold, service, amounts[service], run, b.story())
					}
				}
			}
			for _, run := range asked {
				pass(time.Until(run.Expires))
			}
			pass(3 * time.Minute)
			if one, two := b.levers["one"].held(), b.levers["two"].held(); len(one)+len(two) > 0 || !b.runner.Idle() {
				t.Fatalf("in the end the levers hold %v and %v, and idle is %t\n%s", one, two, b.runner.Idle(), b.story())
			}
		})
	})
}
