package runbooks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBuiltInsLoadAndCoverEveryControl(t *testing.T) {
	files, _ := builtIn.ReadDir(".")
	all := Load("")
	if len(all) != len(files) {
		t.Errorf("%d of %d files are listed in builtInOrder", len(all), len(files))
	}
	for _, r := range all {
		if r.Broken != "" || r.Summary == "" {
			t.Errorf("%s: %+v", r.Name, r)
		}
	}
	for control := range shapes {
		if r, _ := BuiltInFor(control); r.Name == "" {
			t.Errorf("no built-in runbook sets %s", control)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                             "degrade.yaml:1: there are no steps",
		"steps:\n- wait: {until: a < bool 1}":          "leave `bool` out",
		"steps:\n- set: dorp":                          `degrade.yaml:2: set: unknown control "dorp"; did you mean drop?`,
		"steps:\n- set: drop":                          "degrade.yaml:2: amount: it is empty",
		"steps:\n- set: degrade\n  match: a":           "degrade.yaml:3: match: degrade takes none",
		"steps:\n- set: drop\n  amount: {n}":           "degrade.yaml:3: amount must be text; put it in quotes",
		"steps:\n- {set: drop, amount: 5, lift: [30]}": "degrade.yaml:2: lift: each multiple must ease",
		"arguments: [{name: n, type: text}]\nsteps: [{set: drop, amount: '{n}'}]":                      "degrade.yaml:2: amount: n is of type text",
		"arguments: [{name: p, type: path, optional: true}]\nsteps: [{set: block-path, match: '{p}'}]": "add `when: p`",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "degrade.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		r, _ := Find(Load(dir), "degrade")
		if _, err := r.Bind(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
