package packs

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-console/spillway/internal/yamlfile"
	"github.com/spillway-console/spillway/sources/reading"
)

//go:embed *.yaml
var builtIn embed.FS

// A Set is the rules of every pack, in the order of the packs' names.
type Set []*Rule

// Load returns the built-in packs and those in dir, which need not exist. A
// pack is named by its file's stem, and a user's replaces a built-in one.
func Load(dir string) (Set, error) {
	readers := map[string]func(into any) (yamlfile.File, error){}
	own, _ := builtIn.ReadDir(".")
	for _, entry := range own {
		readers[stem(entry.Name())] = func(into any) (yamlfile.File, error) {
			data, _ := builtIn.ReadFile(entry.Name())
			return yamlfile.Decode(entry.Name(), data, into)
		}
	}
	theirs, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("packs: %w; check the folder and its permissions", err)
	}
	for _, entry := range theirs {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if (extension == ".yaml" || extension == ".yml") && !strings.HasPrefix(entry.Name(), ".") {
			readers[stem(entry.Name())] = func(into any) (yamlfile.File, error) {
				return yamlfile.Read(filepath.Join(dir, entry.Name()), into)
			}
		}
	}
	var set Set
	for _, name := range slices.Sorted(maps.Keys(readers)) {
		rules, err := loadPack(name, readers[name])
		if err != nil {
			return nil, err
		}
		set = append(set, rules...)
	}
	return set, nil
}

func stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

func loadPack(name string, read func(into any) (yamlfile.File, error)) ([]*Rule, error) {
	var doc packFile
	file, err := read(&doc)
	if err != nil {
		return nil, err
	}
	if err := file.CheckVersion(doc.Version, formatVersion); err != nil {
		return nil, err
	}
	if doc.Rows == nil {
		return nil, file.Errorf(nil, "this pack has no rows; list them under `rows:`, or write `rows: []` to switch a built-in pack off")
	}
	var started *formula
	if doc.Started != "" {
		f, err := newFormula("started", reading.Started, doc.Started)
		if err != nil {
			return nil, file.Errorf(yamlfile.Path{"started"}, "started: %w", err)
		}
		started = &f
	}
	rules := make([]*Rule, len(doc.Rows))
	for i, row := range doc.Rows {
		if rules[i], err = row.compile(name, place{file, yamlfile.Path{"rows", i}}); err != nil {
			return nil, err
		}
		rules[i].started = started
	}
	return rules, nil
}

// Metrics returns every metric that the set reads, and whether it is read as a counter.
func (s Set) Metrics() map[string]bool {
	isCounter := map[string]bool{}
	for _, rule := range s {
		formulas := append([]formula{rule.match}, rule.figures...)
		if rule.started != nil {
			formulas = append(formulas, *rule.started)
		}
		for _, f := range formulas {
			for _, metric := range f.metrics {
				isCounter[metric] = isCounter[metric] || slices.Contains(f.counters, metric)
			}
		}
	}
	return isCounter
}

// Recognised returns the rules whose library shows among these metrics.
func (s Set) Recognised(metrics map[string]bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(r *Rule) bool { return !metrics[r.Marker()] })
}
