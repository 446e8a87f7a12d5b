package ui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// A topic is one section of the help page and of docs/keys.md.
type topic struct {
	title   string
	entries []hint
}

var (
	dialogHelp = topic{"Dialogs", []hint{
		{"tab shift+tab", "next or previous field"},
		{"enter", "go on; at the buttons, press the chosen one"},
		{"right left", "choose a button, with Cancel always first; or a field's value"},
		{"up down", "choose from a list, or scroll a long preview"},
		{"o", "after a refusal, override the guard, on the record"},
		{"esc", "go back a step"},
		{"ctrl+c", "quit, here as anywhere"},
	}}
	mouseHelp = topic{"Mouse", []hint{
		{"click", "go to a tab, select a row, or sort by a heading"},
		{"click again", "open the selected row"},
		{"wheel", "move or scroll"},
	}}
)

func topics() []topic {
	var all []topic
	for _, b := range keyTable() {
		if len(all) == 0 || all[len(all)-1].title != b.group {
			all = append(all, topic{title: b.group})
		}
		last := &all[len(all)-1]
		last.entries = append(last.entries, hint{cmp.Or(b.shown, strings.Join(b.keys, " ")), b.help})
	}
	typed := topic{title: "Commands"}
	for _, c := range commandTable() {
		typed.entries = append(typed.entries, hint{words(":"+cmp.Or(c.shown, c.names[0]), c.usage), c.help})
	}
	return append(all, typed, dialogHelp, mouseHelp)
}

func (m *model) showHelp() tea.Cmd { return m.showText(&textPage{title: "Help", lay: layHelp}) }

func layHelp(width int) []widget.Line {
	const narrowestColumn = 75
	all, across := topics(), min(max(width/narrowestColumn, 1), 2)
	var columns [][]widget.Line
	for share := range slices.Chunk(all, (len(all)+across-1)/across) {
		var lines []widget.Line
		for _, t := range share {
			margin := 16
			for _, entry := range t.entries {
				margin = max(margin, len(entry.key)+2)
			}
			lines = append(lines, title(t.title))
			for _, entry := range t.entries {
				lines = append(lines, widget.Hang(widget.Text(themes.Accent, entry.key).Fit(margin), themes.Text, entry.verb, width/across-2)...)
			}
			lines = append(lines, nil)
		}
		columns = append(columns, lines)
	}
	return widget.Indent(1, widget.Beside(width/across, columns...))
}
