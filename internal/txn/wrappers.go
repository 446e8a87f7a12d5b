package txn

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

const (
	dockerStart  = `{"log":"`
	dockerStream = `","stream":"`
)

func (l *line) unwrapDocker() bool {
	if !strings.HasPrefix(l.body, `{"log":`) {
		return false
	}
	var wrapper struct{ Log, Stream, Time string }
	if json.Unmarshal([]byte(l.body), &wrapper) != nil || wrapper.Stream == "" {
		return false
	}
	l.splittable = strings.HasPrefix(l.body, dockerStart) && strings.Contains(l.body, dockerStream)
	l.partial = l.splittable && !strings.HasSuffix(wrapper.Log, "\n")
	l.body, l.stream = strings.TrimRight(wrapper.Log, "\r\n"), wrapper.Stream
	l.stamp, _, _ = findStamp(wrapper.Time)
	return true
}

// unwrapCRI reads TIME STREAM TAG TEXT, where the tag is F for full or P for partial.
func (l *line) unwrapCRI() bool {
	when, rest, _ := strings.Cut(l.body, " ")
	stream, rest, _ := strings.Cut(rest, " ")
	tag, body, _ := strings.Cut(rest, " ")
	if stream != "stdout" && stream != "stderr" || tag != "F" && tag != "P" {
		return false
	}
	l.body, l.stream, l.splittable, l.partial = body, stream, true, tag == "P"
	l.stamp, _, _ = findStamp(when)
	return true
}

// joinFragments puts split lines together again, each within one wrapper.
func joinFragments(lines []line) (raws, bodies []string) {
	var raw, body []string
	for i, l := range lines {
		text := l.raw
		goesOn := l.partial && i+1 < len(lines)
		docker := strings.HasPrefix(text, dockerStart)
		if docker && goesOn {
			text = text[:strings.LastIndex(text, dockerStream)]
		}
		if len(raw) > 0 && docker {
			text = strings.TrimPrefix(text, dockerStart)
		} else if len(raw) > 0 {
			text = l.body
		}
		raw, body = append(raw, text), append(body, l.body)
		if !goesOn {
			raws, bodies = append(raws, strings.Join(raw, "")), append(bodies, withoutColours(strings.Join(body, "")))
			raw, body = raw[:0], body[:0]
		}
	}
	return raws, bodies
}

// prefix is what Compose, grep and kubectl put before the lines of each source.
var prefix = regexp.MustCompile(`^(?:([A-Za-z][\w.-]*?)(?:[_-]\d+)? +\|(?: |$)|([\w./-]+\.log(?:[.-]\d+)?(?:\.gz)?):(?:\d+:(?:$|\B))?|\[pod/[\w.-]+/([\w.-]+)\] )`)

func (l *line) unwrapPrefix() {
	head := l.body[:min(len(l.body), headerBytes)]
	if !strings.Contains(head, " |") && !strings.Contains(head, ".log") && !strings.HasPrefix(head, "[pod/") {
		return
	}
	m := prefix.FindStringSubmatch(head)
	if m == nil || levelNamed(m[1]) != "" {
		return
	}
	l.body, l.stream, l.service = l.body[len(m[0]):], strings.TrimSpace(m[0]), m[1]+m[3]
	if m[2] != "" {
		l.service = stemOf(m[2])
	}
}

// unwrapTimestamp reads what --timestamps adds in Docker and kubectl.
func (l *line) unwrapTimestamp() {
	const width = len("2006-01-02T15:04:05.000000000Z")
	if when, body, _ := strings.Cut(l.body, " "); len(when) == width && when[width-1] == 'Z' {
		if stamp, from, _ := findStamp(when); stamp.found && from == 0 {
			l.stamp, l.body = stamp, body
		}
	}
}

var (
	syslog5424 = regexp.MustCompile(`^<(\d{1,3})>1 (\S+) (\S+) (\S+) \S+ \S+ (?:- ?)?\x{feff}?`)
	syslog3164 = regexp.MustCompile(`^(?:<(\d{1,3})>)?([A-Z][a-z]{2} [ \d]\d [\d:.]{8,15}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)) (?:([\w.-]+) )?([\w./@-]+)(\[\d+\])?:(?: |$)`)
	severities = [8]string{"FATAL", "FATAL", "FATAL", "ERROR", "WARN", "INFO", "INFO", "DEBUG"}
)

func (l *line) unwrapSyslog() {
	head := l.body[:min(len(l.body), headerBytes)]
	m := syslog5424.FindStringSubmatch(head)
	if m == nil {
		if m = syslog3164.FindStringSubmatch(head); m == nil || m[3] == "" && m[5] == "" {
			return
		}
	}
	host, program := m[3], m[4]
	if levelNamed(host) != "" || levelNamed(program) != "" { // an application's own header
		return
	}
	if priority, err := strconv.Atoi(m[1]); err == nil {
		l.level = severities[priority%8]
	}
	if !l.stamp.found {
		l.stamp, _, _ = findStamp(m[2])
	}
	l.body, l.service = l.body[len(m[0]):], cmp.Or(strings.Trim(program, "-"), l.service)
}
