package ui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/themes"
)

var approveOrder = order{
	verb: "Approve", none: "No colleague's plan awaits approval.", ask: (*model).review, looks: true,
	suits: func(o wire.Override) bool { return awaitsApproval(o) && !o.Mine },
}

func (w *world) approvalWait(o wire.Override) string {
	within := plain.Duration(max(o.Run.Expires.Sub(w.now), 0))
	if o.Mine {
		return "A second person must approve it within " + within + ": with a in their console, or spillway approve " + o.ID
	}
	return o.Owner + " needs a second person to approve it within " + within + "; press a to review it."
}

// review fetches the plan afresh, since the list has only one agent's part of it.
func (m *model) review(o wire.Override) tea.Cmd {
	waiting := &message{role: themes.Accent, title: m.world.titled("Approve: "+words(o.Runbook, o.Target), o.Env), busy: true, lay: func(s *sheet) {
		s.add("Fetching…", themes.Muted, "Nothing is changed until you approve.")
	}}
	m.show(waiting)
	return after(func() (wire.Run, error) { return m.Desk.Progress(m.ctx, o.ID) }, func(plan wire.Run, err error) tea.Cmd {
		if m.dialog != waiting {
			return nil
		}
		if err == nil && plan.State == wire.AwaitingApproval {
			return m.show(m.approval(o, plan))
		}
		if m.show(nil); err != nil {
			return m.complain("The plan could not be fetched: " + err.Error())
		}
		return m.complain("It no longer awaits approval: " + plan.Message)
	})
}

// approval holds the plan as it was shown, and that is what is approved.
func (m *model) approval(o wire.Override, plan wire.Run) *confirmation {
	reason := newInput("Comment", "", "optional")
	d := &confirmation{
		title: m.world.titled("Approve: "+words(plan.Runbook, plan.Target), plan.Env), verb: "Approve", inputs: []*input{reason},
		lay: func(s *sheet) {
			s.add("Asked by", themes.Title, o.Owner+": "+o.Reason)
			s.add("Lapses", themes.Text, m.world.moment(plan.Expires)+", unless it is approved")
			m.world.describeRun(s, plan)
		},
		confirm: func() tea.Cmd {
			why := reason.value()
			return m.change("Approving", func() (wire.Run, error) { return m.Desk.Approve(m.ctx, plan, why) }, nil)
		},
	}
	d.demand(plan.Phrase)
	return d
}
