package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

const agentKind = "agent"

// agents lists the deployed agents, worst first.
func (w *world) agents() []fleet.Source {
	return slices.DeleteFunc(w.worstSources(), func(s fleet.Source) bool { return s.Kind != agentKind })
}

// agentCount says how many agents are heard from: "agents 11/12  1 MISSING".
func agentCount(agents []fleet.Source) widget.Line {
	var in [fleet.SourceDown + 1]int
	for _, agent := range agents {
		in[agent.State]++
	}
	missing := in[fleet.SourceStale] + in[fleet.SourceDown]
	role, remark := themes.OK, widget.Line(nil)
	switch {
	case missing > 0:
		role, remark = themes.Critical, widget.Text(themes.Alarm, fmt.Sprintf(" %d MISSING ", missing))
	case in[fleet.SourcePartial] > 0:
		role, remark = themes.Degraded, widget.Text(themes.Degraded, fmt.Sprintf("%d PARTIAL", in[fleet.SourcePartial]))
	case in[fleet.SourceConnecting] > 0:
		role, remark = themes.Muted, muted("connecting")
	}
	heard := widget.Text(role, fmt.Sprintf("%d/%d", in[fleet.SourceOK]+in[fleet.SourcePartial], len(agents)))
	return widget.Separated(widget.Space(1), text("agents"), heard, remark)
}

// agentNames turns the names in an override or an audit entry into those of the sources.
func agentNames(agents []string) []string {
	names := make([]string, len(agents))
	for i, agent := range agents {
		names[i] = strings.TrimPrefix(agent, agentKind+" ")
	}
	return names
}

func onAgents(o wire.Override) string {
	return when(len(o.Agents) > 0, "on "+plain.Count(len(o.Agents), "agent"))
}

// describeHolders names the agents that lack an override before those that hold it, which may be hundreds.
func (w *world) describeHolders(s *sheet, o wire.Override) {
	if len(o.Agents) == 0 {
		return
	}
	holders := agentNames(o.Agents)
	var without, missing []string
	for _, agent := range w.agents() {
		switch {
		case agent.Env != o.Env || slices.Contains(holders, agent.Name):
		case agent.State >= fleet.SourceStale:
			missing = append(missing, agent.Name)
		default:
			without = append(without, agent.Name)
		}
	}
	s.add("Unknown on", themes.Degraded, strings.Join(missing, ", "))
	s.add("Not on", themes.Text, strings.Join(without, ", "))
	s.add("Held by", themes.Text, fmt.Sprintf("%d of %s: %s", len(holders), plain.Count(len(holders)+len(without)+len(missing), "agent"), strings.Join(holders, ", ")))
}

func (w *world) heldBy(agent fleet.Source) (names []string) {
	for _, o := range w.active.Overrides {
		if o.Env == agent.Env && slices.Contains(o.Agents, agentKind+" "+agent.Name) {
			names = append(names, words(o.Runbook, o.Target))
		}
	}
	return names
}

func (m *model) showAgents() tea.Cmd {
	w := m.world
	l := &listing[[2]string, fleet.Source]{
		world: w, rows: w.agents, heading: func() widget.Line { return agentCount(w.agents()) }, reserved: 6,
		empty: func() []string {
			return []string{"No agents", "Start spillway with --agent URL to stream from one, and to act through it."}
		},
		choose: func(agent fleet.Source) selection {
			return selection{text: func() string { return plainText(w.describeAgent(agent, mostShown)) }}
		},
		panel: func(agent fleet.Source, width, height int) []widget.Line {
			return panelOf(title(agent.Name), nil, w.describeAgent(agent, width-2), width, height)
		},
	}
	now := func(agent fleet.Source) string { return cmp.Or(agent.Error, plain.List(w.heldBy(agent))) }
	l.Key = func(agent fleet.Source) [2]string { return [2]string{agent.Env, agent.Name} }
	l.Search = func(agent fleet.Source) string { return words(agent.Name, agent.State.String(), now(agent), agent.Env) }
	l.Columns = []widget.Column[fleet.Source]{
		envOf(w, func(agent fleet.Source) string { return agent.Env }),
		nameOf("AGENT", func(agent fleet.Source) string { return agent.Name }),
		{Title: "STATE", Width: 7, Cell: sourceState},
		{Title: "AGE", Right: true, Cell: func(agent fleet.Source) widget.Line { return muted(cmp.Or(w.sourceAge(agent), "–")) }},
		{Title: "ERROR, OR WHAT IT HOLDS", Width: 12, Flex: true, Spare: 1, Cell: func(agent fleet.Source) widget.Line { return text(now(agent)) }},
	}
	return m.showPage(l)
}

func (w *world) describeAgent(agent fleet.Source, width int) []widget.Line {
	s := sheet{width: width, margin: 12}
	w.describeSource(&s, agent)
	s.addList("  holds", themes.Action, w.heldBy(agent))
	return s.lines
}
