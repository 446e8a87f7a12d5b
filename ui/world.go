package ui

import (
	"slices"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
	"github.com/spillway-console/spillway/ui/widget"
)

// The world is all that the console has been told. The model writes it and screens read it.
type world struct {
	now, opened time.Time
	envs        []config.Environment
	runbooks    []runbooks.Runbook
	// logs names where transactions are looked for.
	logs []string

	// snapshot stands still during a pause; sources never do.
	snapshot *fleet.Snapshot
	sources  []fleet.Source
	pausedAt time.Time
	history  func(fleet.Key, fleet.Field) []fleet.Point
	// tallies counts each kind's rows by health; services are under no kind.
	tallies map[fleet.Kind]tally

	active   wire.Active
	audit    []wire.AuditEntry
	auditErr error
	survey   wire.Survey
	// patient is the service that the Runbooks tab is for.
	patient fleet.ServiceKey
}

type tally [fleet.Critical + 1]int

func (w *world) take(snapshot *fleet.Snapshot) {
	w.sources = snapshot.Sources
	if w.paused() {
		return
	}
	w.snapshot = snapshot
	var services tally
	for i := range snapshot.Services {
		services[snapshot.Services[i].Health]++
	}
	w.tallies = map[fleet.Kind]tally{"": services}
	for kind, rows := range snapshot.Rows {
		var t tally
		for _, row := range rows {
			t[row.Health]++
		}
		w.tallies[kind] = t
	}
}

func (w *world) paused() bool { return !w.pausedAt.IsZero() }

func (w *world) service(key fleet.ServiceKey) *fleet.Service {
	for i := range w.snapshot.Services {
		if service := &w.snapshot.Services[i]; service.ServiceKey == key {
			return service
		}
	}
	return nil
}

// row returns a row, or a service as a row, or nil if it is no longer listed.
func (w *world) row(key fleet.Key) *fleet.Row {
	rows := w.snapshot.Rows[key.Kind] // a balancer's own rows belong to no service
	if service := w.service(key.ServiceKey); service != nil && key.Kind == "" {
		return asRow(service)
	} else if service != nil {
		rows = service.Rows
	}
	if at := slices.IndexFunc(rows, func(row *fleet.Row) bool { return row.Key == key }); at >= 0 {
		return rows[at]
	}
	return nil
}

func asRow(s *fleet.Service) *fleet.Row {
	return &fleet.Row{Key: fleet.Key{ServiceKey: s.ServiceKey}, Health: s.Health, Why: s.Why, Figures: s.Figures, SeenAt: s.SeenAt, Since: s.Since}
}

// window picks the shortest of a few spans that holds the points, up to
// longest, so that a young history is not squeezed into one cell.
func (w *world) window(points []fleet.Point, longest time.Duration) widget.Window {
	end, span := w.snapshot.At, longest
	for _, shorter := range []time.Duration{10 * time.Minute, 5 * time.Minute, 2 * time.Minute, time.Minute} {
		if len(points) > 0 && end.Sub(points[0].At) <= shorter {
			span = min(span, shorter)
		}
	}
	return widget.Window{From: end.Add(-span), To: end}
}

// actionsOn returns the changes that were made to a service, oldest first.
func (w *world) actionsOn(service fleet.ServiceKey, since time.Time) []wire.AuditEntry {
	var actions []wire.AuditEntry
	for _, entry := range slices.Backward(w.audit) {
		if entry.Time.Before(since) {
			break
		}
		if changesTarget(entry) && entry.Env == service.Env && slices.Contains(entry.Services, service.Service) {
			actions = append(actions, entry)
		}
	}
	slices.Reverse(actions)
	return actions
}

func (w *world) noLogs() bool { return len(w.logs) == 0 }

func (w *world) severalEnvs() bool { return len(w.envs) > 1 }

func (w *world) env(name string) config.Environment {
	env, _ := config.Find(w.envs, name) // a colleague's override may name one that is not ours
	return env
}

// clock writes a time of today without its date.
func (w *world) clock(at time.Time) string {
	if at = at.Local(); at.Format(time.DateOnly) != w.now.Format(time.DateOnly) {
		return at.Format("Jan 2 15:04:05")
	}
	return at.Format(time.TimeOnly)
}

// moment writes a time to come: "at 14:33:27, in 30m".
func (w *world) moment(at time.Time) string {
	return "at " + w.clock(at) + ", in " + plain.Duration(max(at.Sub(w.now), 0))
}
