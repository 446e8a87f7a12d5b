package ui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// outcomes says how each is shown, and whether it changed what the target does.
var outcomes = map[wire.Outcome]struct {
	role    themes.Role
	changed bool
}{
	wire.OutcomeRefused:   {themes.Degraded, false},
	wire.OutcomeStarted:   {themes.Muted, false},
	wire.OutcomeApplied:   {themes.Action, true},
	wire.OutcomePartial:   {themes.Degraded, true},
	wire.OutcomeFailed:    {themes.Critical, false},
	wire.OutcomeExtended:  {themes.Action, false},
	wire.OutcomeReapplied: {themes.Action, true},
	wire.OutcomeDisplaced: {themes.Degraded, true},
	wire.OutcomeUndoing:   {themes.Muted, false},
	wire.OutcomeUndone:    {themes.Action, true},
	wire.OutcomeLifting:   {themes.Action, true},
	wire.OutcomeExpired:   {themes.Action, true},
	wire.OutcomePutBack:   {themes.Degraded, true},
	wire.OutcomeSwept:     {themes.Muted, false},
	wire.OutcomeOverdue:   {themes.Degraded, false},

	wire.OutcomeRequested:  {themes.Degraded, false},
	wire.OutcomeApproved:   {themes.Action, false},
	wire.OutcomePaused:     {themes.Degraded, false},
	wire.OutcomeResumed:    {themes.Action, false},
	wire.OutcomeAborted:    {themes.Degraded, false},
	wire.OutcomeStopped:    {themes.Critical, false},
	wire.OutcomeDone:       {themes.OK, false},
	wire.OutcomeRestarting: {themes.Action, true},
	wire.OutcomeStepPassed: {themes.OK, true},
	wire.OutcomeStepFailed: {themes.Critical, true},
}

// changesTarget reports whether a chart marks the entry. A run that stops changes something if it keeps a server out.
func changesTarget(e wire.AuditEntry) bool {
	return outcomes[e.Outcome].changed || e.Run != nil && keptOut(*e.Run) != nil
}

func outcomeWords(e wire.AuditEntry) string {
	switch e.Outcome {
	case wire.OutcomeRequested:
		return "asked for approval"
	case wire.OutcomeStepPassed:
		return words(e.Server, "passed a step")
	case wire.OutcomeStepFailed:
		return words(e.Server, "failed a step")
	}
	return words(strings.ReplaceAll(string(e.Outcome), "_", " "), e.Server)
}

// mostActions bounds the journal's share of the Timeline; `spillway audit` has it all.
const mostActions = 5000

// An event is an action or, if that is nil, a transition.
type event struct {
	at         time.Time
	action     *wire.AuditEntry
	transition *fleet.Transition
}

type eventKey struct {
	at       int64
	row      fleet.Key
	id, what string
}

func (e event) key() eventKey {
	if e.action != nil {
		return eventKey{at: e.at.UnixNano(), id: e.action.ID, what: outcomeWords(*e.action)}
	}
	return eventKey{at: e.at.UnixNano(), row: e.transition.Key, what: e.transition.To}
}

func (e event) env() string {
	if e.action != nil {
		return e.action.Env
	}
	return e.transition.Env
}

func (e event) subject() string {
	if e.action != nil {
		return words(e.action.Runbook, e.action.Target)
	}
	return rowName(e.transition.Key)
}

func (e event) change() widget.Line {
	if e.action != nil {
		return widget.Text(outcomes[e.action.Outcome].role, "▲ "+outcomeWords(*e.action))
	}
	t := e.transition
	return widget.Join(muted(when(t.From != "", t.From+" → ")), widget.Text(healthRoles[t.Health], t.To))
}

func (e event) cause() widget.Line {
	if a := e.action; a != nil {
		if a.Server != "" || a.Run != nil { // the run's reason stands with its start
			return text(a.Detail)
		}
		return dotted(text(a.Owner), text(a.Reason), muted(a.Detail))
	}
	return text(e.transition.Why)
}

func newTimeline(w *world) screen {
	l := &listing[eventKey, event]{
		world: w, rows: w.events, choose: w.chooseEvent, panel: w.eventPanel,
		heading: func() widget.Line { return dotted(title("Actions and changes of state"), muted("newest first")) },
		empty: func() []string {
			return []string{"Nothing has happened yet", "Changes of state since the console opened are listed here, with every action in the journal."}
		},
		warnings: func() []string {
			if w.auditErr == nil {
				return nil
			}
			return []string{"Actions may be missing: " + w.auditErr.Error()}
		},
	}
	l.Key = event.key
	l.Search = func(e event) string { return words(e.subject(), e.change().String(), e.cause().String(), e.env()) }
	l.Columns = []widget.Column[event]{
		{Title: "TIME", Name: true, Cell: func(e event) widget.Line { return muted(w.clock(e.at)) }},
		envOf(w, event.env),
		nameOf("WHAT", event.subject),
		{Title: "CHANGE", Cell: event.change},
		{Title: "WHY", Width: 12, Flex: true, Spare: 1, Cell: event.cause},
	}
	return l
}

func (w *world) events() []event {
	var events []event
	for i := len(w.audit) - 1; i >= max(len(w.audit)-mostActions, 0); i-- {
		events = append(events, event{at: w.audit[i].Time, action: &w.audit[i]})
	}
	for i := range slices.Backward(w.snapshot.Transitions) {
		events = append(events, event{at: w.snapshot.Transitions[i].At, transition: &w.snapshot.Transitions[i]})
	}
	slices.SortStableFunc(events, func(a, b event) int { return b.at.Compare(a.at) })
	return events
}

func (w *world) chooseEvent(e event) selection {
	s := selection{verb: "details", text: func() string { return plainText(w.describeEvent(e, mostShown)) }}
	s.open = func(m *model) tea.Cmd {
		if e.transition != nil {
			return m.showPage(newDetail(w, e.transition.Key))
		}
		if a := e.action; a.Run != nil {
			ended := unlisted(*a.Run)
			ended.Env, ended.Owner, ended.Reason, ended.Services, ended.Agents = a.Env, a.Owner, a.Reason, a.Services, a.Agents
			return m.showRun(ended)
		}
		return m.showPage(&textPage{title: e.subject(), lay: func(width int) []widget.Line {
			return widget.Indent(1, w.describeEvent(e, width-2))
		}})
	}
	if e.transition != nil {
		s.service = &e.transition.ServiceKey
	}
	return s
}

func (w *world) eventPanel(e event, width, height int) []widget.Line {
	return panelOf(title(e.subject()), nil, w.describeEvent(e, width-2), width, height)
}

func (w *world) describeEvent(e event, width int) []widget.Line {
	s := sheet{width: width, margin: 12}
	s.addLine("What", dotted(text(words(e.env(), e.subject())), e.change()))
	s.add("When", themes.Text, e.at.Local().Format("2006-01-02 15:04:05.000 MST"))
	s.add("Why", themes.Text, cmp.Or(e.transition, &fleet.Transition{}).Why)
	if a := e.action; a != nil {
		s.add("Owner", themes.Text, a.Owner)
		s.add("Reason", themes.Text, a.Reason)
		s.add("Detail", themes.Text, a.Detail)
		s.add("Guard", themes.Degraded, string(a.Guard))
		s.add("Overrode", themes.Degraded, strings.Join(a.Passed, ", "))
		s.add("Acts on", themes.Text, strings.Join(a.Services, ", "))
		s.add("ID", themes.Text, a.ID)
		s.add("Agents", themes.Text, strings.Join(agentNames(a.Agents), ", "))
	}
	return s.lines
}
