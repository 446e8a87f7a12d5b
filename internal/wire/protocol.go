package wire

import (
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/runbooks"
)

// Protocol is the WebSocket subprotocol, which carries the version.
const Protocol = "spillway.v1"

// CallsPath is where an agent takes calls.
const CallsPath = "/v1/calls"

// The largest messages that an agent and a caller accept.
const (
	MaxCall    = 1 << 20
	MaxMessage = 64 << 20
)

// A Method is something that a caller can ask of an agent.
type Method string

// The methods.
const (
	MethodPlan    Method = "plan"
	MethodConfirm Method = "confirm"
	MethodUndo    Method = "undo"
	MethodExtend  Method = "extend"
	MethodApprove Method = "approve"
	MethodPause   Method = "pause"
	MethodResume  Method = "resume"
	MethodAbort   Method = "abort"
	// These four change nothing.
	MethodProgress Method = "progress"
	MethodActive   Method = "active"
	MethodAudit    Method = "audit"
	MethodSurvey   Method = "survey"
	// MethodTakeUp has the private agent take up its journal's unfinished work.
	MethodTakeUp Method = "take_up"
	// MethodYield asks a private agent to exit, so that a newer one can take over.
	MethodYield Method = "yield"
)

// A Call is one message from a caller.
type Call struct {
	// Seq is given back in the reply.
	Seq    int    `json:"seq"`
	Method Method `json:"method"`
	// Key is the same when a call is sent again, so that it is applied once.
	Key string `json:"key,omitempty"`
	ID  string `json:"id,omitempty"`
	// Request is what to plan or confirm. An undo uses its Reason, and an
	// extension its Reason and For.
	Request Request `json:"request,omitzero"`
	Hash    string  `json:"hash,omitempty"`
	// ReadOnly has the agent refuse any change, whatever the caller's role.
	ReadOnly bool `json:"read_only,omitempty"`
	// From is how many audit entries the caller has already.
	From  int    `json:"from,omitempty"`
	Local *Local `json:"local,omitempty"`
}

// Local is what only the private agent takes from a caller.
type Local struct {
	Owner        string               `json:"owner"`
	Environments []config.Environment `json:"environments"`
	Runbook      runbooks.Runbook     `json:"runbook,omitzero"`
	// Astray is a refusal by the targets guard that took several agents' answers
	// to see. The private agent puts it on the record.
	Astray string `json:"astray,omitempty"`
}

// A Message is one message from an agent. The first is a Hello, or on a stream of rows a Welcome.
type Message struct {
	Hello *Hello `json:"hello,omitempty"`
	Reply *Reply `json:"reply,omitempty"`

	Welcome *Welcome `json:"welcome,omitempty"`
}

// Hello introduces an agent.
type Hello struct {
	// Built is the time of the agent's binary.
	Built time.Time `json:"built,omitzero"`
}

// A Reply answers the Call with the same Seq.
type Reply struct {
	Seq   int    `json:"seq"`
	Error *Error `json:"error,omitempty"`
	Run   Run    `json:"run,omitzero"`

	Active Active `json:"active,omitzero"`
	Survey Survey `json:"survey,omitzero"`
	// Audit is the next page of entries, of Total.
	Audit []AuditEntry `json:"audit,omitempty"`
	Total int          `json:"total,omitempty"`
}
