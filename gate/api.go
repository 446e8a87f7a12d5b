package gate

import "time"

// APIVersion is the version in [State].
const APIVersion = 1

// State is the reply to GET /v1/state.
type State struct {
	Version int    `json:"version"`
	Service string `json:"service"`
	// Process changes when the gate restarts, which loses its overrides.
	Process       string `json:"process"`
	LeversEnabled bool   `json:"levers_enabled"`
	// Authorized says whether the token that was sent is accepted. It is nil if none was sent.
	Authorized        *bool      `json:"authorized"`
	TrustedProxies    []string   `json:"trusted_proxies"`
	Breakers          []string   `json:"breakers"`
	RequestsPerSecond float64    `json:"requests_per_second"`
	Talkers           []Talker   `json:"talkers"`
	Overrides         []Override `json:"overrides"`
}

// A Talker is one of the ten busiest values of a dimension over the last 5 to 10 s.
type Talker struct {
	By        string  `json:"by"` // "ip", "user-agent" or "path"
	Value     string  `json:"value"`
	PerSecond float64 `json:"per_second"`
}

// A Control is something that an operator can do to a gate.
type Control string

const (
	BlockIP            Control = "block-ip"             // match: an address or a CIDR range
	BlockUserAgent     Control = "block-user-agent"     // match: a substring, in its exact case
	BlockPath          Control = "block-path"           // match: a path prefix
	Throttle           Control = "throttle"             // match: a path prefix; amount: requests a second
	Drop               Control = "drop"                 // amount: percent
	StopBatch          Control = "stop-batch"           // refuses the class Batch
	Degrade            Control = "degrade"              // see [Degraded]
	ForceBreakerOpen   Control = "force-breaker-open"   // match: a breaker's name
	ForceBreakerClosed Control = "force-breaker-closed" // match: a breaker's name
)

// An Override is a control in force. There is at most one for each control and
// match; two spellings of one range or path are the same match.
type Override struct {
	Control Control `json:"control,omitempty"`
	Match   string  `json:"match"`
	Amount  float64 `json:"amount"`
	ID      string  `json:"id"`
	Owner   string  `json:"owner"`
	Reason  string  `json:"reason"`
	// Expires is when its owner means to lift it. The gate only keeps this.
	Expires time.Time `json:"expires"`
	// Deadline is when the gate lifts it by itself.
	Deadline time.Time `json:"deadline"`
	// Hits counts the requests that it has changed.
	Hits uint64 `json:"hits"`
}

// A Change is the body of POST /v1/overrides. It takes effect only if From has
// the ID, Amount and Expires of the override in force, or both are absent. A nil
// To lifts the override. Control, Match and Hits within From and To are ignored.
type Change struct {
	Control Control   `json:"control"`
	Match   string    `json:"match"`
	From    *Override `json:"from"`
	To      *Override `json:"to"`
}

// A Reply answers a [Change].
type Reply struct {
	// Current is the override now in force, with status 200 or 409.
	Current *Override `json:"current"`
	// Error is set with every status but 200.
	Error string `json:"error,omitempty"`
}
