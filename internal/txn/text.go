package txn

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// These three match what follows the time.
	haproxyAccess = regexp.MustCompile(`^\] \S+ (\S+/\S+) (?:[+-]?\d+/){4}\+?(-?\d+) (-?\d+) \S+ \S+ \S+ (\S{4}) .*"(\S+ \S+)[^"]*"`)
	webAccess     = regexp.MustCompile(`^\] "(\S+ \S+)[^"]*" (\d{1,3}) ?(.*)`)
	spring        = regexp.MustCompile(`^\s+[A-Z]+ +(?:\[(?:([^\],]*),[^\],]*,)?[^\]]*\] +)?(?:\d+ +)?--- ((?:\[[^\]]*\] +)+)\S+ *: ?`)

	sleuthService = regexp.MustCompile(`^ *\[([A-Za-z][\w.-]*),[0-9a-f]*,[0-9a-f]*(?:,\w*)?\]`)
	correlation   = regexp.MustCompile(`^([0-9a-f]{16,32}-[0-9a-f]{16}|[ -]*|[\w.-]*,.*)$`)
	klogLevels    = map[string]string{"I": "INFO", "W": "WARN", "E": "ERROR", "F": "FATAL"}
)

// parseText reads the first line of a record that is neither JSON nor logfmt.
func parseText(text string) parsed {
	when, from, to := findStamp(text)
	before, after := text[:from], text[to:]
	if when.found && !leadsToStamp(before) {
		// The time is within the message. It serves only a line with no header at all.
		if level, _, _ := findLevel(before); level != "" && text[0] != '{' || !when.hasDate {
			when = stamp{}
		}
		before, after = "", text
	}
	r := parsed{stamp: when}
	head := after[:min(len(after), 2*maxMessageBytes)]
	if m := haproxyAccess.FindStringSubmatch(head); m != nil {
		r.Level, r.Message = levelOfStatus(m[3]), m[5]+" "+m[3]+" "+m[1]+" "+m[2]+"ms "+m[4]
	} else if m := webAccess.FindStringSubmatch(head); m != nil {
		r.Level, r.Message = levelOfStatus(m[2]), m[1]+" "+m[2]+" "+m[3]
	} else if m := spring.FindStringSubmatch(head); m != nil {
		r.Level, _, _ = findLevel(head)
		r.Service, r.Message = cmp.Or(m[1], springApplication(m[2])), after[len(m[0]):]
	} else {
		r.Level, r.Message = levelAndMessage(before, after)
		r.Service = serviceIn(r.Message)
	}
	if f, rest, ok := jsonFields(r.Message); ok && rest == "" {
		inner := f.record(r.Message)
		inner.Level, inner.Service = cmp.Or(r.Level, inner.Level), cmp.Or(r.Service, inner.Service)
		if r.stamp.found {
			inner.stamp = r.stamp
		}
		return inner
	}
	return r
}

// springApplication reads [APPLICATION] [THREAD] [TRACE-SPAN], of which only the thread is always there.
func springApplication(brackets string) string {
	names := strings.Split(strings.Trim(brackets, "[ ")+" ", "] ")
	if len(names) < 3 || correlation.MatchString(strings.TrimLeft(names[1], "[ ")) {
		return ""
	}
	return names[0]
}

// levelAndMessage reads the text on both sides of a record's time.
func levelAndMessage(before, after string) (level, message string) {
	const marks = " \t]:|-"
	message = strings.TrimLeft(after, marks)
	if level, _, _ = findLevel(before); level != "" {
		return level, message
	}
	if level = klogLevels[before]; level != "" {
		return level, message
	}
	level, from, to := findLevel(message)
	// Words before the level are a thread or a logger if they are set off from it.
	if level != "" && (from == 0 || strings.ContainsAny(message[:to], "[|") || strings.HasSuffix(message[:from], " -")) {
		return level, strings.TrimLeft(message[to:], marks)
	}
	if before = strings.TrimRight(before, "[ "); before != "" {
		message = before + " " + message
	}
	return level, message
}

// serviceIn finds the service among the fields that follow a message, as slog
// and zap write them, or in the brackets that Sleuth puts before it.
func serviceIn(message string) string {
	if m := sleuthService.FindStringSubmatch(message); m != nil {
		return m[1]
	}
	if at := strings.Index(message, "\t{"); at >= 0 {
		if f, _, ok := jsonFields(message[at+1:]); ok {
			return f.first(serviceKeys...)
		}
	}
	if !strings.Contains(message, "=") {
		return ""
	}
	return logfmtFields(message).first(serviceKeys...)
}
