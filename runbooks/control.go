package runbooks

// A Control is one thing that a lever can set. Guards judge controls, not
// runbooks, so a user's runbook is guarded like a built-in one.
type Control string

// The controls.
const (
	BlockIP        Control = "block-ip"
	BlockUserAgent Control = "block-user-agent"
	BlockPath      Control = "block-path"
	Throttle       Control = "throttle"
	Drop           Control = "drop"
	StopBatch      Control = "stop-batch"
	Degrade        Control = "degrade"
)

// A Shape gives the types of a control's match and amount; empty for one that it lacks.
type Shape struct{ Match, Amount Type }

var shapes = map[Control]Shape{
	BlockIP:        {Match: Address},
	BlockUserAgent: {Match: Text},
	BlockPath:      {Match: Path},
	Throttle:       {Match: Path, Amount: Count},
	Drop:           {Amount: Percent},
	StopBatch:      {},
	Degrade:        {},
}

// Shape says what the control takes.
func (c Control) Shape() Shape { return shapes[c] }
