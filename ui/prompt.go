package ui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// A prompt is the line being typed in the footer.
type prompt struct {
	label string
	// example shows while nothing is typed.
	example string
	field   *widget.Field
	// Each of these may be nil. complete gives the whole lines that typed could become.
	changed  func(typed string)
	complete func(typed string) []string
	submit   func(typed string) tea.Cmd

	choices []string
	// chosen is the choice that tab has reached, from 1.
	chosen int
}

func (m *model) ask(p *prompt) tea.Cmd {
	m.prompt = p
	p.edited()
	return nil
}

func (p *prompt) edited() {
	if p.changed != nil {
		p.changed(p.field.Value())
	}
	if p.complete != nil {
		p.choices, p.chosen = p.complete(p.field.Value()), 0
	}
}

func (p *prompt) handle(m *model, msg tea.Msg) tea.Cmd {
	switch key := keyName(msg); {
	case key == "esc", key == "backspace" && p.field.Value() == "":
		m.prompt, p.complete = nil, nil
		p.field.Set("")
		p.edited()
	case key == "enter":
		if m.prompt = nil; p.submit != nil {
			return p.submit(strings.TrimSpace(p.field.Value()))
		}
	case key == "tab" && len(p.choices) > 0:
		p.chosen = p.chosen%len(p.choices) + 1
		if p.field.Set(p.choices[p.chosen-1]); len(p.choices) == 1 {
			p.edited()
		}
	case key == "up" && p.changed != nil:
		m.screen().Move(-1)
	case key == "down" && p.changed != nil:
		m.screen().Move(1)
	case p.field.Edit(msg):
		p.edited()
	}
	return nil
}

func (p *prompt) draw(width int) []widget.Line {
	typed := p.field.Value()
	ghost := when(typed == "", p.example)
	if typed != "" && len(p.choices) > 0 && p.chosen == 0 {
		ghost = strings.TrimPrefix(p.choices[0], typed)
	}
	label := widget.Text(themes.Accent, " "+p.label)
	line := widget.Join(label, p.field.Draw(width-label.Width()-1, true, ghost))
	if p.complete == nil {
		return []widget.Line{line}
	}
	var choices []widget.Line
	for i, choice := range p.choices {
		choice = strings.TrimSpace(choice)
		role := themes.Muted
		if i+1 == p.chosen {
			role = themes.Selected
		}
		choices = append(choices, widget.Text(role, choice[strings.LastIndexByte(choice, ' ')+1:]))
	}
	// The chosen one stays in sight.
	for skip := p.chosen - 1; skip > 0 && widget.Separated(widget.Space(2), choices[:skip+1]...).Width() > width-3; skip-- {
		choices = choices[1:]
	}
	return []widget.Line{widget.Join(widget.Space(2), widget.Separated(widget.Space(2), choices...)), line}
}

func (m *model) askFilter() tea.Cmd {
	list, ok := m.screen().(list)
	if !ok {
		return m.complain("This page has nothing to filter.")
	}
	return m.ask(&prompt{label: "/", example: "text or a regular expression; ! inverts it", field: widget.NewField(""), changed: list.SetFilter})
}
