package txn

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	masked = "[masked]"
	// A secret shorter than minRepeated is too like other text to be masked wherever it recurs.
	minRepeated = 4
)

var (
	// colourCode is a terminal's control sequence, as it is or as JSON, a shell or syslog escapes it.
	colourCode = regexp.MustCompile(`(?:\x1b|\\+(?:u001[bB]|x1[bB]|033)|#033)(?:\[[0-9;:?]*[A-Za-z]|\(B)`)
	// needlessEscape is a printable character that a JSON encoder chose to escape.
	needlessEscape = regexp.MustCompile(`(\\+)(?:u00([2-7][0-9a-fA-F])|/)`)
)

// Mask hides the tokens and passwords in text, except for keep, the ID that was
// asked for. It drops colour codes, which can part a secret from its name.
func Mask(text, keep string) string {
	text, _ = mask(text, keep)
	return text
}

// mask also returns what it hid.
func mask(text, keep string) (safe string, secrets []string) {
	if strings.Contains(text, "\x1b") || strings.Contains(text, `\`) || strings.Contains(text, "#033") {
		text = colourCode.ReplaceAllLiteralString(text, "")
	}
	read := unescape(text)
	var out strings.Builder
	copied := 0
	for at := 0; at < len(read.text); {
		if !inTraitWord[read.text[at]] {
			at += escapeLength(read.text[at:])
			continue
		}
		start := at
		for at < len(read.text) && inTraitWord[read.text[at]] {
			at++
		}
		from, to := secretAt(read.text, start, at)
		if from < to && read.text[from:to] != keep {
			out.WriteString(text[copied:max(copied, min(read.origin(from), len(text)))])
			out.WriteString(masked)
			copied, at, secrets = max(copied, min(read.origin(to), len(text))), max(at, to), append(secrets, read.text[from:to])
		}
	}
	if copied == 0 {
		return text, nil
	}
	return out.String() + text[copied:], secrets
}

// An unescaped text has its needless escapes undone.
type unescaped struct {
	text string
	// shifts has the end of each, here and in the original.
	shifts [][2]int
}

func unescape(text string) (u unescaped) {
	if !strings.Contains(text, `\u00`) && !strings.Contains(text, `\/`) {
		return unescaped{text: text}
	}
	var out strings.Builder
	copied := 0
	for _, m := range needlessEscape.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[copied:m[0]])
		c := uint64('/')
		if m[4] >= 0 {
			c, _ = strconv.ParseUint(text[m[4]:m[5]], 16, 7) // the pattern allows nothing else
		}
		if c == '"' || c == '\\' { // these stay escaped, as deeply as they were
			out.WriteString(strings.Repeat(`\`, 2*(m[3]-m[2])-1))
		}
		out.WriteByte(byte(c))
		copied, u.shifts = m[1], append(u.shifts, [2]int{out.Len(), m[1]})
	}
	u.text = out.String() + text[copied:]
	return u
}

// origin returns where an offset is in the original.
func (u unescaped) origin(at int) int {
	i, _ := slices.BinarySearchFunc(u.shifts, at+1, func(shift [2]int, at int) int { return shift[0] - at })
	if i == 0 {
		return at
	}
	last := u.shifts[i-1]
	return last[1] + at - last[0]
}

// Masked returns the record with its tokens and passwords hidden, except for keep.
// What is hidden in its message or detail is hidden in every field.
func (r Record) Masked(keep string) Record {
	var inMessage, inDetail []string
	r.Message, inMessage = mask(r.Message, keep)
	r.Detail, inDetail = mask(r.Detail, keep)
	secrets := slices.DeleteFunc(append(inMessage, inDetail...), func(secret string) bool {
		return len(secret) < minRepeated || strings.Contains(keep, secret)
	})
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := []string{masked, masked}
	for _, secret := range secrets {
		pairs = append(pairs, secret, masked)
	}
	repeats := strings.NewReplacer(pairs...)
	r.IDs = slices.Clone(r.IDs)
	others := []*string{&r.Text, &r.Service, &r.Code}
	for i := range r.IDs {
		others = append(others, &r.IDs[i])
	}
	for _, field := range others {
		*field = Mask(*field, keep)
	}
	if len(secrets) > 0 {
		for _, field := range append(others, &r.Message, &r.Detail) {
			*field = repeats.Replace(*field)
		}
	}
	return r
}
