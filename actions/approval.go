package actions

import (
	"context"
	"fmt"
	"time"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
)

// An approvalRequest is a confirmed plan that waits for a second person.
type approvalRequest struct {
	confirmation
	Preview wire.Run  `json:"preview"`
	Until   time.Time `json:"until"`
}

func (r *Runner) requestApproval(d *draft, c confirmation, preview wire.Run, key string) (wire.Run, error) {
	p := d.procedure(key)
	p.ID, preview.Owner, preview.Reason = preview.ID, p.Owner, p.Reason
	p.State, p.Request = wire.AwaitingApproval, &approvalRequest{c, preview, expiry(time.Now(), d.env.Approval.Limit())}
	return r.start(p, p.entry(wire.OutcomeRequested, "plan "+c.Hash))
}

func (c *conductor) awaitApproval(now time.Time) time.Duration {
	left := c.Request.Until.Sub(now)
	if left <= 0 {
		c.Request, c.Unwinding = nil, "nobody approved it within "+plain.Duration(c.Env.Approval.Limit())
		c.end(wire.Failed, wire.OutcomeFailed)
	}
	return min(left, time.Second)
}

// Approve starts a plan that someone else has confirmed, if it has the hash that
// the approver saw. The plan is made, and the guards are run, again.
func (r *Runner) Approve(ctx context.Context, caller Caller, id, hash, reason, key string) (run wire.Run, err error) {
	if run, ok := r.repeated(caller, id, key); ok {
		return run, nil
	}
	var request *approvalRequest
	c := r.conductor(id)
	if c == nil || !c.do(func() {
		entry := c.entry(wire.OutcomeApproved, "plan "+hash)
		entry.Owner, entry.Reason = caller.Name, reason
		if run, err = c.approve(caller, hash, entry); err == nil && run.State != wire.Refused {
			request = c.Request
			c.leave()
		}
	}) {
		return run, wire.NotFoundf("no run %q is waiting for approval; spillway active lists those that are", id)
	}
	if request == nil {
		return run, err
	}
	<-c.over
	caller.Name = c.Owner
	run, err = r.confirm(ctx, caller, request.confirmation, id, key, true)
	if err != nil {
		run.State, run.Message = wire.Failed, err.Error()
	}
	if run.State == wire.Refused || run.State == wire.Failed {
		c.Request, c.State, c.Unwinding = nil, wire.Failed, "approved, but then: "+run.Message
		c.conclude(wire.OutcomeFailed)
	}
	if run.ID != id && (run.State == wire.Done || run.State == wire.Running) {
		entry := c.entry(wire.OutcomeDone, "it adjusted "+run.ID)
		entry.Run = &run
		c.note(entry)
	}
	if !run.Procedure || !run.State.UnderWay() { // or its file has taken this one's place
		_ = r.journal.forget(proceduresDir, id)
	}
	return run, err
}

func (c *conductor) approve(caller Caller, hash string, entry wire.AuditEntry) (wire.Run, error) {
	if run, refused := c.runner.refuseAccess(caller, "approve", entry); refused {
		return run, nil
	}
	why := &refusal{guard: "approval"}
	switch {
	case c.Request == nil:
		return wire.Run{}, fmt.Errorf("%s is not waiting for approval; it is %s", c.ID, c.State)
	case caller.Name == c.Owner || !caller.Authenticated:
		why.message = "it needs a second person; ask a colleague to approve it with their own token"
	case hash != c.Request.Hash:
		why.message = "that is not the plan that is waiting; look at it again"
	case !time.Now().Before(c.Request.Until):
		why.message = "its time is up; ask for it to be run again"
	default:
		if err := c.runner.record(c.Env, entry); err != nil {
			return wire.Run{}, unjournalled(err)
		}
		return wire.Run{}, nil
	}
	return c.runner.refuse(runOf(entry), entry, why), nil
}
