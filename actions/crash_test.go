package actions

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

// A wreck is the world as a crash would leave it, just after one write to the journal or to a lever.
type wreck struct {
	at      time.Time
	files   map[string][]byte
	holds   map[Setting]Hold
	values  map[Setting]string
	servers []fakeServer
}

func (b *bench) wreck() wreck {
	w := wreck{at: time.Now(), files: map[string][]byte{}}
	// The lever is read first: anything that it shows was journalled before.
	lever := b.levers["lb"]
	lever.edit(func() {
		w.holds, w.values, w.servers = maps.Clone(lever.holds), maps.Clone(lever.values), slices.Clone(lever.servers)
	})
	for _, pattern := range []string{"restarts", "audit.jsonl", "*/*.json"} {
		paths, _ := filepath.Glob(filepath.Join(b.dir, pattern))
		for _, path := range paths {
			if text, err := os.ReadFile(path); err == nil {
				w.files[strings.TrimPrefix(path, b.dir)] = []byte(strings.ReplaceAll(string(text), b.dir, "DIR"))
			}
		}
	}
	return w
}

func (w wreck) revive(t *testing.T) *bench {
	time.Sleep(time.Until(w.at))
	b := newBench(t, "lb")
	b.kill()
	for name, text := range w.files {
		_ = os.MkdirAll(filepath.Dir(b.dir+name), 0o700) // WriteFile would say
		if err := os.WriteFile(b.dir+name, []byte(strings.ReplaceAll(string(text), "DIR", b.dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	lever := b.levers["lb"]
	lever.holds, lever.values, lever.servers = w.holds, w.values, w.servers
	b.start()
	return b
}

// state is all that a run can change.
func (b *bench) state() string {
	lever := b.levers["lb"]
	var changes []string
	for setting, hold := range lever.held() {
		changes = append(changes, setting.describe(hold.Amount))
	}
	lever.edit(func() {
		for setting, value := range lever.values {
			if value != "2" {
				changes = append(changes, fmt.Sprint(setting.Control, "=", value))
			}
		}
	})
	return fmt.Sprint(lever.places(), changes)
}

func TestCrashAtEveryWriteOfEveryBuiltInRunbook(t *testing.T) {
	arguments := map[string]string{
		"scale": "replicas=4", "restart": "servers=s1,s2 ramp=50 hold=1s", "block-traffic": "path=/a", "drop-traffic": "percent=30",
		"throttle": "path=/a rate=5", "force-breaker": "name=db", "divert": "to=s3 percent=50", "recover": "servers=s1 ramp=50 hold=1s",
	}
	const original = "1 1 1[]"
	for _, book := range runbooks.LoadFiles(nil) {
		t.Run(book.Name, func(t *testing.T) {
			t.Parallel()
			var (
				mu       sync.Mutex
				wrecks   []wreck
				finished string
			)
			synctest.Test(t, func(t *testing.T) {
				b := newBench(t, "lb")
				defer b.close()
				b.runner.journal.wrote = func() {
					mu.Lock()
					defer mu.Unlock()
					wrecks = append(wrecks, b.wreck())
				}
				b.levers["lb"].wrote = b.runner.journal.wrote
				id := b.runbook(book.Name + " " + arguments[book.Name]).ID
				run := b.await(id, atEnd)
				if finished = b.state(); run.State != wire.Done || finished == original && b.restarts() == "" {
					t.Fatalf("with no crash it is %+v, and leaves %s", run, finished)
				}
				_, _ = b.runner.Undo(t.Context(), b.caller(), id, "", "key") // a procedure has nothing left to undo
			})
			t.Logf("%d points", len(wrecks))
			for i, w := range wrecks {
				synctest.Test(t, func(t *testing.T) {
					b := w.revive(t)
					defer b.close()
					pass(20 * time.Second)
					state, active, restarts := b.state(), b.active(), strings.Fields(b.restarts())
					listed := len(active) == 1 && active[0].State == wire.InForce
					settled := state == original && len(active) == 0 || state == finished && listed
					if !settled || len(slices.Compact(restarts)) < len(restarts) {
						t.Fatalf("a crash at point %d leaves %s, with %+v listed and %q restarted\n%s", i, state, active, b.restarts(), b.story())
					}
				})
			}
		})
	}
}
