package ui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/themes"
)

// A colleague's restart is listed as running even while it is paused, so every order suits it.
func ownedElsewhere(o wire.Override) bool { return isRun(o) && o.Run == nil }

var (
	watchOrder = order{verb: "Watch", none: "No run is under way.", suits: isRun, ask: (*model).showRun, looks: true}
	pauseOrder = order{
		verb: "Pause", none: "No run is going that could be paused.", ask: (*model).askPause, steers: true,
		suits: func(o wire.Override) bool { return ownedElsewhere(o) || inState(o, wire.Running) },
	}
	resumeOrder = order{
		verb: "Resume", none: "No run is paused or stopped.", ask: (*model).askResume, steers: true,
		suits: func(o wire.Override) bool {
			return ownedElsewhere(o) || inState(o, wire.Paused) || inState(o, wire.Stopped)
		},
	}
	abortOrder = order{
		verb: "Abort", none: "No run is under way.", ask: (*model).askAbort, steers: true,
		suits: func(o wire.Override) bool { return isRun(o) && !inState(o, wire.Stopped) },
	}
)

func (m *model) askPause(o wire.Override) tea.Cmd {
	return m.steer(o, wire.MethodPause, "Pause", "Pausing", nil,
		"Each server keeps the share that it has, and no other is drained. A step that turns bad still steps back.")
}

func (m *model) askResume(o wire.Override) tea.Cmd {
	effect := "It goes on from where it is."
	if o.Run != nil {
		if asked := o.Run.Checkpoint; atCheckpoint(*o.Run) {
			effect = "Resume it only once this is done: " + asked
		} else if o.Run.State == wire.Stopped {
			effect = "It ramps " + plain.List(keptOut(*o.Run)) + " back in, then goes on with the rest of the run."
		}
	}
	return m.steer(o, wire.MethodResume, "Resume", "Resuming", nil, effect)
}

func (m *model) askAbort(o wire.Override) tea.Cmd {
	reason := newInput("Why", "", "optional")
	switch {
	case awaitsApproval(o) && o.Mine:
		return m.steer(o, wire.MethodAbort, "Withdraw", "Withdrawing", reason, "Nothing has changed, and nothing will.")
	case awaitsApproval(o):
		return m.steer(o, wire.MethodAbort, "Turn down", "Turning down", reason, "Nothing has changed, and nothing will.")
	}
	return m.steer(o, wire.MethodAbort, "Abort", "Aborting", reason,
		"The run stops, and its overrides are undone. A server that is still cold stays out of service until you undo the run.")
}

func (m *model) steer(o wire.Override, method wire.Method, verb, doing string, reason *input, effect string) tea.Cmd {
	d := &confirmation{title: m.world.titled(verb, o.Env), verb: verb, grave: method == wire.MethodAbort && !awaitsApproval(o), lay: func(s *sheet) {
		s.add("Effect", themes.Title, effect)
		s.gap()
		m.world.describeOverride(s, o)
	}}
	if reason != nil {
		d.inputs = []*input{reason}
	}
	d.confirm = func() tea.Cmd {
		var why string
		if reason != nil {
			why = reason.value()
		}
		return m.change(doing, func() (wire.Run, error) { return m.Desk.Steer(m.ctx, method, o.ID, why) }, nil)
	}
	return m.show(d)
}
