package plain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest gives the next step after a name that is not among the choices: the likely
// one if it looks misspelt, otherwise all of them.
func Suggest[Name ~string](given Name, choices []Name) string {
	name, known := string(given), make([]string, len(choices))
	for i, choice := range choices {
		known[i] = string(choice)
	}
	best := Likely(name, known)
	const most = 20
	switch {
	case best != "":
		return "did you mean " + best + "?"
	case len(known) == 0:
		return "there are none to choose from"
	case len(known) > most:
		return "use one of " + strings.Join(known[:most], ", ") + ", ..."
	}
	return "use one of " + strings.Join(known, ", ")
}

// Likely returns the known name that name looks like a misspelling of, if any.
func Likely(name string, known []string) string {
	best, distance := "", len(name)/3+2
	for _, candidate := range known {
		if len(name) > 2*len(candidate)+2 {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < distance {
			best, distance = candidate, d
		}
	}
	return best
}

// List joins names, cutting a long list short.
func List(names []string) string {
	const most = 6
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}

// Once adds the lines that are not there yet.
func Once(lines []string, more ...string) []string {
	for _, line := range more {
		if line != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Count writes "1 file" or "3 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
