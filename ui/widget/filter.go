package widget

import (
	"regexp"
	"strings"
)

var escapeOrText = regexp.MustCompile(`\\.|[^\\]+`)

// matcher reads a filter as k9s does: a regular expression in any letter case,
// inverted by a leading !, or fuzzy within a word after -f. One that is not yet a whole
// expression is plain text. What it is given to match must be in lower case.
func matcher(filter string) func(string) bool {
	pattern, inverted := strings.CutPrefix(filter, "!")
	if letters, fuzzy := strings.CutPrefix(pattern, "-f "); fuzzy {
		pattern = ""
		for _, letter := range strings.TrimSpace(letters) {
			pattern += regexp.QuoteMeta(string(letter)) + `\S*`
		}
	}
	// (?i) would cost the search for a literal prefix, and ten times the time.
	re, err := regexp.Compile(escapeOrText.ReplaceAllStringFunc(pattern, func(part string) string {
		if part[0] == '\\' {
			return part
		}
		return strings.ToLower(part)
	}))
	if err != nil {
		re = regexp.MustCompile(regexp.QuoteMeta(strings.ToLower(pattern)))
	}
	return func(text string) bool { return pattern == "" || re.MatchString(text) != inverted }
}
