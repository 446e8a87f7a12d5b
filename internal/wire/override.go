package wire

import (
	"encoding/json"
	"time"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/plain"
)

// OverrideState says whether an override is doing what it was made for.
type OverrideState string

// The states of an override.
const (
	InForce OverrideState = "in_force"
	// Partial is in force on only some of its targets.
	Partial OverrideState = "partial"
	Lifting OverrideState = "lifting"
	// Overdue was put back after it expired, and stays until a person acts.
	Overdue OverrideState = "overdue"
	// NotInForce was changed or removed on the target by someone else.
	NotInForce OverrideState = "not_in_force"
	// Unverified has no target that answers.
	Unverified OverrideState = "unknown"
	// Returned had ended, but is on the target again.
	Returned OverrideState = "returned"
	// A procedure has the state of its Run: running, paused, stopped or awaiting_approval.
)

// An Override is a change that has not been taken back, ours or a colleague's.
type Override struct {
	ID      string `json:"id"`
	Env     string `json:"env"`
	Runbook string `json:"runbook"`
	Target  string `json:"target"`
	// Services are those that it acts on.
	Services []string `json:"services"`
	Owner    string   `json:"owner"`
	Reason   string   `json:"reason"`
	// Expires is zero, and null in JSON, for what does not expire.
	Expires time.Time     `json:"expires"`
	State   OverrideState `json:"state"`
	// Note explains any state but InForce: "on 3 of 4; ...".
	Note string `json:"note"`
	// Hits counts the requests that its targets have refused since it began.
	// It is unknown where they count none.
	Hits fleet.Value `json:"hits"`
	// Mine is true for one that was made from this state folder or, on a
	// deployed agent, with the caller's identity.
	Mine bool `json:"mine"`
	// Agents are the deployed agents that have it.
	Agents []string `json:"agents,omitempty"`
	// Among is how many its plan was for.
	Among int `json:"among,omitempty"`
	// Run is a procedure's progress, where an agent that we can ask runs it.
	Run *Run `json:"run,omitempty"`
}

// MarshalJSON writes null for no expiry.
func (o Override) MarshalJSON() ([]byte, error) {
	type fields Override
	shown := struct {
		fields
		Expires *time.Time `json:"expires"`
	}{fields: fields(o)}
	if !o.Expires.IsZero() {
		shown.Expires = &o.Expires
	}
	return json.Marshal(shown)
}

// TimeLeft says when the override expires: "24m left", "3m overdue".
func (o Override) TimeLeft(now time.Time) string {
	if o.Expires.IsZero() {
		return "no expiry"
	}
	if o.Expires.Before(now) {
		return plain.Duration(now.Sub(o.Expires)) + " overdue"
	}
	return plain.Duration(o.Expires.Sub(now)) + " left"
}

// ExpiryWarning is how long before its expiry an override is flagged.
const ExpiryWarning = 2 * time.Minute

// Active is what is in force, soonest expiry first.
type Active struct {
	Overrides []Override `json:"overrides"`
	// Silent has a line for each lever or record that could not be read. While
	// it has any, Overrides may be incomplete.
	Silent []string `json:"silent"`
}

// An AuditEntry is one thing that was done, or refused.
type AuditEntry struct {
	Time     time.Time `json:"time"`
	ID       string    `json:"id"`
	Env      string    `json:"env"`
	Runbook  string    `json:"runbook"`
	Target   string    `json:"target"`
	Services []string  `json:"services"`
	// Owner is who acted. For what the agent did by itself, it is the override's owner.
	Owner   string  `json:"owner"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	Detail  string  `json:"detail"`
	// Guard is the guard that refused, and Passed those that were overridden.
	Guard  Guard    `json:"guard"`
	Passed []string `json:"passed,omitempty"`
	// Agents are the deployed agents that recorded it.
	Agents []string `json:"agents,omitempty"`
	// Server is the server that a restart's entry is about.
	Server string `json:"server,omitempty"`
	// Run is how a procedure ended, in the entry that says so.
	Run *Run `json:"run,omitempty"`
}

// An Outcome is what an audit entry records.
type Outcome string

// The outcomes. Started and Undoing are written before anything is sent.
const (
	OutcomeRefused   Outcome = "refused"
	OutcomeStarted   Outcome = "started"
	OutcomeApplied   Outcome = "applied"
	OutcomePartial   Outcome = "partial"
	OutcomeFailed    Outcome = "failed"
	OutcomeExtended  Outcome = "extended"
	OutcomeReapplied Outcome = "reapplied"
	OutcomeDisplaced Outcome = "displaced"
	OutcomeUndoing   Outcome = "undoing"
	OutcomeUndone    Outcome = "undone"
	OutcomeLifting   Outcome = "lifting"
	OutcomeExpired   Outcome = "expired"
	OutcomePutBack   Outcome = "put_back"
	OutcomeSwept     Outcome = "swept"
	OutcomeOverdue   Outcome = "overdue"

	OutcomeRequested Outcome = "approval_requested"
	OutcomeApproved  Outcome = "approved"
	OutcomePaused    Outcome = "paused"
	OutcomeResumed   Outcome = "resumed"
	OutcomeAborted   Outcome = "aborted"
	OutcomeStopped   Outcome = "stopped"
	OutcomeDone      Outcome = "done"
	// OutcomeRestarting is written before a server's restart is sent.
	OutcomeRestarting Outcome = "restarting"
	OutcomeStepPassed Outcome = "step_passed"
	OutcomeStepFailed Outcome = "step_failed"
)
