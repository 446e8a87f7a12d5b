// Package gate is the lever that keeps overrides in a gate, through its admin handler.
package gate

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/actions/levers/endpoint"
	"github.com/spillway-console/spillway/gate"
	"github.com/spillway-console/spillway/internal/cidr"
	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/invoke"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

const changes = "/v1/overrides"

// The gate names its controls as runbooks do.
var notes = map[runbooks.Control][]string{
	runbooks.BlockIP:        {"behind a balancer, it matches only if the gate trusts that as a proxy"},
	runbooks.BlockUserAgent: {"letter case matters"},
	runbooks.BlockPath:      {"it matches the start of the path: /a also covers /ab"},
	runbooks.Throttle:       nil,
	runbooks.Drop:           {"it drops from every class but health checks, the critical one too"},
	runbooks.StopBatch:      {"batch is the gate's --batch paths, and X-Class: batch from a trusted proxy"},
	runbooks.Degrade:        {"it only sets X-Degraded: 1 on requests, which the service must honour"},
	runbooks.ForceOpen:      nil,
	runbooks.ForceClosed:    nil,
}

// A Lever is one gate.
type Lever struct{ endpoint.Endpoint }

// New returns the lever of a source of the kind config.Gate.
func New(source config.Source) Lever { return Lever{endpoint.New(source)} }

func (l Lever) state(ctx context.Context) (state gate.State, err error) {
	if err = l.Get(ctx, "/v1/state", &state); err == nil && state.Version != gate.APIVersion {
		err = l.Errorf("it is not a gate that this spillway knows; give the address of its --admin port")
	}
	return state, err
}

func counter(setting actions.Setting) string { return string(setting.Control) + " " + setting.Match }

// Read reads the gate's state.
func (l Lever) Read(ctx context.Context) (actions.State, error) {
	s, err := l.state(ctx)
	if err != nil {
		return actions.State{}, err
	}
	state := actions.State{
		Process: s.Process, Clock: time.Now(), Services: []string{s.Service}, Rates: map[string]float64{s.Service: s.RequestsPerSecond}, Counter: counter,
		Abilities: map[runbooks.Control]actions.Ability{}, Holds: map[actions.Setting]actions.Hold{}, Refusals: map[string]float64{},
	}
	for control, notes := range notes {
		ability := actions.Ability{Notes: notes}
		if control == runbooks.ForceOpen || control == runbooks.ForceClosed {
			ability.Matches = append([]string{}, s.Breakers...)
		}
		if !s.LeversEnabled {
			ability.WhyNot = l.Errorf("its levers are off; start it with --token-file").Error()
		} else if s.Authorized == nil || !*s.Authorized {
			ability.WhyNot = l.Errorf("the token is missing or was refused; give the gate's own with --token-file").Error()
		}
		state.Abilities[control] = ability
	}
	for _, o := range s.Overrides {
		setting := actions.Setting{Control: runbooks.Control(o.Control), Service: s.Service, Match: o.Match}
		if _, known := notes[setting.Control]; known && actions.ValidID(o.ID) {
			state.Holds[setting] = actions.Hold{ID: o.ID, Owner: o.Owner, Reason: o.Reason, Amount: int(o.Amount), Expires: o.Expires.Unix(), Deadline: o.Deadline.Unix()}
		}
		state.Refusals[counter(setting)] = float64(o.Hits)
	}
	for _, proxy := range s.TrustedProxies {
		if r, err := cidr.Parse(proxy); err == nil {
			state.TrustedProxies = append(state.TrustedProxies, r)
		}
	}
	return state, nil
}

// Traffic gives the gate's top talkers.
func (l Lever) Traffic(ctx context.Context) (actions.Traffic, error) {
	s, err := l.state(ctx)
	traffic := actions.Traffic{PerSecond: s.RequestsPerSecond}
	listed := 0.0
	for _, t := range s.Talkers {
		if t.By == "ip" {
			traffic.Clients, listed = traffic.Clients+1, listed+t.PerSecond
		}
		traffic.Talkers = append(traffic.Talkers, wire.Talker{By: t.By, Value: t.Value, PerSecond: t.PerSecond})
	}
	if listed < 0.99*s.RequestsPerSecond { // there are more than it lists
		traffic.Clients++
	}
	return traffic, err
}

func change(setting actions.Setting, from, to *actions.Hold) string {
	override := func(h *actions.Hold) *gate.Override {
		if h == nil {
			return nil
		}
		return &gate.Override{
			ID: h.ID, Owner: h.Owner, Reason: h.Reason, Amount: float64(h.Amount),
			Expires: time.Unix(h.Expires, 0).UTC(), Deadline: time.Unix(h.Deadline, 0).UTC(),
		}
	}
	change := gate.Change{Control: gate.Control(setting.Control), Match: setting.Match, From: override(from), To: override(to)}
	body, _ := json.Marshal(change) // it holds nothing that JSON cannot
	return string(body)
}

// Commands returns what Set would send.
func (l Lever) Commands(setting actions.Setting, from, to *actions.Hold) []string {
	return []string{l.Describe(changes, change(setting, from, to))}
}

// Set has the gate compare and swap, and reads the result back.
func (l Lever) Set(ctx context.Context, setting actions.Setting, from, to *actions.Hold) error {
	err := l.Post(ctx, changes, change(setting, from, to))
	if status, ok := errors.AsType[invoke.StatusError](err); ok && status.Code == http.StatusConflict {
		var reply gate.Reply
		if json.Unmarshal([]byte(status.Body), &reply) == nil && reply.Current != nil && reply.Current.Match != setting.Match {
			return actions.Rejected(l.Errorf("override %s holds the same match, spelt %q; extend or undo that", reply.Current.ID, reply.Current.Match))
		}
		return actions.ErrChanged
	} else if err != nil {
		return err
	}
	state, err := l.Read(ctx)
	if hold, held := state.Holds[setting]; err == nil && (to == nil && held && hold == *from || to != nil && hold != *to) {
		return l.Errorf("it does not have the change that it accepted; check its clock, and that the address is one gate's and not a balancer's")
	}
	return err
}
