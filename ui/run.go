package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/runbooks"
)

const envArgument = "env"

// runCommand takes only what was typed: the row under the cursor plays no part.
func (m *model) runCommand(_, rest string) tea.Cmd {
	if rest == "" {
		return m.pickRunbook()
	}
	r, given, err := m.world.readRun(rest)
	if err != nil {
		return m.complain(err.Error())
	}
	return tea.Batch(m.freshSurvey(), m.fillIn(r, origin{}, given))
}

func (w *world) readRun(line string) (r remedy, given map[string]string, err error) {
	typed, err := splitWords(line)
	if err != nil {
		return r, nil, err
	}
	typed = append(typed, make([]string, max(1-len(typed), 0))...)
	if r.runbook, err = runbooks.Find(w.runbooks, typed[0]); err != nil {
		return r, nil, err
	}
	if given, err = runbooks.ParseArguments(typed[1:]); err != nil {
		return r, nil, err
	}
	known := w.argumentNames(r.runbook)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) && name != envArgument {
			return r, nil, fmt.Errorf("%s has no argument %q; %s", r.runbook.Name, name, plain.Suggest(name, known))
		}
	}
	named := ""
	if !slices.Contains(known, envArgument) { // a runbook's own argument comes first
		named = given[envArgument]
		delete(given, envArgument)
	}
	r.env, err = w.envNamed(named)
	return r, given, err
}

// envNamed takes no name to mean the only environment.
func (w *world) envNamed(name string) (string, error) {
	if name == "" && w.severalEnvs() {
		return "", fmt.Errorf("there are several environments; press r on a row, or add env= with one of %s", strings.Join(config.Names(w.envs), ", "))
	}
	env, err := config.Find(w.envs, cmp.Or(name, w.envs[0].Name))
	return env.Name, err
}

func (w *world) runbookNames() []string {
	names := make([]string, len(w.runbooks))
	for i, runbook := range w.runbooks {
		names[i] = runbook.Name
	}
	return names
}

func (w *world) argumentNames(runbook runbooks.Runbook) []string {
	var names []string
	for _, argument := range runbook.Arguments {
		names = append(names, argument.Name)
	}
	return append(names, durationLabel)
}

// runWords completes a runbook's name, then the arguments not yet given.
func (m *model) runWords(before []string) []string {
	w := m.world
	if len(before) == 0 {
		return w.runbookNames()
	}
	at := slices.Index(w.runbookNames(), before[0])
	if at < 0 {
		return nil
	}
	var next []string
	for _, name := range w.argumentNames(w.runbooks[at]) {
		next = append(next, name+"=")
	}
	for _, env := range w.envs {
		if w.severalEnvs() {
			next = append(next, envArgument+"="+env.Name)
		}
	}
	return slices.DeleteFunc(next, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return len(startingWith(name+"=", before)) > 0
	})
}
