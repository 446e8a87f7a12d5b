package ui

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/txn"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

const (
	rawTitle  = "Raw records"
	noRecords = "There is no record yet."
)

// sofar is the transaction as it stands, for use away from the model.
func (p *waterfall) sofar() txn.Result {
	result := p.result
	if result.Problems = slices.Clone(p.problems()); p.searching() {
		result.Problems = append(result.Problems, "the search had not ended, so records may be missing")
	}
	return result
}

func (p *waterfall) showRaw(m *model) tea.Cmd {
	if len(p.rowsHeld) == 0 {
		return m.complain(noRecords)
	}
	result := p.sofar()
	work := func() (string, error) {
		var out strings.Builder
		err := txn.Export(&out, result)
		return out.String(), err
	}
	return after(work, func(records string, _ error) tea.Cmd { // a Builder does not fail
		if m.screen() != p {
			return nil
		}
		return m.showPage(recordsPage(rawTitle, records))
	})
}

var notForFileNames = regexp.MustCompile(`[^\w.-]+`)

// inTransaction is the waterfall that is on screen, or whose records are.
func (m *model) inTransaction() *waterfall {
	page := m.screen()
	if _, ok := page.(*textPage); ok && len(m.pages) > 1 {
		page = m.pages[len(m.pages)-2]
	}
	p, _ := page.(*waterfall)
	return p
}

func exportHint(m *model, _ selection) string {
	p := m.inTransaction()
	return when(p != nil && len(p.rowsHeld) > 0, "export")
}

func (m *model) exportTransaction() tea.Cmd {
	p := m.inTransaction()
	if p == nil {
		return nil
	}
	if len(p.rowsHeld) == 0 {
		return m.complain(noRecords)
	}
	name := "txn-" + notForFileNames.ReplaceAllString(clip(p.result.ID, 64), "_") + ".log"
	return m.ask(&prompt{label: "Export to: ", example: "a new file", field: widget.NewField(name), submit: func(path string) tea.Cmd {
		if path == "" {
			return nil
		}
		result := p.sofar()
		return after(func() (string, error) { return export(path, result) }, func(saved string, err error) tea.Cmd {
			if err != nil {
				return m.complain(err.Error())
			}
			return m.say("Saved " + plain.Count(len(result.Records), "record") + ", masked, to " + saved)
		})
	}})
}

// export takes ~/ as a shell would, and returns the whole path.
func export(path string, result txn.Result) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return path, txn.ExportFile(path, result)
}

func (p *waterfall) followLink(m *model) tea.Cmd {
	switch len(p.links) {
	case 0:
		return m.complain("These records carry no other ID.")
	case 1:
		return m.showPage(newWaterfall(m.world, p.links[0]))
	}
	choice := &menu{title: "Follow a linked ID"}
	for _, id := range p.links {
		r := &p.rowsHeld[slices.IndexFunc(p.rowsHeld, func(r *recordRow) bool { return slices.Contains(r.IDs, id) })].Record
		choice.items = append(choice.items, menuItem{
			name:   id,
			remark: func() widget.Line { return muted(r.Service) },
			about:  func() (themes.Role, string) { return themes.Muted, "First seen with: " + recordMessage(r).String() },
			choose: func() tea.Cmd { return tea.Batch(m.show(nil), m.showPage(newWaterfall(m.world, id))) },
		})
	}
	return m.show(choice)
}
