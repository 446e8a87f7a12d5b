package themes

import (
	"image/color"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
)

func load(t *testing.T, text string) (Theme, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "mine.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(Names(dir), "mine") {
		t.Errorf("Names lists %v", Names(dir))
	}
	return Load("mine", dir)
}

func TestAUserThemeChangesOnlyWhatItNames(t *testing.T) {
	const text = "roles:\n  critical: {color: '#FF0000', style: bold underline}\non_light:\n  in-force:\n    background: 17\n"
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n")} {
		got, err := load(t, saved)
		want, _ := Load(Auto, "")
		for _, backdrop := range []Backdrop{Undetected, Dark, Light} {
			want[backdrop][Critical] = "\x1b[38;2;255;0;0;1;4m"
		}
		if want[Light][InForce] = "\x1b[48;5;17m"; err != nil || got != want {
			t.Errorf("%q gives %q, %v\nwant %q", saved, got, err, want)
		}
	}
}

func TestMistakesNameTheLineAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"roles:\n  critcal: {color: red}":         `mine.yaml:2: "critcal" is not a role; did you mean critical?`,
		"roles:\n  ok:\n    color: #00ff00":       `mine.yaml:3: a colour is missing; # starts a comment`,
		"roles:\n  ok: #00ff00":                   `mine.yaml:2: the role is empty; # starts a comment`,
		"roles:\n  ok: {color: 256}":              `mine.yaml:2: "256" is not a colour`,
		"roles:\n  ok: {color: 000011}":           `mine.yaml:2: "000011" is not a colour`,
		"roles:\n  ok: {colr: red}":               `did you mean color?`,
		"roles:\n  ok: {style: blod}":             `did you mean bold?`,
		"roles:\n  ok: green":                     `mine.yaml:2: ok must be a set of`,
		"base: mine":                              `mine.yaml:1: theme "mine" does not exist`,
		"version: 2":                              `upgrade spillway`,
		"roles:\n  ok: {color: \"1m\\e[2J\\e[\"}": `is not a colour`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestEveryBuiltInThemeShowsTheCursorWithoutColour(t *testing.T) {
	for _, name := range Names("") {
		theme, err := Load(name, "")
		if err != nil || theme[Colourless][Selected] != "\x1b[7m" || theme[Undetected][Text] != "" {
			t.Errorf("%s: %q, %v", name, theme, err)
		}
	}
}

// 4.5 is the contrast that WCAG asks of text.
func TestTextCanBeReadOnItsBackground(t *testing.T) {
	for _, name := range []string{Auto, "colorblind"} {
		theme, _ := Load(name, "")
		for backdrop, paper := range map[Backdrop]string{Dark: "#171717", Light: "#ffffff"} {
			for role, sequence := range theme[backdrop] {
				ink := regexp.MustCompile(`38;5;(\d+)`).FindStringSubmatch(sequence)
				if ink == nil || Role(role) == Border || Role(role) == Chart {
					continue
				}
				behind := paper
				if m := regexp.MustCompile(`48;5;(\d+)`).FindStringSubmatch(sequence); m != nil {
					behind = m[1]
				}
				a, b := luminance(lipgloss.Color(ink[1]))+0.05, luminance(lipgloss.Color(behind))+0.05
				if contrast := max(a/b, b/a); contrast < 4.5 {
					t.Errorf("%s on %s: %s has a contrast of %.1f", name, paper, roleNames[role], contrast)
				}
			}
		}
	}
}

func luminance(c color.Color) float64 {
	linear := func(v uint32) float64 {
		s := float64(v) / 0xffff
		if s <= 0.04045 {
			return s / 12.92
		}
		return math.Pow((s+0.055)/1.055, 2.4)
	}
	r, g, b, _ := c.RGBA()
	return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b)
}
