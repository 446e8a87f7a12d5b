package actions

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

// A fakeLever stands in for HAProxy where hours must pass in simulated time.
// The end-to-end tests use the real one.
type fakeLever struct {
	mu        sync.Mutex
	process   string
	holds     map[Setting]Hold
	down      bool
	loseReply bool
	// amounts has each amount that was written, and 0 for a removal.
	amounts []int
}

func (f *fakeLever) edit(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fakeLever) reload() {
	f.edit(func() { f.process, f.holds = f.process+"+", map[Setting]Hold{} })
}

func (f *fakeLever) held() (holds map[Setting]Hold) {
	f.edit(func() { holds = maps.Clone(f.holds) })
	return holds
}

func (f *fakeLever) Read(context.Context) (State, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.down {
		return State{}, errors.New("down")
	}
	return State{
		Process: f.process, Clock: time.Now(), Services: []string{"api", "app"}, Holds: maps.Clone(f.holds),
		Abilities: map[runbooks.Control]Ability{runbooks.Drop: {}, runbooks.Degrade: {}},
		Counter:   func(s Setting) string { return s.Service },
	}, nil
}

func (f *fakeLever) Traffic(context.Context) (Traffic, error) { return Traffic{}, nil }

func (f *fakeLever) Commands(Setting, *Hold, *Hold) []string { return nil }

func (f *fakeLever) Set(_ context.Context, setting Setting, from, to *Hold) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.down:
		return errors.New("down")
	case !Same(State{Holds: f.holds}.hold(setting), from):
		return ErrChanged
	case to == nil:
		delete(f.holds, setting)
		f.amounts = append(f.amounts, 0)
	default:
		f.holds[setting] = *to
		f.amounts = append(f.amounts, to.Amount)
	}
	if f.loseReply {
		f.loseReply = false
		return errors.New("no answer in time")
	}
	return nil
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A bench is an agent with its levers. It must be made in a synctest bubble.
type bench struct {
	t      failer
	dir    string
	env    config.Environment
	levers map[string]*fakeLever
	runner *Runner
	stop   context.CancelFunc

	mu     sync.Mutex
	health fleet.Health
}

func newBench(t failer, names ...string) *bench {
	dir, err := os.MkdirTemp("", "journal")
	if err != nil {
		t.Fatalf("%v", err)
	}
	b := &bench{t: t, dir: dir, levers: map[string]*fakeLever{}, health: fleet.OK}
	for _, name := range names {
		b.levers[name] = &fakeLever{process: "1", holds: map[Setting]Hold{}}
		b.env.Sources = append(b.env.Sources, config.Source{HAProxy: name})
	}
	b.start()
	return b
}

func (b *bench) open() *Levers {
	return NewLevers(func(s config.Source) Lever { return b.levers[s.HAProxy] })
}

func (b *bench) start() {
	ctx, stop := context.WithCancel(context.Background())
	b.runner, b.stop = NewRunner(ctx, OpenJournal(b.dir), b.open(), func(config.Environment, string) fleet.Health {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.health
	}), stop
	b.runner.Resume()
}

func (b *bench) kill() {
	b.stop()
	b.runner.Wait()
}

func (b *bench) close() {
	b.kill()
	_ = os.RemoveAll(b.dir)
}

func (b *bench) turn(health fleet.Health) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.health = health
}

func (b *bench) caller() Caller {
	return Caller{Name: "oncall", Environments: []config.Environment{b.env}}
}

func dropRequest(service, percent string, lifetime time.Duration) (runbooks.Runbook, wire.Request) {
	book, _ := runbooks.BuiltInFor(runbooks.Drop)
	return book, wire.Request{Arguments: map[string]string{"service": service, "percent": percent}, For: lifetime, Reason: "overload"}
}

func (b *bench) drop(service, percent string, lifetime time.Duration) (wire.Run, error) {
	book, request := dropRequest(service, percent, lifetime)
	plan, err := b.runner.Plan(context.Background(), b.caller(), book, request, NewID())
	if err != nil {
		return plan, err
	}
	return b.runner.Confirm(context.Background(), b.caller(), book, request, plan.ID, plan.Hash, NewID())
}

func (b *bench) active() []wire.Override {
	return Active(context.Background(), OpenJournal(b.dir), b.open(), []config.Environment{b.env}, "").Overrides
}

func (b *bench) story() string {
	entries, _ := OpenJournal(b.dir).Audit()
	var story strings.Builder
	for _, e := range entries {
		fmt.Fprintln(&story, e.Time.Format(time.TimeOnly), e.ID, e.Target, e.Outcome, e.Detail)
	}
	return story.String()
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

var appDrop = Setting{Control: runbooks.Drop, Service: "app"}
