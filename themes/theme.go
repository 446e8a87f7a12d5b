package themes

import (
	"embed"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/yamlfile"
)

//go:embed *.yaml
var builtIn embed.FS

const formatVersion = 1

// Auto is the theme that follows the terminal's background.
const Auto = "auto"

// A Theme has a palette for each backdrop.
type Theme [Colourless + 1]Palette

type document struct {
	Version int             `yaml:"version"`
	Base    string          `yaml:"base"`
	Roles   map[string]look `yaml:"roles"`
	OnDark  map[string]look `yaml:"on_dark"`
	OnLight map[string]look `yaml:"on_light"`
}

// Names lists the built-in themes and the user's, which are in dir.
func Names(dir string) []string {
	names := builtInNames()
	for _, path := range yamlfile.List(dir) {
		names = append(names, stem(path))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func builtInNames() []string {
	names := []string{Auto}
	files, _ := builtIn.ReadDir(".") // embedded, so it cannot fail
	for _, file := range files {
		names = append(names, stem(file.Name()))
	}
	return names
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// Load returns the theme of that name, the user's in dir before a built-in one,
// or the one in the file that name is the path of. No name means Auto.
func Load(name, dir string) (Theme, error) {
	for _, path := range yamlfile.List(dir) {
		if stem(path) == name {
			return read(path)
		}
	}
	if filepath.Ext(name) != "" {
		return read(name)
	}
	return loadBuiltIn(name, Names(dir))
}

func read(path string) (Theme, error) {
	var doc document
	file, err := yamlfile.Read(path, &doc)
	if err != nil {
		return Theme{}, err
	}
	base, err := loadBuiltIn(doc.Base, builtInNames())
	if err != nil {
		return Theme{}, file.Errorf(yamlfile.Path{"base"}, "%w", err)
	}
	return doc.layOver(base, file)
}

func loadBuiltIn(name string, known []string) (Theme, error) {
	switch name = strings.ToLower(name); name {
	case "", Auto:
		return automatic()
	case "colourblind", "colour-blind", "color-blind":
		name = "colorblind"
	}
	data, err := builtIn.ReadFile(name + ".yaml")
	if err != nil {
		return Theme{}, fmt.Errorf("theme %q does not exist; %s", name, plain.Suggest(name, known))
	}
	var doc document
	file, err := yamlfile.Decode(name+".yaml", data, &doc)
	if err != nil {
		return Theme{}, err
	}
	if doc.Base == "" {
		// The root of every theme, and all that shows on a colourless terminal.
		theme, err := doc.layOver(Theme{}, file)
		theme[Colourless] = theme[Undetected]
		return theme, err
	}
	base, err := loadBuiltIn(doc.Base, known)
	if err != nil {
		return Theme{}, err
	}
	return doc.layOver(base, file)
}

func automatic() (Theme, error) {
	var auto Theme
	for backdrop, name := range []string{Undetected: "terminal", Dark: "dark", Light: "light", Colourless: "monochrome"} {
		theme, err := loadBuiltIn(name, nil)
		if err != nil {
			return Theme{}, err
		}
		auto[backdrop] = theme[backdrop]
	}
	return auto, nil
}

func (d document) layOver(theme Theme, file yamlfile.File) (Theme, error) {
	if err := file.CheckVersion(d.Version, formatVersion); err != nil {
		return Theme{}, err
	}
	for _, section := range []struct {
		key       string
		looks     map[string]look
		backdrops []Backdrop
	}{
		{"roles", d.Roles, []Backdrop{Undetected, Dark, Light}},
		{"on_dark", d.OnDark, []Backdrop{Dark}},
		{"on_light", d.OnLight, []Backdrop{Light}},
	} {
		for _, name := range slices.Sorted(maps.Keys(section.looks)) {
			at := yamlfile.Path{section.key, name}
			role := slices.Index(roleNames, strings.ToLower(strings.ReplaceAll(name, "-", "_")))
			if role < 0 {
				return Theme{}, file.Errorf(at, "%q is not a role; %s", name, plain.Suggest(name, roleNames))
			}
			sequence, err := section.looks[name].sequence(file, at)
			if err != nil {
				return Theme{}, err
			}
			for _, backdrop := range section.backdrops {
				theme[backdrop][role] = sequence
			}
		}
	}
	return theme, nil
}
