// Package envoy is the lever that sets runtime keys through one Envoy's admin port.
package envoy

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/actions/levers/endpoint"
	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/invoke"
	"github.com/spillway-console/spillway/runbooks"
)

const (
	abortPercent = "fault.http.abort.abort_percent"
	abortStatus  = "fault.http.abort.http_status"
	ejection     = "outlier_detection.max_ejection_percent"
	panicLevel   = "upstream.healthy_panic_threshold"
)

// keys gives each control's runtime keys. Its value is those keys as a query
// string, with what the admin layer holds for them; empty unsets one.
var keys = map[runbooks.Control][]string{
	runbooks.Drop:       {abortPercent, abortStatus},
	runbooks.HoldChecks: {ejection, panicLevel},
}

// A Lever is one Envoy.
type Lever struct {
	endpoint.Endpoint
	service string
	started atomic.Pointer[time.Time]
}

// New returns the lever of a source of the kind config.Envoy.
func New(source config.Source) *Lever {
	return &Lever{Endpoint: endpoint.New(source), service: source.Service}
}

type runtime struct {
	Entries map[string]struct {
		LayerValues []string `json:"layer_values"`
	}
}

// value reads the last layer, which the admin layer must be for its keys to count.
func (r runtime) value(control runbooks.Control) string {
	values := url.Values{}
	for _, key := range keys[control] {
		values.Set(key, "")
		if layers := r.Entries[key].LayerValues; len(layers) > 0 {
			values.Set(key, layers[len(layers)-1])
		}
	}
	return values.Encode()
}

func (l *Lever) runtime(ctx context.Context) (r runtime, err error) {
	err = l.Get(ctx, "/runtime", &r)
	return r, err
}

// Read reads the runtime.
func (l *Lever) Read(ctx context.Context) (actions.State, error) {
	r, err := l.runtime(ctx)
	if err != nil {
		return actions.State{}, err
	}
	process, err := l.process(ctx)
	drop := actions.Ability{Bare: true, Notes: []string{"it acts only where the fault filter is in the chain, and does not spare health checks that pass through that"}}
	hold := actions.Ability{Bare: true, Notes: []string{"it covers every cluster of this Envoy: none ejects a host, and each sends to all of its hosts once any is unhealthy"}}
	return actions.State{
		Process: process, Clock: time.Now(), Services: []string{l.service},
		Abilities: map[runbooks.Control]actions.Ability{runbooks.Drop: drop, runbooks.HoldChecks: hold},
		Value: func(_ context.Context, setting actions.Setting) (string, bool, error) {
			return r.value(setting.Control), true, nil
		},
		Goal: goal,
	}, err
}

// process names the process by when it started. Envoy gives only its uptime, in
// whole seconds, so a start that is close to the last one seen is the same.
func (l *Lever) process(ctx context.Context) (string, error) {
	var info struct {
		Uptime string `json:"uptime_current_epoch"`
	}
	if err := l.Get(ctx, "/server_info", &info); err != nil {
		return "", err
	}
	uptime, _ := time.ParseDuration(info.Uptime)
	started := time.Now().Add(-uptime)
	if last := l.started.Load(); last == nil || started.Sub(*last).Abs() > 3*time.Second {
		l.started.Store(&started)
	}
	return l.started.Load().Round(5 * time.Second).UTC().Format(time.RFC3339), nil
}

func goal(setting actions.Setting, amount int, _, _ string) (string, error) {
	if setting.Control == runbooks.Drop { // without a status Envoy would abort with 0
		return url.Values{abortPercent: {strconv.Itoa(amount)}, abortStatus: {"503"}}.Encode(), nil
	}
	return url.Values{ejection: {"0"}, panicLevel: {"100"}}.Encode(), nil
}

// Traffic fails: the lever sees none.
func (*Lever) Traffic(context.Context) (actions.Traffic, error) {
	return actions.Traffic{}, errors.ErrUnsupported
}

// Commands returns what Set would send.
func (l *Lever) Commands(_ actions.Setting, _, to *actions.Hold) []string {
	return []string{l.Describe("/runtime_modify?"+to.Value(), "")}
}

// Set changes the control's keys together.
func (l *Lever) Set(ctx context.Context, setting actions.Setting, from, to *actions.Hold) error {
	return l.Swap(from, to, func() (string, error) {
		r, err := l.runtime(ctx)
		return r.value(setting.Control), err
	}, func() error {
		err := l.Post(ctx, "/runtime_modify?"+to.Value(), "")
		if status, ok := errors.AsType[invoke.StatusError](err); ok && strings.Contains(status.Body, "No admin layer") {
			return actions.Rejected(l.Errorf("it has no admin layer; add one, last, to layered_runtime in its bootstrap"))
		}
		return err
	})
}
