package runbooks

import (
	"embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/yamlfile"
)

//go:embed *.yaml
var builtIn embed.FS

// builtInOrder is the order in which they are worth trying: gentlest first.
var builtInOrder = []string{"degrade", "stop-batch", "block-traffic", "throttle", "drop-traffic"}

// Load returns the built-in runbooks, then the user's own from dir. One of the
// same name replaces a built-in one. A file with a mistake gives a Broken
// runbook, so that it cannot stand in the way of the others in an incident.
func Load(dir string) []Runbook {
	var all []Runbook
	for _, name := range builtInOrder {
		data, _ := builtIn.ReadFile(name + ".yaml") // a missing one is Broken
		var r Runbook
		file, err := yamlfile.Decode(name+".yaml", data, &r)
		all = append(all, r.checked(name, file, err))
	}
	for _, path := range yamlfile.List(dir) {
		var r Runbook
		file, err := yamlfile.Read(path, &r)
		r = r.checked(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), file, err)
		if i := slices.IndexFunc(all, func(other Runbook) bool { return other.Name == r.Name }); i >= 0 {
			all[i] = r
		} else {
			all = append(all, r)
		}
	}
	return all
}

func (r Runbook) checked(stem string, file yamlfile.File, err error) Runbook {
	if r.Name == "" {
		r.Name = stem
	}
	if err == nil {
		err = r.check(file)
	}
	if err != nil {
		return Runbook{Name: r.Name, Broken: err.Error()}
	}
	return r
}

// Find returns the runbook of that name.
func Find(all []Runbook, name string) (Runbook, error) {
	var names []string
	for _, r := range all {
		if r.Name == name {
			return r, nil
		}
		names = append(names, r.Name)
	}
	return Runbook{}, fmt.Errorf("there is no runbook %q; %s", name, plain.Suggest(name, names))
}

var builtIns = sync.OnceValue(func() []Runbook { return Load("") })

// BuiltInFor returns the built-in runbook and step that set a control. A
// colleague's override is known only by its control.
func BuiltInFor(control Control) (Runbook, Step) {
	for _, r := range builtIns() {
		for _, step := range r.Steps {
			if step.Set == control {
				return r, step
			}
		}
	}
	return Runbook{}, Step{}
}
