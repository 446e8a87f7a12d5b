package actions

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/parallel"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

// MaxOverrides is how many overrides one agent looks after at once.
const MaxOverrides = 1000

// Health gives a service's latest health without waiting for it.
type Health func(env config.Environment, service string) fleet.Health

// A Runner is the one writer of a journal and of the levers that it names.
type Runner struct {
	ctx     context.Context
	journal *Journal
	levers  *Levers
	health  Health
	tending sync.WaitGroup
	resumed sync.Once

	// mu may be taken while a keeper's is held, never the other way round.
	mu      sync.Mutex
	keepers map[string]*keeper
}

// NewRunner returns a runner that looks after overrides until ctx ends. It
// leaves the journal's unfinished work alone until Resume.
func NewRunner(ctx context.Context, journal *Journal, levers *Levers, health Health) *Runner {
	return &Runner{ctx: ctx, journal: journal, levers: levers, health: health, keepers: map[string]*keeper{}}
}

// Resume takes up the journal's unfinished overrides, the first time that it is
// called, and returns when each has been checked against its levers.
func (r *Runner) Resume() {
	r.resumed.Do(func() {
		overrides, problems := r.journal.load()
		for _, problem := range problems {
			log.Print(problem)
		}
		parallel.Each(overrides, func(o *override) bool {
			o.Env = o.Env.WithSecrets()
			k := r.keep(o)
			defer k.mu.Unlock()
			k.settle()
			return true
		})
	})
}

// Idle reports whether nothing is in force or being watched.
func (r *Runner) Idle() bool { return len(r.kept()) == 0 }

// Wait returns when the runner's context has ended and its last write is over.
func (r *Runner) Wait() {
	<-r.ctx.Done()
	r.tending.Wait()
}

func (r *Runner) kept() []*keeper {
	r.mu.Lock()
	defer r.mu.Unlock()
	keepers := make([]*keeper, 0, len(r.keepers))
	for _, k := range r.keepers {
		keepers = append(keepers, k)
	}
	return keepers
}

// keep returns the keeper of o's ID, locked: a new one for o, unless there is one.
func (r *Runner) keep(o *override) *keeper {
	for {
		r.mu.Lock()
		k, ok := r.keepers[o.ID]
		if !ok {
			k = newKeeper(r, o)
			r.keepers[o.ID] = k
		}
		r.mu.Unlock()
		if k.mu.Lock(); !k.finished {
			return k
		}
		k.mu.Unlock()
	}
}

// keepAfresh is keep, but gives up the watch on an ended override of the same ID.
func (r *Runner) keepAfresh(o *override) *keeper {
	k := r.keep(o)
	if k.Phase == ended {
		k.finish()
		k.mu.Unlock()
		return r.keep(o)
	}
	return k
}

// find returns an override's keeper, locked, or nil.
func (r *Runner) find(id string) *keeper {
	r.mu.Lock()
	k := r.keepers[id]
	r.mu.Unlock()
	if k == nil {
		return nil
	}
	if k.mu.Lock(); k.finished {
		k.mu.Unlock()
		return nil
	}
	return k
}

// adjustable returns the ID of the caller's override on the draft's settings, if there is one.
func (r *Runner) adjustable(d *draft) string {
	for _, k := range r.kept() {
		k.mu.Lock()
		same := k.Owner == d.caller.Name && !k.Adopted && k.Phase != ended && k.Phase != undoing && k.sameSettings(d.moves)
		k.mu.Unlock()
		if same {
			return k.ID
		}
	}
	return ""
}

// sameSettings reports whether the moves set what o does, on at least one of its levers.
func (o *override) sameSettings(moves []move) bool {
	shared := false
	for _, m := range moves {
		if o.count(func(c *change) bool { return c.Setting == m.Setting }) == 0 {
			return false
		}
		shared = shared || o.count(func(c *change) bool { return leverName(c.Lever) == m.name }) > 0
	}
	return shared && o.all(func(c *change) bool {
		return slices.ContainsFunc(moves, func(m move) bool { return m.Setting == c.Setting })
	})
}

// Plan previews a runbook under the given ID. It changes no target.
func (r *Runner) Plan(ctx context.Context, caller Caller, book runbooks.Runbook, request wire.Request, id string) (wire.Run, error) {
	d, err := r.draft(ctx, caller, book, request, id)
	if err != nil {
		return wire.Run{}, err
	}
	return r.judged(d, id), nil
}

// judged returns the draft's preview. A refusal goes on the record under id.
func (r *Runner) judged(d *draft, id string) wire.Run {
	refused, passed := d.judge(guards)
	run := d.preview(passed)
	if refused == nil {
		return run
	}
	run.ID, run.Hash, run.Phrase = id, "", ""
	entry := d.override(time.Now()).entry(wire.OutcomeRefused, "")
	return r.refuse(run, entry, refused)
}

func (r *Runner) refuse(run wire.Run, entry wire.AuditEntry, refused *refusal) wire.Run {
	run.State, run.Guard, run.Passable, run.Message = wire.Refused, refused.guard, refused.passable, refused.message
	entry.ID, entry.Outcome, entry.Guard, entry.Detail = run.ID, wire.OutcomeRefused, refused.guard, refused.message
	if err := r.journal.record(entry); err != nil {
		run.Notes = append(run.Notes, "this refusal is not on the record: "+err.Error())
	}
	return run
}

// Confirm plans again, and applies the plan if the guards pass it and its hash
// is the one that the caller saw. A repeated key is applied once.
func (r *Runner) Confirm(ctx context.Context, caller Caller, book runbooks.Runbook, request wire.Request, id, hash, key string) (wire.Run, error) {
	if run, ok := r.repeated(caller, id, key); ok {
		return run, nil
	}
	d, err := r.draft(ctx, caller, book, request, id)
	if err != nil {
		return wire.Run{}, err
	}
	run := r.judged(d, id)
	switch {
	case run.State == wire.Refused:
		return run, nil
	case strings.TrimSpace(request.Reason) == "":
		return wire.Run{}, wire.Usagef("a reason is needed, for your colleagues and the audit trail; give one")
	case run.Hash != hash:
		run.State, run.Message = wire.Failed, "the targets have changed since the preview, so nothing was sent; preview it again"
		return run, nil
	case !d.adjusts && len(r.kept()) >= MaxOverrides:
		return wire.Run{}, fmt.Errorf("%d overrides are in force, which is the limit; undo some, or block a range instead of its addresses", MaxOverrides)
	}
	o := d.override(time.Now())
	_, passed := d.judge(guards)
	for _, p := range passed {
		o.Passed = append(o.Passed, string(p.guard))
	}
	k := r.keepAfresh(o)
	defer k.mu.Unlock()
	return k.apply(o, d.adjusts, run, key)
}

// repeated returns how things stand if the call with this key was made before.
func (r *Runner) repeated(caller Caller, id, key string) (wire.Run, bool) {
	k := r.find(id)
	if k == nil {
		return wire.Run{}, false
	}
	defer k.mu.Unlock()
	if caller.Viewer || !slices.Contains(k.Calls, key) {
		return wire.Run{}, false
	}
	k.settle()
	return k.result(), true
}
