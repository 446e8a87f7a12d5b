// Package resilience4j is the lever that forces breakers through one JVM's Spring Boot actuator.
package resilience4j

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/actions/levers/endpoint"
	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/runbooks"
)

// A breaker's value is one of these, each also the word that sets it. One that
// works by itself counts as closed whatever its state, since the actuator can
// put back no other.
const (
	automatic    = "CLOSE"
	forcedOpen   = "FORCE_OPEN"
	forcedClosed = "DISABLE"
)

// A Lever is one actuator.
type Lever struct {
	endpoint.Endpoint
	service string
}

// New returns the lever of a source of the kind config.Resilience4j.
func New(source config.Source) *Lever { return &Lever{endpoint.New(source), source.Service} }

func (l *Lever) breakers(ctx context.Context) (map[string]string, error) {
	var reply struct {
		CircuitBreakers json.RawMessage
	}
	if err := l.Get(ctx, "/circuitbreakers", &reply); err != nil {
		return nil, err
	}
	var states map[string]struct{ State string }
	if json.Unmarshal(reply.CircuitBreakers, &states) != nil {
		return nil, l.Errorf("it does not list its breakers' states; give the actuator's base URL, of Resilience4j 2 or later")
	}
	values := map[string]string{}
	for name, breaker := range states {
		values[name] = cmp.Or(map[string]string{"FORCED_OPEN": forcedOpen, "DISABLED": forcedClosed, "METRICS_ONLY": breaker.State}[breaker.State], automatic)
	}
	return values, nil
}

// process is when the JVM started, if the actuator says.
func (l *Lever) process(ctx context.Context) string {
	var metric struct{ Measurements []struct{ Value json.Number } }
	if l.Get(ctx, "/metrics/process.start.time", &metric) != nil || len(metric.Measurements) == 0 {
		return ""
	}
	return metric.Measurements[0].Value.String()
}

// Read lists the breakers.
func (l *Lever) Read(ctx context.Context) (actions.State, error) {
	process := l.process(ctx)
	values, err := l.breakers(ctx)
	ability := actions.Ability{
		Bare: true, Matches: append([]string{}, slices.Sorted(maps.Keys(values))...),
		Notes: []string{"undo leaves the breaker closed, to trip again by itself"},
	}
	if process == "" {
		ability.Notes = append(ability.Notes, "the actuator does not expose `metrics`, so a restart of the JVM will look like someone's undo")
	}
	return actions.State{
		Process: process, Clock: time.Now(), Services: []string{l.service},
		Abilities: map[runbooks.Control]actions.Ability{runbooks.ForceOpen: ability, runbooks.ForceClosed: ability},
		Value: func(_ context.Context, setting actions.Setting) (string, bool, error) {
			return values[setting.Match], true, nil
		},
		Goal: func(setting actions.Setting, _ int, before, _ string) (string, error) {
			if before == "METRICS_ONLY" {
				return "", l.Errorf("breaker %s only counts, and the actuator could not put that back; change it in the service's config", setting.Match)
			}
			return map[runbooks.Control]string{runbooks.ForceOpen: forcedOpen, runbooks.ForceClosed: forcedClosed}[setting.Control], nil
		},
	}, err
}

// Traffic fails: the lever sees none.
func (*Lever) Traffic(context.Context) (actions.Traffic, error) {
	return actions.Traffic{}, errors.ErrUnsupported
}

func update(setting actions.Setting, to *actions.Hold) (path, body string) {
	return "/circuitbreakers/" + url.PathEscape(setting.Match), fmt.Sprintf(`{"updateState":%q}`, to.Value())
}

// Commands returns what Set would send.
func (l *Lever) Commands(setting actions.Setting, _, to *actions.Hold) []string {
	return []string{l.Describe(update(setting, to))}
}

// Set looks the breaker up first, since the actuator would make one of any name and report success.
func (l *Lever) Set(ctx context.Context, setting actions.Setting, from, to *actions.Hold) error {
	return l.Swap(from, to, func() (string, error) {
		values, err := l.breakers(ctx)
		return values[setting.Match], err
	}, func() error {
		path, body := update(setting, to)
		return l.Post(ctx, path, body)
	})
}
