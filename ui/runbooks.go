package ui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// A remedy is a runbook in one environment.
type remedy struct {
	env     string
	runbook runbooks.Runbook
}

func (w *world) remedies() []remedy {
	var all []remedy
	for _, env := range w.envs {
		for _, runbook := range w.runbooks {
			all = append(all, remedy{env.Name, runbook})
		}
	}
	return all
}

// offer says what the levers make of a remedy. ok is false until they have answered.
func (w *world) offer(r remedy) (offer wire.Offer, ok bool) {
	at := slices.IndexFunc(w.survey.Offers, func(o wire.Offer) bool { return o.Env == r.env && o.Runbook == r.runbook.Name })
	if at < 0 {
		return offer, false
	}
	return w.survey.Offers[at], true
}

func (w *world) readiness(r remedy) widget.Line {
	switch offer, ok := w.offer(r); {
	case !ok:
		return muted("checking…")
	case offer.WhyNot != "":
		return muted("unavailable")
	case w.env(r.env).ReadOnly:
		return muted("read-only")
	}
	return widget.Text(themes.OK, "ready")
}

func actsOn(offer wire.Offer) string {
	return strings.Join(offer.Services, ", ") + when(offer.Together && len(offer.Services) > 1, " together")
}

// An entry of the Runbooks tab is an override or, if that is nil, a remedy.
type entry struct {
	remedy
	override *wire.Override
}

type entryKey struct{ env, runbook, id string }

func newRunbooks(w *world) screen {
	l := &listing[entryKey, entry]{
		world: w, rows: w.entries, choose: w.chooseEntry, panel: w.entryPanel, reserved: 9,
		heading: func() widget.Line {
			n := len(w.active.Overrides)
			return dotted(title(plural(len(w.runbooks), "runbook")), widget.Text(themes.Action, when(n > 0, plural(n, "override"))))
		},
		warnings: func() []string { return w.active.Silent },
		empty:    func() []string { return []string{"No runbooks"} },
	}
	l.Key = func(e entry) entryKey {
		return entryKey{e.env, e.runbook.Name, cmp.Or(e.override, &wire.Override{}).ID}
	}
	l.Columns = []widget.Column[entry]{
		envOf(w, func(e entry) string { return e.env }),
		nameOf("RUNBOOK", func(e entry) string { return e.runbook.Name }),
		{Title: "STATE", Width: 8, Cell: w.entryState},
		{Title: "HERE", Width: 30, Flex: true, Cell: w.entryEffect},
	}
	l.Search = func(e entry) string {
		return words(e.runbook.Name, w.entryState(e).String(), w.entryEffect(e).String(), e.env)
	}
	return l
}

func (w *world) entries() []entry {
	var entries []entry
	for i, o := range w.active.Overrides {
		entries = append(entries, entry{remedy{o.Env, runbooks.Runbook{Name: o.Runbook}}, &w.active.Overrides[i]})
	}
	for _, r := range w.remedies() {
		entries = append(entries, entry{remedy: r})
	}
	return entries
}

func (w *world) entryState(e entry) widget.Line {
	if e.override != nil {
		return widget.Text(overrideRole(*e.override), overrideWord(*e.override))
	}
	return w.readiness(e.remedy)
}

func (w *world) entryEffect(e entry) widget.Line {
	if o := e.override; o != nil {
		return dotted(title(o.Target), w.standing(*o), muted(o.Reason))
	}
	offer, _ := w.offer(e.remedy)
	if offer.WhyNot != "" {
		return muted(offer.WhyNot)
	}
	return dotted(text(e.runbook.Summary), muted(when(len(offer.Services) > 0, "on "+actsOn(offer))))
}

func (w *world) chooseEntry(e entry) selection {
	s := selection{override: e.override, verb: "run", text: func() string { return plainText(w.describeEntry(e, mostShown)) }}
	s.open = func(m *model) tea.Cmd { return tea.Batch(m.freshSurvey(), m.fillIn(e.remedy, "", nil)) }
	if e.override != nil {
		s.verb, s.open = "", nil
	}
	return s
}

func (w *world) entryPanel(e entry, width, height int) []widget.Line {
	lines := widget.Indent(1, w.describeEntry(e, min(width-2, 120)))
	return append([]widget.Line{widget.Rule(title(e.runbook.Name), nil, width)}, atMost(height-1, lines)...)
}

func (w *world) describeEntry(e entry, width int) []widget.Line {
	s := sheet{width: width, margin: 12}
	if e.override != nil {
		w.describeOverride(&s, *e.override)
		return s.lines
	}
	offer, _ := w.offer(e.remedy)
	s.add("Why not", themes.Degraded, offer.WhyNot)
	s.add("Does", themes.Text, e.runbook.Summary)
	s.add("Acts on", themes.Text, actsOn(offer))
	s.add("When", themes.Text, strings.TrimSpace(e.runbook.Description))
	s.gap()
	for _, argument := range e.runbook.Arguments {
		s.add(argument.Name+"=", themes.Text, argument.Help)
	}
	return s.lines
}
