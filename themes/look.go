package themes

import (
	"errors"
	"fmt"
	"image/color"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/yamlfile"
)

// A look is a role's color, background and style. It is a map so that a key
// whose value YAML took for a comment, as in `color: #ff0000`, is noticed.
type look map[string]string

var attributes = map[string]func(ansi.Style) ansi.Style{
	"bold":      ansi.Style.Bold,
	"faint":     ansi.Style.Faint,
	"italic":    func(s ansi.Style) ansi.Style { return s.Italic(true) },
	"underline": func(s ansi.Style) ansi.Style { return s.Underline(true) },
	"reverse":   func(s ansi.Style) ansi.Style { return s.Reverse(true) },
}

func (l look) sequence(file yamlfile.File, at yamlfile.Path) (string, error) {
	if l == nil {
		return "", file.Errorf(at, `the role is empty; # starts a comment, so write {color: "#ff5f5f"}, or {} for plain text`)
	}
	var style ansi.Style
	for _, key := range slices.Sorted(maps.Keys(l)) {
		var err error
		if style, err = apply(style, strings.ToLower(key), strings.ToLower(strings.TrimSpace(l[key]))); err != nil {
			return "", file.Errorf(at.To(key), "%w", err)
		}
	}
	if len(style) == 0 {
		return "", nil
	}
	return style.String(), nil
}

func apply(style ansi.Style, key, value string) (ansi.Style, error) {
	switch key {
	case "color", "colour":
		c, err := parseColor(value)
		return style.ForegroundColor(c), err
	case "background":
		c, err := parseColor(value)
		return style.BackgroundColor(c), err
	case "style":
		for word := range strings.FieldsSeq(strings.ReplaceAll(value, ",", " ")) {
			set, ok := attributes[word]
			if !ok {
				return nil, fmt.Errorf("%q is not a style; %s", word, plain.Suggest(word, slices.Sorted(maps.Keys(attributes))))
			}
			style = set(style)
		}
		return style, nil
	}
	return nil, fmt.Errorf("unknown key %q in a role; %s", key, plain.Suggest(key, []string{"color", "background", "style"}))
}

var (
	colorNames = []string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}
	hexColor   = regexp.MustCompile(`^#([0-9a-f]{3}){1,2}$`)
)

func parseColor(value string) (color.Color, error) {
	if i := slices.Index(colorNames, value); i >= 0 {
		value = strconv.Itoa(i)
	}
	if _, err := strconv.ParseUint(value, 10, 8); err == nil && len(value) <= 3 || hexColor.MatchString(value) {
		return lipgloss.Color(value), nil
	}
	if value == "" {
		return nil, errors.New(`a colour is missing; # starts a comment, so put it in quotes: "#ff5f5f"`)
	}
	return nil, fmt.Errorf(`%q is not a colour; use "#rrggbb", 0 to 255, or one of %s`, value, strings.Join(colorNames, ", "))
}
