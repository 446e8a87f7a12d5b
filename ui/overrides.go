package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

func overrideWord(o wire.Override) string {
	return strings.ToUpper(strings.ReplaceAll(string(o.State), "_", " "))
}

func overrideRole(o wire.Override) themes.Role {
	switch o.State {
	case wire.InForce, wire.Lifting:
		return themes.Action
	case wire.Unverified:
		return themes.Unknown
	}
	return themes.Degraded
}

func (w *world) overrideName(o wire.Override) string {
	return words(when(w.severalEnvs(), o.Env), o.Runbook, o.Target)
}

func (w *world) timeLeft(o wire.Override) widget.Line {
	switch left := o.Expires.Sub(w.now); {
	case o.Expires.IsZero():
		return muted("no expiry")
	case left <= 0:
		return widget.Text(themes.Degraded, o.TimeLeft(w.now))
	case left <= wire.ExpiryWarning:
		return widget.Text(themes.Alarm, " EXPIRES in "+plain.Duration(left)+" ")
	default:
		return text(o.TimeLeft(w.now))
	}
}

// hits says so when an override has refused nothing, since it may not be working.
func hits(o wire.Override) widget.Line {
	switch n, counted := o.Hits.Get(); {
	case !counted:
		return nil
	case n == 0:
		return widget.Text(themes.Degraded, "no hits")
	case n == 1:
		return text("1 hit")
	default:
		return text(amount(n) + " hits")
	}
}

func (w *world) standing(o wire.Override) widget.Line {
	return dotted(text(o.Owner).Cut(20), w.timeLeft(o), hits(o))
}

// strip shows what is in force, on every screen, in about height lines.
func (w *world) strip(width, height int) []widget.Line {
	var lines []widget.Line
	overrides := w.active.Overrides
	for i, o := range overrides[:min(len(overrides), max(height, 1))] {
		badge := widget.Text(themes.InForce, " IN FORCE ")
		if o.State != wire.InForce {
			badge = widget.Text(themes.Alarm, " "+overrideWord(o)+" ")
		}
		standing := w.standing(o)
		if more := len(overrides) - i - 1; more > 0 && i == max(height, 1)-1 {
			standing = dotted(standing, widget.Text(themes.Action, fmt.Sprintf("+%d more", more)))
		}
		name := title(w.overrideName(o)).Cut(width - badge.Width() - standing.Width() - 5)
		lines = append(lines, widget.Join(badge, widget.Space(1), dotted(name, standing, muted(when(width >= 120, o.Note)))))
	}
	if silent := w.active.Silent; len(silent) > 0 {
		lines = append(lines, widget.Text(themes.Unknown, " IN FORCE? ").Add(themes.Muted, "more may be: "+silent[0]))
	}
	return lines
}

func (w *world) describeOverride(s *sheet, o wire.Override) {
	s.add("Override", themes.Title, w.overrideName(o))
	s.addLine("State", dotted(widget.Text(overrideRole(o), overrideWord(o)), w.timeLeft(o), hits(o)))
	s.add("", themes.Degraded, o.Note)
	s.add("Owner", themes.Text, o.Owner+when(!o.Mine, " (not made from here)"))
	s.add("Reason", themes.Text, o.Reason)
	s.add("Acts on", themes.Text, strings.Join(o.Services, ", "))
	s.add("ID", themes.Text, o.ID)
}

func (m *model) undo() tea.Cmd   { return m.withOverride("Undo", (*model).askUndo) }
func (m *model) extend() tea.Cmd { return m.withOverride("Extend", (*model).askExtend) }

// withOverride acts on the selected override, or the only one, or asks which.
func (m *model) withOverride(verb string, act func(*model, wire.Override) tea.Cmd) tea.Cmd {
	overrides := m.world.active.Overrides
	switch s := m.screen().selection(); {
	case len(overrides) == 0:
		return m.say("Nothing is known to be in force.")
	case s.override != nil:
		return act(m, *s.override)
	case s.lost && m.tab == runbooksTab:
		return m.complain(selectionLost)
	case len(overrides) == 1:
		return act(m, overrides[0])
	}
	menu := &menu{title: verb + " which override?"}
	for _, o := range overrides {
		menu.items = append(menu.items, menuItem{
			name:   m.world.overrideName(o),
			remark: func() widget.Line { return m.world.standing(o) },
			about:  func() (themes.Role, string) { return themes.Muted, o.Reason },
			choose: func() tea.Cmd { return act(m, o) },
		})
	}
	return m.show(menu)
}

func byID(choose func(*model) tea.Cmd, act func(*model, wire.Override) tea.Cmd) func(*model, string, string) tea.Cmd {
	return func(m *model, _, id string) tea.Cmd {
		if id == "" {
			return choose(m)
		}
		if at := slices.Index(overrideIDs(m, nil), id); at >= 0 {
			return act(m, m.world.active.Overrides[at])
		}
		return m.complain(fmt.Sprintf("No override in force has the ID %q; tab completes those that are.", id))
	}
}

func overrideIDs(m *model, before []string) []string {
	var ids []string
	for _, o := range m.world.active.Overrides {
		if len(before) == 0 {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

func (m *model) askUndo(o wire.Override) tea.Cmd {
	reason := newInput("Why undo", "", "optional")
	return m.show(&confirmation{
		title: m.world.titled("Undo", o.Env), verb: "Undo", inputs: []*input{reason},
		lay: func(s *sheet) {
			m.world.describeOverride(s, o)
			s.gap()
			s.add("", themes.Text, "It is taken back at once, not in steps.")
		},
		confirm: func() tea.Cmd {
			why := reason.value()
			return m.change("Undoing", func() (wire.Run, error) { return m.Desk.Undo(m.ctx, o.ID, why) }, nil)
		},
	})
}

func (m *model) askExtend(o wire.Override) tea.Cmd {
	by, reason := newInput("Extend by", "", plain.Duration(m.world.env(o.Env).Overrides.Lifetime())), newInput("Why", "", "optional")
	length := func() (time.Duration, error) { return lifetime(by.value(), m.world.env(o.Env).Overrides.Lifetime()) }
	by.check = func() error {
		_, err := length()
		return err
	}
	return m.show(&confirmation{
		title: m.world.titled("Extend", o.Env), verb: "Extend", inputs: []*input{by, reason},
		lay: func(s *sheet) { m.world.describeOverride(s, o) },
		confirm: func() tea.Cmd {
			longer, _ := length() // by.check has passed
			why := reason.value()
			return m.change("Extending", func() (wire.Run, error) { return m.Desk.Extend(m.ctx, o.ID, longer, why) }, nil)
		},
	})
}
