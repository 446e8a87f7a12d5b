package txn

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// varying is a quoted value, a key's value, an address of mail, a query, or a word with a digit.
	varying   = regexp.MustCompile(`([=\s(\[])(?:"[^"\s]*"|'[^'\s]*')|=[^\s",)\]]+|[\w.+-]+@[\w.-]+|\?\S+|[\w.:-]*\d(?:[\w.:-]*\w)?|\b[a-f]{8,}\b`)
	exception = regexp.MustCompile(`(?m)^(?:Caused by: )?([\w.$]+(?:Error|Exception))\b`)
)

// patternOf returns what a record has in common with others from the same line of code.
func patternOf(r Record) string {
	const most = 300
	words := strings.Fields(strings.ReplaceAll(Mask(r.Message[:min(len(r.Message), most)], ""), masked, "*"))
	if status := strconv.Itoa(r.Status); len(words) >= 3 && words[2] == status { // METHOD PATH STATUS
		return words[0] + " " + generalise(words[1]) + " " + status
	}
	pattern := generalise(strings.Join(words, " "))
	for line := range strings.Lines(r.Detail) {
		if line[0] == ' ' || line[0] == '\t' {
			continue
		}
		if m := exception.FindStringSubmatch(line[:min(len(line), most)]); m != nil && !strings.Contains(pattern, m[1]) {
			return pattern + " (" + m[1] + ")"
		}
	}
	return pattern
}

func generalise(text string) string {
	return varying.ReplaceAllStringFunc(text, func(match string) string {
		switch {
		case strings.HasSuffix(match, "Exception"), strings.HasSuffix(match, "Error"):
			return match
		case strings.ContainsAny(match[:1], "= ([?"):
			return match[:1] + "*"
		}
		return "*"
	})
}
