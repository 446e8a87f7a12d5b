// Package plain words things for a terminal, and keeps text from users, metrics
// and logs harmless there.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s as one line with no control or direction-changing characters.
// White space becomes a space; the rest become U+FFFD, so that they stay visible.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t', r == '\n', r == '\r', r == '\u2028', r == '\u2029':
			return ' '
		case steersTerminal(r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// JSON escapes, in encoded JSON, the characters that a terminal would obey and
// that the encoder leaves as they are. The value stays the same.
func JSON(encoded string) string {
	var out strings.Builder
	for {
		at := strings.IndexFunc(encoded, func(r rune) bool { return r > '~' && steersTerminal(r) })
		if at < 0 {
			return out.String() + encoded
		}
		r, size := utf8.DecodeRuneInString(encoded[at:])
		fmt.Fprintf(&out, `%s\u%04x`, encoded[:at], r)
		encoded = encoded[at+size:]
	}
}

func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// Clip cuts text to at most so many bytes, and marks the cut.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
