package ui

import (
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// outcome is the dialog that says how a run ended.
func (m *model) outcome(run wire.Run) *message {
	role, verdict := themes.Critical, "Failed"
	switch run.State {
	case wire.Done:
		role, verdict = themes.OK, "Done"
	case wire.Running:
		role, verdict = themes.Degraded, "Partly done"
	case wire.Refused:
		role, verdict = themes.Degraded, "Refused"+when(run.Guard != "", " by the "+string(run.Guard)+" guard")
	}
	return &message{role: role, title: m.world.titled(verdict+": "+words(run.Runbook, run.Target), run.Env), lay: func(s *sheet) {
		if run.State == wire.Refused {
			s.add("Why", themes.Title, run.Message)
			s.add("Changed", themes.Text, "nothing")
			s.addList("Note", themes.Text, run.Notes)
			return
		}
		s.add("Result", themes.Title, run.Message)
		m.world.describeRun(s, run)
		s.add("ID", themes.Text, run.ID)
	}}
}

var stepWords = map[wire.StepState]struct {
	role themes.Role
	word string
}{
	wire.StepPlanned: {themes.Muted, "Change"},
	wire.StepDone:    {themes.OK, "read back"},
	wire.StepPending: {themes.Degraded, "PENDING"},
	wire.StepFailed:  {themes.Critical, "FAILED"},
}

// describeRun lays out a plan, or what became of it. Whom it touches comes
// before the commands, which may be many.
func (w *world) describeRun(s *sheet, run wire.Run) {
	planned := run.State == wire.Planned
	if planned {
		s.addList("Reach", themes.Title, run.Reach)
	}
	if !run.Expires.IsZero() {
		s.add("Lifts", themes.Text, "at "+w.clock(run.Expires)+", in "+plain.Duration(run.Expires.Sub(w.now)))
	}
	s.addList("Note", themes.Text, run.Notes)
	for _, step := range run.Steps {
		s.gap()
		state := stepWords[step.State]
		s.lines = append(s.lines, widget.Hang(widget.Text(state.role, state.word).Fit(s.margin), themes.Text, step.Change, s.width)...)
		s.add("  on", themes.Muted, step.Lever)
		s.add("  error", themes.Critical, step.Error)
		if planned {
			for _, command := range step.Commands {
				s.lines = append(s.lines, widget.Beside(s.margin, []widget.Line{muted("  send")}, widget.Verbatim(themes.Action, command, s.width-s.margin))...)
			}
		}
	}
	if !planned {
		s.gap()
	}
}
