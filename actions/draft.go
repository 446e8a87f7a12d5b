package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/parallel"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

// MaxReason is the longest reason, in bytes.
const MaxReason = 1000

// A Caller is who asks, with the environments that they may act in.
type Caller struct {
	Name         string
	Viewer       bool
	Environments []config.Environment
	// Astray is a refusal by the targets guard that the caller has already found.
	Astray string
}

// A draft is a plan in the making: what guards judge and previews show.
type draft struct {
	id       string
	caller   Caller
	env      config.Environment
	runbook  string
	request  wire.Request
	lifetime time.Duration
	moves    []move
	// adjusts is true if id is an override of the caller's, to be changed in place.
	adjusts bool
	// astray is what the targets guard will say of the selection.
	astray *refusal
}

// A move is one change, with the reading that it was planned from. Where the
// lever did not answer, it is planned as on the levers that did.
type move struct {
	reading
	Setting
	amount int
	lift   []float64

	traffic    Traffic
	trafficErr error
}

func (m move) found() *Hold { return m.state.hold(m.Setting) }

func checkReason(reason string) error {
	if len(reason) > MaxReason {
		return wire.Usagef("the reason is over %d bytes; give a shorter one", MaxReason)
	}
	return nil
}

func checkLifetime(lifetime time.Duration) error {
	if lifetime < config.MinLifetime || lifetime > config.MaxLifetime {
		return wire.Usagef("an override cannot last %s; give it 1s to 168h", lifetime)
	}
	return nil
}

// draft reads the levers and works out the moves. It changes nothing.
func (r *Runner) draft(ctx context.Context, caller Caller, book runbooks.Runbook, request wire.Request, id string) (*draft, error) {
	changes, err := book.Bind(request.Arguments)
	if err != nil {
		return nil, wire.Usagef("%w", err)
	}
	if !ValidID(id) {
		return nil, wire.Usagef("%q cannot be a run's ID; use letters and digits", id)
	}
	d := &draft{id: id, caller: caller, runbook: book.Name, request: request}
	if err := d.chooseEnvironment(); err != nil {
		return nil, err
	}
	d.lifetime = cmp.Or(request.For, d.env.Overrides.Lifetime())
	if err := cmp.Or(checkLifetime(d.lifetime), checkReason(request.Reason), checkPass(request.Pass)); err != nil {
		return nil, err
	}
	if caller.Astray != "" {
		d.stray(refuse("%s", caller.Astray))
	}
	if d.astray != nil && !d.astray.passable {
		return d, nil
	}
	readings := readAll(ctx, r.levers.in(d.env))
	if len(readings) > 0 && !slices.ContainsFunc(readings, func(r reading) bool { return r.err == nil }) && d.mayAct() {
		return nil, readings[0].err
	}
	for _, change := range changes {
		d.aim(change, readings)
	}
	d.moves = parallel.Each(d.moves, func(m move) move { return m.withTraffic(ctx) })
	if own := r.adjustable(d); own != "" {
		d.id, d.adjusts = own, true
	}
	return d, nil
}

func (d *draft) mayAct() bool { return permission(d) == nil && readOnly(d) == nil }

func (d *draft) chooseEnvironment() (err error) {
	environments := d.caller.Environments
	if d.request.Env != "" {
		if d.env, err = config.Find(environments, d.request.Env); err != nil {
			return wire.Usagef("%w", err)
		}
		return nil
	}
	const several = "the config has several environments (%s) and none is named; add --env NAME"
	if len(environments) > 1 {
		d.env.ReadOnly = AllReadOnly(environments)
		d.stray(refuse(several, strings.Join(config.Names(environments), ", ")))
		return nil
	}
	if d.env = environments[0]; len(d.env.Among) > 0 {
		d.stray(object(several, strings.Join(d.env.Among, ", ")))
	}
	return nil
}

// AllReadOnly reports whether nothing may be changed in any of the environments.
func AllReadOnly(environments []config.Environment) bool {
	return !slices.ContainsFunc(environments, func(env config.Environment) bool { return !env.ReadOnly })
}

// stray keeps the refusal that is hardest to pass.
func (d *draft) stray(r *refusal) {
	if d.astray == nil || d.astray.passable && !r.passable {
		d.astray = r
	}
}

// aim adds a move for each lever that the change goes to.
func (d *draft) aim(change runbooks.Change, readings []reading) {
	able, whyNot := ableTo(change.Control, readings)
	if len(able) == 0 {
		d.stray(refuse("%s", whyNot))
		return
	}
	service, err := ChooseService(change.Service, servicesOf(able), together(change.Control, able))
	if err != nil {
		d.stray(refuse("%v", err))
		return
	}
	first := len(d.moves)
	for _, r := range able {
		if service == "" || r.state.serves(service) {
			d.add(r, change, service, r.state.Abilities[change.Control])
		}
	}
	// The rest of the tier gets the change too, as soon as it can take it.
	planned := slices.Clone(d.moves[first:])
	for _, r := range readings {
		i := slices.IndexFunc(planned, func(m move) bool { return m.source.Kind() == r.source.Kind() })
		if i < 0 {
			continue
		}
		lacks := r.state.Abilities[change.Control].WhyNot
		if r.err != nil || lacks != "" && slices.ContainsFunc(planned[i].state.reach(planned[i].Setting), r.state.serves) {
			r.err = cmp.Or(r.err, errors.New(lacks))
			d.moves = append(d.moves, move{reading: r, Setting: planned[i].Setting, amount: change.Amount, lift: change.Lift})
		}
	}
}

// ChooseService returns the service to act on: the one named, else the only
// one. It is empty where none is named and the levers cover all of them together.
func ChooseService(named string, services []string, together bool) (string, error) {
	switch {
	case named != "" && !slices.Contains(services, named):
		return "", fmt.Errorf("no lever can do that to service %q; %s", named, plain.Suggest(named, services))
	case named != "" || together:
		return named, nil
	case len(services) == 1:
		return services[0], nil
	}
	return "", fmt.Errorf("service= is missing, and there are %d to choose from; %s", len(services), plain.Suggest("", services))
}

func (d *draft) add(r reading, change runbooks.Change, service string, ability Ability) {
	setting := Setting{Control: change.Control, Service: service, Match: change.Match}
	if ability.Together {
		setting.Service = ""
		if service != "" && len(r.state.Services) > 1 {
			d.stray(object("%s cannot %s for %s alone, only for all of %s; leave service= out", r.name, change.Control, service, plain.List(r.state.Services)))
		}
	}
	if ability.Matches != nil && !slices.Contains(ability.Matches, change.Match) {
		d.stray(refuse("%s has no %q; %s", r.name, change.Match, plain.Suggest(change.Match, ability.Matches)))
	}
	if slices.ContainsFunc(d.moves, func(m move) bool { return m.lever == r.lever && m.Setting == setting }) {
		d.stray(refuse("%s sets %s twice; remove one of the steps", d.runbook, setting.describe(change.Amount)))
	}
	d.moves = append(d.moves, move{reading: r, Setting: setting, amount: change.Amount, lift: change.Lift})
}

// ableTo returns the levers on which a control works or, if there are none, why.
func ableTo(control runbooks.Control, readings []reading) (able []reading, whyNot string) {
	for _, r := range readings {
		switch ability, known := r.state.Abilities[control]; {
		case r.err != nil:
			whyNot = cmp.Or(whyNot, r.err.Error())
		case known && ability.WhyNot == "":
			able = append(able, r)
		case known:
			whyNot = cmp.Or(whyNot, ability.WhyNot)
		}
	}
	if len(able) > 0 {
		return able, ""
	}
	return nil, cmp.Or(whyNot, fmt.Sprintf("no source here is a lever for %s; add --haproxy SOCKET, --gate URL or --agent URL", control))
}

func together(control runbooks.Control, able []reading) bool {
	return !slices.ContainsFunc(able, func(r reading) bool { return !r.state.Abilities[control].Together })
}

func servicesOf(readings []reading) []string {
	services := []string{}
	for _, r := range readings {
		services = append(services, r.state.Services...)
	}
	slices.Sort(services)
	return slices.Compact(services)
}

func (m move) withTraffic(ctx context.Context) move {
	if m.err == nil && m.talkersBy() != "" {
		m.traffic, m.trafficErr = m.lever.traffic(ctx)
	}
	return m
}
