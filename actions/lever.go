// Package actions plans changes, guards them, journals them, and looks after
// each until it is taken back.
package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spillway-console/spillway/internal/cidr"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

// A Lever reads and sets the controls of one target. It never retries.
type Lever interface {
	Read(ctx context.Context) (State, error)
	// Traffic says who is calling. It may cost the target more than Read does.
	Traffic(ctx context.Context) (Traffic, error)
	// Set replaces from with to, where nil is no hold, and reads the result back.
	// After any error but ErrChanged or a Rejection, the outcome is unknown.
	Set(ctx context.Context, setting Setting, from, to *Hold) error
	// Commands returns what Set would send. It follows a Read that succeeded.
	Commands(setting Setting, from, to *Hold) []string
}

// ErrChanged means that the target did not hold what Set was told it did.
var ErrChanged = errors.New("someone else changed it at the same moment")

// A Rejection is a target's clear no: nothing was changed.
type Rejection struct{ error }

// Rejected marks err as a Rejection.
func Rejected(err error) error { return Rejection{err} }

// A Setting is one place on a lever that can hold an override.
type Setting struct {
	Control runbooks.Control `json:"control"`
	// Service is empty for a control that covers all of a lever's services.
	Service string `json:"service,omitempty"`
	Match   string `json:"match,omitempty"`
}

// Grace is how long after its expiry a target ends an override by itself.
const Grace = 5 * time.Minute

// A Hold is an override as its target stores it, for all to see. Its times are
// whole Unix seconds, so that two holds compare with ==.
type Hold struct {
	ID       string `json:"id,omitempty"`
	Owner    string `json:"owner,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Amount   int    `json:"amount,omitempty"`
	Expires  int64  `json:"expires,omitempty"`
	Deadline int64  `json:"deadline,omitempty"`
	// Raw is the value of an entry that spillway did not write, which has no ID.
	Raw string `json:"raw,omitempty"`
}

// Same reports whether both are no hold, or the same one.
func Same(a, b *Hold) bool { return a == b || a != nil && b != nil && *a == *b }

// State is a lever at one moment.
type State struct {
	// Process changes when the target starts anew, and so forgets its holds.
	Process string
	// Clock is the target's own time, by which it judges deadlines.
	Clock    time.Time
	Services []string
	// Abilities has an entry for each control that this kind of lever knows.
	Abilities map[runbooks.Control]Ability
	Holds     map[Setting]Hold
	// Rates gives each service's requests a second, where known.
	Rates map[string]float64
	// Refusals counts refused requests, under the names that Counter gives.
	Refusals map[string]float64
	// Counter names the count that a setting's refusals go to. Settings may share one.
	Counter        func(Setting) string
	TrustedProxies []cidr.Range
}

// An Ability says how a lever does one control.
type Ability struct {
	// WhyNot is empty if the control works, and otherwise gives the cause and the next step.
	WhyNot string
	// Together is true if it covers all of the lever's services at once.
	Together bool
	// Matches lists what may be matched, if not everything may.
	Matches []string
	// Notes are what to know before using it.
	Notes []string
}

func (s State) hold(setting Setting) *Hold {
	if hold, ok := s.Holds[setting]; ok {
		return &hold
	}
	return nil
}

// live reports whether the target still applies the hold.
func (s State) live(hold *Hold) bool { return hold != nil && hold.Deadline > s.Clock.Unix() }

func (s State) serves(service string) bool { return slices.Contains(s.Services, service) }

// reach returns the services that a setting acts on.
func (s State) reach(setting Setting) []string {
	if setting.Service != "" {
		return []string{setting.Service}
	}
	return s.Services
}

// Traffic is who is calling a lever.
type Traffic struct {
	// Talkers need no Env or Share.
	Talkers   []wire.Talker
	PerSecond float64
	// Clients counts the addresses seen, which may be more than Talkers lists.
	Clients int
}
