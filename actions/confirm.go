package actions

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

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
	if d.needsApproval() { // while it waits, it must not be taken for the override that it would adjust
		run.ID = id
	}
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
	if err := r.record(config.Environment{}, entry); err != nil {
		run.Notes = append(run.Notes, "this refusal is not on the record: "+err.Error())
	}
	return run
}

// Confirm plans again, and starts the plan if the guards pass it and its hash
// is the one that the caller saw. A repeated key is applied once.
func (r *Runner) Confirm(ctx context.Context, caller Caller, book runbooks.Runbook, request wire.Request, id, hash, key string) (wire.Run, error) {
	return r.confirm(ctx, caller, confirmation{Book: book, Request: request, Hash: hash}, id, key, false)
}

// A confirmation is a plan that its caller has agreed to.
type confirmation struct {
	Book    runbooks.Runbook `json:"runbook"`
	Request wire.Request     `json:"request"`
	Hash    string           `json:"hash"`
}

func (r *Runner) confirm(ctx context.Context, caller Caller, c confirmation, id, key string, approved bool) (wire.Run, error) {
	if slices.ContainsFunc(c.Book.Flat(), func(s runbooks.Step) bool { return s.Restart != nil }) {
		r.starting.Lock()
		defer r.starting.Unlock()
	}
	if run, ok := r.repeated(caller, id, key); ok && !approved {
		return run, nil
	}
	d, err := r.draft(ctx, caller, c.Book, c.Request, id)
	if err != nil {
		return wire.Run{}, err
	}
	run := r.judged(d, id)
	switch {
	case run.State == wire.Refused:
		return run, nil
	case strings.TrimSpace(c.Request.Reason) == "":
		return wire.Run{}, wire.Usagef("a reason is needed, for your colleagues and the audit trail; give one")
	case run.Hash != c.Hash:
		run.State, run.Message = wire.Failed, "the targets have changed since the preview, so nothing was sent; preview it again"
		return run, nil
	case d.needsApproval() && !approved:
		return r.requestApproval(d, c, run, key)
	case d.stages != nil:
		return r.begin(d, run, key)
	}
	return r.apply(d, run, key)
}

func (d *draft) passed() (names []string) {
	_, passed := d.judge(planGuards)
	for _, p := range passed {
		names = append(names, string(p.guard))
	}
	return names
}

func (r *Runner) apply(d *draft, preview wire.Run, key string) (wire.Run, error) {
	if !d.adjusts && len(r.kept()) >= MaxOverrides {
		return wire.Run{}, fmt.Errorf("%d overrides are in force, which is the limit; undo some, or block a range instead of its addresses", MaxOverrides)
	}
	o := d.override(time.Now())
	o.Passed = d.passed()
	k := r.keepAfresh(o)
	defer k.mu.Unlock()
	return k.apply(o, d.adjusts, preview, key)
}

// repeated returns how things stand if the call with this key was made before.
func (r *Runner) repeated(caller Caller, id, key string) (wire.Run, bool) {
	if p, err := r.journal.procedure(id); err == nil && !caller.Viewer && slices.Contains(p.Calls, key) {
		return p.report(), true
	}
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
