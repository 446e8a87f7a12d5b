// Package haproxy is the lever that keeps overrides in HAProxy's maps, where
// rules that the user has added to haproxy.cfg act on them.
package haproxy

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/haproxy"
	"github.com/spillway-console/spillway/runbooks"
)

// A Lever is one HAProxy.
type Lever struct {
	socket string
	// files are the map files of the last Read, by base name.
	files atomic.Pointer[map[string][]string]
}

// New returns the lever behind a stats socket.
func New(socket string) *Lever { return &Lever{socket: socket} }

// Read reads everything over one connection, so that it is all of one process.
func (l *Lever) Read(ctx context.Context) (actions.State, error) {
	session, err := haproxy.Open(ctx, l.socket)
	if err != nil {
		return actions.State{}, err
	}
	defer session.Close()
	info, err := session.Info()
	if err != nil {
		return actions.State{}, err
	}
	stats, err := session.Stats()
	if err != nil {
		return actions.State{}, err
	}
	files, err := mapFiles(session)
	if err != nil {
		return actions.State{}, err
	}
	l.files.Store(&files)
	state := actions.State{Process: info.Process(), Clock: clock(info), Counter: counter, Abilities: map[runbooks.Control]actions.Ability{}}
	addStats(&state, stats)
	for control, name := range mapOf {
		state.Abilities[control] = actions.Ability{WhyNot: l.whyNot(name, files), Together: !perBackend(control), Notes: notes[control]}
	}
	level, err := session.Ask("show cli level")
	if err != nil {
		return actions.State{}, err
	}
	l.addServerControls(&state, stats, level)
	state.Holds, err = holds(session, files)
	return state, err
}

// addServerControls adds the controls that need no rules, and so work in TCP mode too.
func (l *Lever) addServerControls(state *actions.State, stats []haproxy.Stat, level string) {
	ability := actions.Ability{Services: []string{}}
	if level != "admin" {
		ability.WhyNot = fmt.Sprintf("haproxy %s may not change servers at `level %s`; give the socket `level admin`", l.socket, level)
	}
	for _, stat := range stats {
		if stat.Text("type") == haproxy.Server {
			ability.Services = append(ability.Services, stat.Text("pxname"))
		}
	}
	ability.Services = slices.Compact(ability.Services)
	for _, control := range []runbooks.Control{runbooks.Restart, runbooks.HoldChecks, runbooks.Divert} {
		ability.Bare, ability.Notes = isBare(control), notes[control]
		state.Abilities[control] = ability
	}
	l.addBare(state)
}

func holds(session *haproxy.Session, files map[string][]string) (map[actions.Setting]actions.Hold, error) {
	holds := map[actions.Setting]actions.Hold{}
	for _, name := range haproxy.Maps {
		if len(files[name]) != 1 {
			continue
		}
		all, err := entries(session, files[name][0])
		if err != nil {
			return nil, err
		}
		for _, e := range slices.Backward(all) {
			if setting, ok := settingOf(name, e.key); ok {
				holds[setting] = e.hold
			}
		}
	}
	return holds, nil
}

func (l *Lever) whyNot(name string, files map[string][]string) string {
	switch len(files[name]) {
	case 0:
		return fmt.Sprintf("haproxy %s has no rule that uses %s; spillway doctor prints the lines to add", l.socket, name)
	case 1:
		return ""
	}
	return fmt.Sprintf("haproxy %s has several files named %s (%s); make its rules use one", l.socket, name, strings.Join(files[name], ", "))
}

func clock(info haproxy.Info) time.Time {
	started, startErr := strconv.ParseInt(info["Start_time_sec"], 10, 64)
	up, upErr := strconv.ParseInt(info["Uptime_sec"], 10, 64)
	if startErr != nil || upErr != nil {
		return time.Now()
	}
	return time.Unix(started+up, 0)
}

// frontends is the counter of refusals made before a backend was chosen. No backend can have this name.
const frontends = "/frontends"

func counter(setting actions.Setting) string {
	switch {
	case setting.Control == runbooks.Degrade, setting.Control == runbooks.Restart, isBare(setting.Control):
		return ""
	case perBackend(setting.Control):
		return setting.Service
	}
	return frontends
}

func addStats(state *actions.State, stats []haproxy.Stat) {
	state.Rates, state.Refusals = map[string]float64{}, map[string]float64{}
	hasServers := map[string]bool{}
	for _, stat := range stats {
		name := stat.Text("pxname")
		denied, _ := stat.Number("dreq")
		switch stat.Text("type") {
		case haproxy.Server:
			hasServers[name] = true
		case haproxy.Frontend:
			state.Refusals[frontends] += denied
		case haproxy.Backend: // after its servers
			state.Refusals[frontends] -= denied // its frontend counted them too
			state.Rates[name], _ = stat.Number("rate")
			if hasServers[name] && stat.Text("mode") == "http" {
				state.Services = append(state.Services, name)
				state.Refusals[name] = denied
			}
		}
	}
	slices.Sort(state.Services)
}

// HAProxy cannot be asked where its rules are.
const (
	frontendRules = "it acts only in the frontends that have the rules"
	backendRules  = "it acts only if that backend, and the frontends before it, have the rules"
)

var notes = map[runbooks.Control][]string{
	runbooks.BlockIP:        {"behind a CDN or proxy, it matches only if the frontend takes the client's address with set-src", frontendRules},
	runbooks.BlockUserAgent: {"letter case matters", frontendRules},
	runbooks.BlockPath:      {"it matches the start of the path as sent: /a also covers /ab, but not /A or /%61", frontendRules},
	runbooks.Throttle:       {"it matches the start of the path as sent; where throttles overlap, only one applies", frontendRules},
	runbooks.Drop:           {"health checks are spared only on the paths in `acl exempt`; without that, an outer balancer may eject this node", backendRules},
	runbooks.StopBatch:      {"only a request with the header X-Class: batch counts as batch", backendRules},
	runbooks.HoldChecks:     {"a server that dies keeps its traffic; one that is down now is held once its checks have brought it back"},
	runbooks.Divert:         {"sticky sessions stay where they are"},
	runbooks.Degrade:        {"it only sets X-Degraded: 1 on requests, which the service must honour", backendRules},
}
