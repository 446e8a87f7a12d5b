package widget

import (
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/themes"
)

// fieldLimit is the most characters that a Field holds.
const fieldLimit = 4096

// A Field is one line of text that is being edited.
type Field struct{ input textinput.Model }

// NewField returns a field that holds value.
func NewField(value string) *Field {
	f := &Field{textinput.New()}
	f.input.CharLimit = fieldLimit
	f.input.KeyMap.Paste.SetEnabled(false) // it would read the clipboard of the host, not the operator's
	f.input.SetVirtualCursor(false)
	f.input.Focus()
	f.Set(value)
	return f
}

// Value is the text as typed.
func (f *Field) Value() string { return f.input.Value() }

// Set replaces the text, and moves the caret to its end.
func (f *Field) Set(value string) {
	f.input.SetValue(value)
	f.input.CursorEnd()
}

// Edit applies a key or a paste, and reports whether the text changed.
func (f *Field) Edit(msg tea.Msg) bool {
	if paste, ok := msg.(tea.PasteMsg); ok {
		msg = tea.PasteMsg{Content: strings.Trim(paste.Content, "\r\n")}
	}
	before := f.Value()
	f.input, _ = f.input.Update(msg)
	return f.Value() != before
}

// Draw shows the text in at most width cells. A ghost follows it, muted: a
// completion, or a hint in an empty field.
func (f *Field) Draw(width int, focused bool, ghost string) Line {
	if !focused {
		return Text(themes.Text, f.Value()).Add(themes.Muted, ghost).Cut(width)
	}
	text, at := []rune(f.Value()), f.input.Position()
	start := max(at-width, 0)
	for start < at && Text(themes.Text, string(text[start:at])).Width() > width-3 {
		start++
	}
	rest := []rune(string(text[at:]) + ghost + " ")
	typed := max(len(text)-at, 1)
	return Text(themes.Text, string(text[start:at])).
		Add(themes.Caret, string(rest[:1])).
		Add(themes.Text, string(rest[1:typed])).
		Add(themes.Muted, string(rest[typed:])).Cut(width)
}
