package txn

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// traitBytes is how much of a record is looked at for its traits.
const traitBytes = 4 << 10

// traits are what a line says of its request, read alike from JSON, logfmt and
// prose. Browsing reads them from every line, so they take one pass and no parser.
type traits struct {
	duration time.Duration
	status   int
	// atStart is set for the access logs that give the time at which a request came.
	atStart bool
	// alarm is set if the line may have an error's level, and shedding if it speaks of turning load away.
	alarm, shedding bool
	code            string
	// ids has trace IDs first. bare has those that only look like one.
	ids, bare []string
}

var inTraitWord = func() (in [256]bool) {
	for c := range 256 {
		in[c] = c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c == '-' || c == '.' || c >= 0x80
	}
	return in
}()

// readTraits leaves out the IDs and the code unless thorough.
func readTraits(text string, thorough bool) (t traits) {
	text = text[:min(len(text), traitBytes)]
	var parent, previous string
	for at, keyed := 0, false; at < len(text); {
		if c := text[at]; !inTraitWord[c] {
			switch at++; c {
			case ':', '=':
				keyed = true
			case '\\':
				at++
			case '{':
				keyed, parent, previous = false, previous, ""
			case '}':
				keyed, parent, previous = false, "", ""
			case ',', '&':
				keyed, previous = false, ""
			}
			continue
		}
		from := at
		for at < len(text) && inTraitWord[text[at]] {
			at++
		}
		word := text[from:at]
		if parent != "" && (previous == "id" && thorough || previous == "duration" && parent == "event") {
			previous = parent + "." + previous
		}
		if word[0] >= '0' && word[0] <= '9' {
			t.readNumber(previous, keyed, word, text[at:])
		} else {
			t.readWord(word, text, from)
		}
		if thorough {
			t.readName(previous, keyed, strings.TrimRight(word, "."))
		}
		previous, keyed = word, false
	}
	return t
}

// isOneOf compares with words in lower case.
func isOneOf(word string, words ...string) bool {
	for _, w := range words {
		if len(w) == len(word) && w[0] == word[0]|caseBit && strings.EqualFold(w, word) {
			return true
		}
	}
	return false
}

// endsIn compares the end of a key with a word in lower case, whatever separates the key's parts.
func endsIn(key, word string) (rest string, ok bool) {
	for ; word != ""; key = key[:len(key)-1] {
		switch {
		case key == "":
			return "", false
		case key[len(key)-1]|caseBit == word[len(word)-1]:
			word = word[:len(word)-1]
		case key[len(key)-1] != '_' && key[len(key)-1] > '.':
			return "", false
		}
	}
	return key, true
}

func endsInAny(key string, words ...string) bool {
	for _, word := range words {
		if key == "" || key[len(key)-1]|caseBit != word[len(word)-1] {
			continue
		}
		if _, ok := endsIn(key, word); ok {
			return true
		}
	}
	return false
}

func (t *traits) readWord(word, text string, from int) {
	after := text[from+len(word):]
	if word == "HTTP" && len(after) > 0 && after[0] == '/' {
		t.readAccess(text[:from], after)
		return
	}
	if last := word[len(word)-1] | caseBit; last == 'r' || last == 'l' || last == 'y' || last == 't' { // Monolog writes CHANNEL.LEVEL
		word = word[strings.LastIndexByte(word, '.')+1:]
	} else if word[len(word)-1] == '.' && len(word) > 1 {
		word = word[:len(word)-1]
	}
	switch word[0] | caseBit {
	case 'a', 'c', 'd', 'e', 'f', 'p':
		t.alarm = t.alarm || isOneOf(word, alarmNames...)
	case 's', 't', 'o', 'r':
		t.alarm = t.alarm || isOneOf(word, "severe")
		if isOneOf(word, "shed", "shedding", "throttled", "ratelimited", "rate-limited", "rate_limited", "load-shed", "load_shed") ||
			isOneOf(word, "rate") && strings.HasPrefix(after, " limit") {
			value := strings.TrimLeft(after, `\":= `)
			t.shedding = t.shedding || !strings.HasPrefix(value, "false") && !strings.HasPrefix(value, "null") && !strings.HasPrefix(value, "0")
		}
	}
}

func (t *traits) readNumber(key string, keyed bool, word, after string) {
	if key == "" || key[len(key)-1] <= '9' || len(word) > 20 {
		return
	}
	switch n := len(word); {
	case keyed && n == 3 && word[0] >= '1' && word[0] <= '5' && endsInAny(key, "status", "statuscode", "responsecode"):
		if status, err := strconv.Atoi(word); err == nil && t.status == 0 {
			t.status = status
		}
	case keyed && n <= 2 && endsInAny(key, "level", "severitynumber"):
		t.alarm = t.alarm || word == "50" || word == "60" || n == 2 && word >= "17" && word <= "24" && word != "20" || word == "20" && !endsInAny(key, "level")
	case t.duration == 0:
		t.duration = durationAt(key, keyed, word, after)
	}
}

// readName takes an ID or a code.
func (t *traits) readName(key string, keyed bool, word string) {
	const most, shortest = 8, 3
	if len(t.ids)+len(t.bare) >= most || len(word) < shortest || len(word) > 128 || isOneOf(word, "null", "none", "nil", "undefined", "unknown") || strings.Trim(word, "0-") == "" {
		return
	}
	trace, span, _ := strings.Cut(word, "-")
	switch m := len(word); {
	case m == 55 && traceparent.MatchString(word):
		t.ids = slices.Insert(t.ids, 0, word[3:35])
	case keyed && (endsInAny(key, "traceid") || isOneOf(key, "trace")):
		t.ids = slices.Insert(t.ids, 0, word)
	case keyed && endsInAny(key, "requestid", "reqid", "correlationid", "transactionid", "txnid", "txid"):
		t.ids = append(t.ids, word)
	case keyed && (isOneOf(key, "code") || endsInAny(key, "errorcode", "errcode", "messagecode", "msgcode")):
		t.code = word
	case keyed && endsInAny(key, "id"): // a span's, a user's or an event's
	case len(trace) == 32 && isHex(trace) && (span == "" || len(span) == 16):
		t.bare = append(t.bare, trace)
	case m == 36 && len(trace) == 8 && isHex(word):
		t.bare = append(t.bare, word)
	}
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF-") == "" }
