package ui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// A confirmation is the last step before any change. Enter alone, however often
// pressed, ends at Cancel; only an arrow key reaches the other button, and
// pasted text has none, even on a terminal that sends it as keys.
type confirmation struct {
	widget.Pager
	title, verb string
	// grave is set for a plan that is wide or overrides a guard.
	grave   bool
	lay     func(*sheet)
	laid    laidOut
	inputs  []*input
	confirm func() tea.Cmd
	// back is the dialog that esc returns to, if any.
	back dialog

	// at is the focused input; the buttons follow the last.
	at    int
	armed bool
	err   error
}

// demand has a phrase, if there is one, typed before the buttons can be reached.
func (d *confirmation) demand(phrase string) {
	if phrase == "" {
		return
	}
	typed := newInput("Phrase", "", "")
	typed.instruction = "Type " + phrase + " to show that you mean it."
	typed.check = func() error {
		if typed.value() != phrase {
			return fmt.Errorf("type %s exactly, or press esc", phrase)
		}
		return nil
	}
	d.grave, d.inputs = true, append(d.inputs, typed)
}

func (d *confirmation) atButtons() bool { return d.at == len(d.inputs) }

func (d *confirmation) handle(m *model, msg tea.Msg) tea.Cmd {
	key, armed := keyName(msg), d.armed
	d.armed = false
	switch {
	case scroll(d, key):
	case key == "esc":
		return m.show(d.back)
	case key == "shift+tab":
		d.at = max(d.at-1, 0)
	case !d.atButtons():
		d.edit(key, msg)
	case key == "tab":
		d.at = 0
	case key == "right":
		d.armed = true
	case key == "enter" && armed:
		return d.confirm()
	case key == "enter":
		m.show(nil)
		return m.say("Cancelled. Nothing was changed.")
	}
	return nil
}

// edit lets the focus past an input only when its value will do.
func (d *confirmation) edit(key string, msg tea.Msg) {
	in := d.inputs[d.at]
	if d.err = nil; key != "enter" && key != "tab" {
		in.Edit(msg)
		return
	}
	if in.check != nil {
		d.err = in.check()
	}
	if d.err == nil {
		d.at++
	}
}

func (d *confirmation) card(width int) card {
	c := card{role: themes.Accent, title: d.title, body: d.laid.lines(d.lay, width)}
	if d.grave {
		c.role = themes.Critical
	}
	for i, in := range d.inputs {
		if in.instruction != "" {
			c.foot = append(c.foot, atMost(3, widget.Hang(widget.Space(labelWidth), themes.Degraded, in.instruction, width-1))...)
		}
		c.foot = append(c.foot, in.draw(width, labelWidth, i == d.at))
	}
	c.foot = append(append(c.foot, problem(d.err, width)...), widget.Join(
		widget.Space(labelWidth-1),
		button("Cancel", themes.Selected, d.atButtons() && !d.armed),
		widget.Space(2),
		button(d.verb, themes.Alarm, d.armed),
		muted(when(d.atButtons() && !d.armed, "   → then enter")),
	))
	return c
}

func button(label string, role themes.Role, chosen bool) widget.Line {
	if chosen {
		return widget.Text(role, widget.Marker+"[ "+label+" ]")
	}
	return muted(" [ " + label + " ]")
}

func (d *confirmation) hints() []hint {
	switch {
	case d.armed:
		return []hint{{"enter", d.verb}, {"←", "choose Cancel"}, {"esc", "back"}}
	case d.atButtons():
		return []hint{{"→", "choose " + d.verb}, {"enter", "cancel"}, {"tab", when(len(d.inputs) > 0, "edit")}, {"↑↓", when(d.More() != nil, "scroll")}, {"esc", "back"}}
	}
	return []hint{{"enter", "next"}, {"↑↓", when(d.More() != nil, "scroll")}, {"esc", "back"}}
}
