package txn

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// headerBytes is how much of a line is looked at for its time and level.
const headerBytes = 256

// A role is the part that a line can play in a record.
type role int

const (
	// plainLine goes on from an open head, and otherwise stands alone.
	plainLine role = iota
	// traceLine goes on from anything.
	traceLine
	// openHead starts a record whose message may have further lines.
	openHead
	// closedHead starts a record that escapes its own line breaks.
	closedHead
)

func (r role) starts() bool { return r >= openHead }

// A line is one line of a log, taken out of its wrappers.
type line struct {
	start, end int64
	// raw is the line as logged, and body is what the program itself wrote.
	raw, body string
	role      role

	// stream tells apart the writers whose lines are mixed in one file.
	stream         string
	service, level string
	stamp          stamp
	// splittable lines are a container runtime's, and partial ones go on in the next.
	splittable, partial bool
}

func parseLine(text string, d *dialect) line {
	afterHole := strings.HasPrefix(text, "\x00")
	text = strings.TrimLeft(strings.TrimRight(text, "\r\n"), "\x00\ufeff")
	l := line{raw: text, body: text}
	if !l.unwrapDocker() && !l.unwrapCRI() {
		if l.body = withoutColours(l.body); !d.starts(l.body) {
			l.unwrapPrefix()
			l.unwrapTimestamp()
			l.unwrapSyslog()
		}
	}
	if l.role = d.roleOf(withoutColours(l.body)); afterHole && !l.role.starts() {
		l.role = closedHead
	}
	return l
}

func withoutColours(text string) string {
	if strings.Contains(text, "\x1b") {
		return ansi.Strip(text)
	}
	return text
}

var (
	traceText = regexp.MustCompile(`^(Caused by|Traceback \(|During handling of|The above exception|goroutine \d+ \[|created by |\[signal |--- End of|#\d+ |\.\.\. \d+ |[}\])],?$|[\w.$]+(Error|Exception|Throwable)(:|$)|[\w./*()\[\]-]+\.[\w.]+\(.*\)$)`)
	entryKey  = regexp.MustCompile(`(?i)(time|timestamp|ts|@t|level|severity|msg|message|resourceLogs)"\s*:`)
)

func (d *dialect) roleOf(body string) role {
	if d.starts(body) {
		return openHead
	}
	head := body[:min(len(body), headerBytes)]
	text := strings.TrimLeftFunc(head, unicode.IsSpace)
	if text == "" {
		return traceLine
	}
	stamp, from, _ := findStamp(text)
	if len(text) < len(head) && (from > 0 || !stamp.hasDate) {
		return traceLine
	}
	switch {
	case strings.Contains(text, "\x00"):
		return closedHead
	case text[0] == '{':
		if len(body) > headerBytes || entryKey.MatchString(text) {
			return closedHead
		}
		return plainLine
	case startsLogfmt(text) && (stamp.found || strings.Contains(text, "level=") || strings.Contains(text, "msg=")):
		return closedHead
	case stamp.found && from == 0:
		return openHead
	case traceText.MatchString(text):
		return traceLine
	case stamp.found && leadsToStamp(text[:from]):
		if strings.Contains(text, ` HTTP/`) {
			return closedHead
		}
		return openHead
	case strings.HasPrefix(text, "Exception in thread "):
		return openHead
	}
	if level, at, _ := findLevel(text); level != "" && at == 0 {
		return openHead
	}
	return plainLine
}

// leadsToStamp tells a header, such as a level or a client's address, from
// prose that mentions a time.
func leadsToStamp(before string) bool {
	if strings.HasSuffix(before, "[") {
		return true
	}
	words := strings.Fields(before)
	for _, word := range words {
		name := len(words) == 1 && !strings.HasSuffix(word, ":") && !strings.Contains(word, `"`)
		if !name && word[0] != '[' && levelNamed(strings.Trim(word, ":")) == "" && strings.ContainsFunc(word, unicode.IsLower) {
			return false
		}
	}
	return true
}
