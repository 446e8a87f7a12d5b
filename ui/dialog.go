package ui

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// A dialog takes every key while it is open. What it acts on is fixed when it
// opens, so nothing that moves beneath it can change the target.
type dialog interface {
	// handle is given a key or a paste.
	handle(m *model, msg tea.Msg) tea.Cmd
	card(width int) card
	hints() []hint
	// Move, Draw and More are a Pager's, for the card's body.
	Move(n int)
	Draw(lines []widget.Line, height int) []widget.Line
	More() widget.Line
}

// A card is what a dialog shows. Its body scrolls; its foot is always in sight.
type card struct {
	role       themes.Role
	title      string
	body, foot []widget.Line
}

const widestDialog = 112

func (m *model) show(d dialog) tea.Cmd {
	m.dialog, m.prompt = d, nil
	return nil
}

func (m *model) drawDialog(height int) []widget.Line {
	width := min(m.width-2, widestDialog)
	inner := width - widget.BoxMargin
	c := m.dialog.card(inner)
	room := height - 2 - len(c.foot)
	if len(c.foot) > 0 || len(c.body) > room {
		room-- // for the rule
	}
	body := m.dialog.Draw(c.body, room)
	if more := m.dialog.More(); len(c.foot) > 0 || more != nil {
		body = append(slices.Clip(body), widget.Rule(nil, more, inner))
	}
	return widget.Box(c.role, widget.Text(c.role, c.title), slices.Concat(body, c.foot), width)
}

// scroll applies a key that scrolls a dialog, and reports whether it was one.
func scroll(d dialog, key string) bool {
	const page = 8
	lines := map[string]int{"up": -1, "down": 1, "pgup": -page, "pgdown": page}[key]
	d.Move(lines)
	return lines != 0
}

// titled puts the environment first in a dialog's title, where it is never cut.
func (w *world) titled(title, env string) string {
	return dotted(text(strings.ToUpper(env)), text(when(w.env(env).ReadOnly, "READ-ONLY")), text(title)).String()
}

// labelWidth is the room for the labels in a dialog.
const labelWidth = 12

// laidOut keeps a dialog's body from one key to the next, since a plan may have thousands of commands.
type laidOut struct {
	sheet sheet
	at    time.Time
}

func (l *laidOut) lines(lay func(*sheet), width int) []widget.Line {
	if now := time.Now().Truncate(time.Second); width != l.sheet.width || !now.Equal(l.at) {
		l.sheet, l.at = sheet{width: width, margin: labelWidth}, now
		lay(&l.sheet)
	}
	return l.sheet.lines
}

// An input is a labelled field of a dialog.
type input struct {
	*widget.Field
	label string
	// ghost shows while it is empty.
	ghost string
	// choices, if any, are the only values that it takes.
	choices []string
	// instruction, if set, stands above it in a confirmation.
	instruction string
	// check, if set, says what is wrong with the value.
	check func() error
}

func newInput(label, value, ghost string) *input {
	return &input{Field: widget.NewField(value), label: label, ghost: ghost}
}

func (in *input) value() string { return strings.TrimSpace(in.Value()) }

func (in *input) draw(width, margin int, focused bool) widget.Line {
	label := muted(in.label)
	if focused {
		label = widget.Text(themes.Accent, in.label)
	}
	label = widget.Spread(label, widget.Text(themes.Accent, when(focused, "› ")), margin)
	if len(in.choices) > 0 {
		return widget.Join(label, in.drawChoices(width-margin, focused))
	}
	return widget.Join(label, in.Draw(width-margin, focused, when(in.Value() == "", in.ghost)))
}

func problem(err error, width int) []widget.Line {
	if err == nil {
		return nil
	}
	return atMost(4, widget.Hang(widget.Text(themes.Critical, "▲ "), themes.Degraded, err.Error(), width-1))
}

// A message is a dialog that is only read.
type message struct {
	widget.Pager
	role  themes.Role
	title string
	lay   func(*sheet)
	laid  laidOut
	// back is the dialog that esc returns to, if any.
	back dialog
	// busy is set while an answer is awaited; enter then does nothing.
	busy bool
	// pass, if set, is what o does.
	pass func() tea.Cmd
}

func (d *message) handle(m *model, msg tea.Msg) tea.Cmd {
	switch key := keyName(msg); {
	case scroll(d, key):
	case key == "esc":
		return m.show(d.back)
	case d.busy:
	case key == "enter", key == "q":
		return m.show(nil)
	case key == "o" && d.pass != nil:
		return d.pass()
	}
	return nil
}

func (d *message) card(width int) card {
	return card{role: d.role, title: d.title, body: d.laid.lines(d.lay, width)}
}

func (d *message) hints() []hint {
	return []hint{
		{"enter", when(!d.busy, "close")},
		{"esc", when(d.back != nil, "back") + when(d.back == nil && d.busy, "hide")},
		{"o", when(d.pass != nil, "override the guard")},
	}
}
