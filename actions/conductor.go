package actions

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/spillway-console/spillway/internal/wire"
)

// stepEvery is how often a procedure with nothing more urgent to do is looked at.
const stepEvery = 500 * time.Millisecond

// A conductor takes one procedure to its end. Only its own goroutine touches the
// procedure; others send it orders, or read the journal.
type conductor struct {
	runner *Runner
	*procedure
	orders chan func()
	// over is closed when the goroutine has ended.
	over     chan struct{}
	finished bool

	saved []byte
	// unsaved is why the journal is behind, if it is. Nothing goes forward then.
	unsaved error
	jobs    map[string]*job
	trials  map[string]*trial
	// locked is when the locks on the balancers were last looked at.
	locked time.Time
}

// begin journals a procedure and starts it.
func (r *Runner) begin(d *draft, preview wire.Run, key string) (wire.Run, error) {
	p := d.procedure(key)
	p.State, p.Stages = wire.Running, d.stages
	entry := p.entry(wire.OutcomeStarted, fmt.Sprintf("%d steps", len(preview.Steps)))
	entry.Passed = p.Passed
	taken := map[string][]string{}
	for _, s := range d.stages {
		if s.Rollout != nil {
			taken[s.Rollout.Service] = s.Rollout.names()
		}
	}
	run, err := r.start(p, entry)
	if err == nil {
		r.takeOver(taken, d.id)
	}
	return run, err
}

func (d *draft) procedure(key string) *procedure {
	o := d.override(time.Now())
	return &procedure{
		ID: d.id, Env: d.env, Runbook: d.runbook, Target: o.Target, Services: o.services(),
		Owner: o.Owner, Reason: o.Reason, Passed: d.passed(), Uses: d.uses, Calls: []string{key}, Lifetime: d.lifetime,
	}
}

func (r *Runner) start(p *procedure, entry wire.AuditEntry) (wire.Run, error) {
	if r.conductor(p.ID) != nil {
		return wire.Run{}, fmt.Errorf("ID %s belongs to another run, so nothing was sent; preview it again", p.ID)
	}
	err := r.record(p.Env, entry)
	if err == nil {
		err = r.journal.save(proceduresDir, p.ID, p.encode())
	}
	if err != nil {
		return wire.Run{}, unjournalled(err)
	}
	run := p.report()
	r.conduct(p)
	return run, nil
}

func (p *procedure) encode() []byte {
	stored := *p
	stored.Version, stored.Env = journalVersion, p.Env.WithoutSecrets()
	data, _ := json.MarshalIndent(stored, "", "  ") // it holds nothing that JSON cannot
	return data
}

func (r *Runner) conduct(p *procedure) {
	c := &conductor{runner: r, procedure: p, orders: make(chan func()), over: make(chan struct{}), saved: p.encode(), jobs: map[string]*job{}, trials: map[string]*trial{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conductors[p.ID] = c
	r.tending.Go(c.run)
}

func (r *Runner) conductor(id string) *conductor {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.conductors[id]
}

func (c *conductor) run() {
	defer close(c.over)
	for ctx := c.runner.ctx; ctx.Err() == nil; {
		pause := c.step(ctx, time.Now())
		if c.commit(); c.finished {
			return
		}
		select {
		case order := <-c.orders:
			if order(); c.finished {
				return
			}
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// do runs order between two steps. It reports false if the procedure has ended first.
func (c *conductor) do(order func()) bool {
	done := make(chan struct{})
	select {
	case c.orders <- func() { order(); c.commit(); close(done) }:
		<-done
		return true
	case <-c.over:
		return false
	}
}

// commit journals the procedure if it has changed, and reports whether the journal has it.
func (c *conductor) commit() bool {
	if data := c.encode(); !c.finished && !bytes.Equal(data, c.saved) {
		if c.unsaved = c.runner.journal.save(proceduresDir, c.ID, data); c.unsaved == nil {
			c.saved = data
		}
	}
	return c.unsaved == nil
}

func (c *conductor) note(entry wire.AuditEntry) {
	if err := c.runner.record(c.Env, entry); err != nil {
		log.Printf("run %s %s, which the audit trail lacks: %v", c.ID, entry.Outcome, err)
	}
}

// held reports whether the run may not go forward now.
func (c *conductor) held() bool {
	return c.State != wire.Running || c.Unwinding != "" || c.unsaved != nil
}

// step does what can be done now, and returns how long to wait before the next.
func (c *conductor) step(ctx context.Context, now time.Time) time.Duration {
	s := c.current()
	switch {
	case c.Request != nil:
		return c.awaitApproval(now)
	case c.State == wire.Stopped:
		return c.keepOut(ctx, s)
	case s.Rollout != nil && s.State == wire.StepRunning:
		return c.roll(ctx, s, now)
	case c.Unwinding != "":
		c.unwind()
	case c.At == len(c.Stages):
		c.release(c.Stages)
		c.end(wire.Done, wire.OutcomeDone)
	case s.State == wire.StepDone:
		c.At++
		return 0
	case c.held():
	case s.State == wire.StepPending:
		s.State, s.Began = wire.StepRunning, now
		return 0
	default:
		c.perform(ctx, s, now)
		if s.State != wire.StepRunning {
			return 0
		}
	}
	return stepEvery
}

// fail has the run taken back.
func (c *conductor) fail(format string, args ...any) {
	if c.Unwinding == "" {
		c.State, c.Unwinding = wire.Running, fmt.Sprintf(format, args...)
	}
}

// unwind undoes the run's overrides, newest first.
func (c *conductor) unwind() {
	for i, s := range slices.Backward(c.Stages) {
		switch s.State {
		case wire.StepPending:
			s.State = wire.StepSkipped
		case wire.StepRunning:
			s.State = wire.StepFailed
		}
		// One that was being made at a crash is not in Override yet.
		if k := c.runner.find(c.overrideID(i)); k != nil {
			c.Doing = c.takeBack(s, k)
			if k.mu.Unlock(); c.Doing != "" {
				return
			}
		}
	}
	c.Doing = ""
	c.release(c.Stages)
	switch {
	case len(c.current().Rollout.keptOut()) > 0:
		c.State = wire.Stopped
		c.conclude(wire.OutcomeStopped)
	case c.Aborted:
		c.end(wire.Stopped, wire.OutcomeStopped)
	default:
		c.end(wire.Failed, wire.OutcomeFailed)
	}
}

// takeBack ends a stage's override, and says what it waits for if that takes time.
// One with steps is lifted by them, and put back if its service cannot take the load.
func (c *conductor) takeBack(s *stage, k *keeper) (doing string) {
	steps := slices.DeleteFunc(slices.Clone(s.Changes[0].Lift), func(multiple float64) bool { return k.Eased != 0 && (multiple-k.Eased)*(multiple-1) <= 0 })
	switch {
	case k.Pinned && k.Phase == holding && len(steps) > 0:
		s.Lifting = true
		c.commit()
		k.liftNow(steps)
	case k.Pinned && k.Phase != ended:
		entry := k.entry("", "")
		entry.Reason = c.Unwinding
		s.Detail = k.undo(entry).Message
	}
	if s.Lifting && k.Phase == lifting && time.Since(k.Expires) < time.Duration(len(steps)+1)*k.liftStep()+leverTimeout {
		return "letting traffic back by steps"
	}
	if s.Lifting && k.Phase == overdue {
		s.Detail = "it was put back, and stays in force as " + k.ID
		c.Unwinding += "; " + k.ID + " stays in force, since its service turned critical without it"
	}
	s.Lifting = false
	return ""
}

// liftNow has a pinned override expire, through these multiples of its amounts.
func (k *keeper) liftNow(steps []float64) {
	k.Pinned, k.Expires = false, time.Now().Truncate(time.Second)
	for _, change := range k.Changes {
		if len(change.Lift) > 0 {
			change.Lift = steps
		}
	}
	k.save()
	k.settle()
}

func (c *conductor) overrideID(stage int) string { return fmt.Sprintf("%s-%d", c.ID, stage+1) }

// release leaves the stages' overrides to last their lifetime, like any other.
func (c *conductor) release(stages []*stage) {
	for _, s := range stages {
		if k := c.runner.find(s.Override); k != nil {
			if k.Pinned && k.Phase == holding {
				k.Pinned, k.Started, k.Expires = false, time.Now(), expiry(time.Now(), c.Lifetime)
				k.save()
				k.settle()
			}
			k.mu.Unlock()
		}
	}
}

func (c *conductor) conclude(outcome wire.Outcome) {
	run := c.report()
	entry := c.entry(outcome, run.Message)
	entry.Run = &run
	c.note(entry)
}

func (c *conductor) end(state wire.RunState, outcome wire.Outcome) {
	c.State = state
	c.conclude(outcome)
	_ = c.runner.journal.forget(proceduresDir, c.ID) // if it stays, the next agent ends it again
	c.leave()
}

func (c *conductor) leave() {
	c.finished = true
	c.runner.mu.Lock()
	defer c.runner.mu.Unlock()
	delete(c.runner.conductors, c.ID)
}

// A job is work that may take longer than a step should.
type job struct {
	done chan struct{}
	err  error
}

func (c *conductor) launch(name string, work func() error) {
	j := &job{done: make(chan struct{})}
	c.jobs[name] = j
	c.runner.tending.Go(func() {
		defer close(j.done)
		j.err = work()
	})
}

// await starts work under a name, unless it is under way, and reports whether it
// has ended. After that the name is free again.
func (c *conductor) await(name string, work func() error) (ended bool, err error) {
	if c.jobs[name] == nil {
		c.launch(name, work)
	}
	j := c.jobs[name]
	select {
	case <-j.done:
		delete(c.jobs, name)
		// An agent that is stopping has not seen it fail.
		return c.runner.ctx.Err() == nil, j.err
	default:
		return false, nil
	}
}
