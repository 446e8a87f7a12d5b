package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/yamlfile"
)

// The bounds on how often sources are read and how long an override lasts.
const (
	MinInterval = 50 * time.Millisecond
	MinLifetime = time.Second
	MaxLifetime = 7 * 24 * time.Hour
)

type document struct {
	Version      int                    `yaml:"version"`
	Theme        string                 `yaml:"theme"`
	Environments map[string]Environment `yaml:"environments"`
}

func readFile(path string) (Config, error) {
	var doc document
	file, err := yamlfile.Read(path, &doc)
	if err != nil {
		return Config{}, err
	}
	cfg := Config{File: path, Theme: themePath(filepath.Dir(path), doc.Theme)}
	for _, name := range slices.Sorted(maps.Keys(doc.Environments)) {
		env := doc.Environments[name]
		env.Name, env.File = name, path
		if err := env.settle(file, yamlfile.Path{"environments", name}); err != nil {
			return Config{}, err
		}
		cfg.Environments = append(cfg.Environments, env)
	}
	return cfg, nil
}

func themePath(dir, theme string) string {
	if filepath.Ext(theme) == "" {
		return theme
	}
	return absolute(dir, theme)
}

// settle checks the environment and makes its paths absolute.
func (e *Environment) settle(file yamlfile.File, at yamlfile.Path) error {
	dir := filepath.Dir(e.File)
	for i := range e.Sources {
		if err := e.Sources[i].settle(dir); err != nil {
			return file.Errorf(at.To("sources", i), "%w", err)
		}
	}
	e.Sources = distinct(e.Sources)
	for i, glob := range e.Logs {
		e.Logs[i] = absolute(dir, glob)
	}
	e.Theme = themePath(dir, e.Theme)
	for i, path := range e.Protected.Paths {
		if !strings.HasPrefix(path, "/") {
			return file.Errorf(at.To("protected", "paths", i), "path %q would protect nothing; start it with /", path)
		}
	}
	if e.Interval != 0 && e.Interval < MinInterval {
		return file.Errorf(at.To("interval"), "interval is too short; use %s or more", MinInterval)
	}
	if life := e.Overrides.Lifetime(); life < MinLifetime || life > MaxLifetime {
		return file.Errorf(at.To("overrides", "expire_after"), "expire_after is out of range; use 1s to 168h")
	}
	if e.Overrides.Watch() < 0 {
		return file.Errorf(at.To("overrides", "watch_for"), "watch_for is negative; use 0s to switch the watch off")
	}
	for _, limit := range []struct {
		key   string
		value *int
		most  int
	}{
		{"max_drop_percent", e.Guards.MaxDropPercent, 100},
		{"widest_ipv4", e.Guards.WidestIPv4, 32},
		{"widest_ipv6", e.Guards.WidestIPv6, 128},
	} {
		if limit.value != nil && (*limit.value < 0 || *limit.value > limit.most) {
			return file.Errorf(at.To("guards", limit.key), "%s is out of range; use 0 to %d", limit.key, limit.most)
		}
	}
	return nil
}

// distinct drops a source that was given twice, which would count twice.
func distinct(sources []Source) []Source {
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(sources, func(s Source) bool {
		key := [2]string{string(s.Kind()), s.Address()}
		repeated := seen[key] && s.HTTP.HTTPHeaders == nil
		seen[key] = true
		return repeated
	})
}
