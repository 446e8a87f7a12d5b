package txn

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const maxIDBytes = 1024

// ErrBadID is wrapped by the error for text that cannot be searched for.
var ErrBadID = errors.New("the ID cannot be searched for")

type transactionID struct {
	text    string
	anyCase bool
	// spellings are the ID as typed, and as JSON encoders escape it.
	spellings []*needle
}

var traceparent = regexp.MustCompile(`(?i)^(?:"?traceparent"?\s*[:=]\s*)?"?[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}"?$`)

// quoted is a value as it is copied from JSON, YAML or logfmt.
var quoted = regexp.MustCompile(`^["'\x60]\s*([^"'\x60]*?)\s*["'\x60],?$`)

func parseID(text string) (*transactionID, error) {
	text = quoted.ReplaceAllString(strings.TrimSpace(text), "$1")
	switch {
	case text == "":
		return nil, fmt.Errorf("%w: it is empty; give a trace ID, a request ID or any text", ErrBadID)
	case len(text) > maxIDBytes:
		return nil, fmt.Errorf("%w: it is over %d bytes; give a part of it", ErrBadID, maxIDBytes)
	case strings.ContainsAny(text, "\r\n"):
		return nil, fmt.Errorf("%w: it has several lines; give one", ErrBadID)
	}
	if m := traceparent.FindStringSubmatch(text); m != nil {
		text = m[1]
	}
	hex := isHex(strings.TrimPrefix(text, "0x"))
	spellings := []string{
		text,
		escapeJSON(text, "", "", false),
		escapeJSON(text, "", "<>&", false),   // Go
		escapeJSON(text, "", "<>&='", false), // Gson
		escapeJSON(text, "", "", true),       // Python
		escapeJSON(text, "/", "", true),      // PHP
	}
	slices.Sort(spellings)
	id := &transactionID{text: text, anyCase: hex}
	for _, spelling := range slices.Compact(spellings) {
		id.spellings = append(id.spellings, newNeedle(spelling, hex))
	}
	return id, nil
}

func escapeJSON(text, withSlash, asNumber string, onlyASCII bool) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case strings.ContainsRune(`"\`+withSlash, r):
			out.WriteString(`\` + string(r))
		case strings.ContainsRune(asNumber, r), onlyASCII && r > unicode.MaxASCII:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// longestEscape is how far back standsAlone looks.
const longestEscape = 32

// margin is how much text around an offset decides whether the ID is there.
func (id *transactionID) margin() int {
	longest := 0
	for _, spelling := range id.spellings {
		longest = max(longest, len(spelling.text))
	}
	return longest + longestEscape
}

// offsetsIn yields each offset at which the ID stands whole in text, in no order.
func (id *transactionID) offsetsIn(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, spelling := range id.spellings {
			for at := spelling.index(text, 0); at >= 0; at = spelling.index(text, at+1) {
				if standsAlone(text[:at], text[at+len(spelling.text):]) && !yield(at) {
					return
				}
			}
		}
	}
}

func (id *transactionID) appendOffsets(offsets []int, block []byte, _ *dialect) []int {
	return slices.AppendSeq(offsets, id.offsetsIn(block))
}

func (id *transactionID) is(text string) bool {
	return text == id.text || id.anyCase && strings.EqualFold(text, id.text)
}

func (id *transactionID) mayBeIn(text string) bool {
	for range id.offsetsIn(readOnly(text)) {
		return true
	}
	return false
}

// separator is an escape that ends in a letter or digit but stands for neither:
// those of JSON, nginx, URLs and rsyslog, and a colour code.
var separator = regexp.MustCompile(`(?i)(\\[nrt]|(\\u00|\\x|%)([0-2][0-9a-f]|3[a-f]|[46]0|[57][b-f])|#01[125]|(\x1b|\\u001b|#033)\[[0-9;]*m)$`)

func standsAlone(before, after []byte) bool {
	if next, _ := utf8.DecodeRune(after); inWord(next) {
		return false
	}
	if previous, _ := utf8.DecodeLastRune(before); !inWord(previous) {
		return true
	}
	before = before[max(0, len(before)-longestEscape):]
	return bytes.ContainsAny(before, "\\%#\x1b") && separator.Match(before)
}

// inWord leaves out scripts with no case, which put no spaces around an ID.
func inWord(r rune) bool { return unicode.IsDigit(r) || unicode.IsLower(r) || unicode.IsUpper(r) }

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
