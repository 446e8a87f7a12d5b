package txn

import "strings"

var levels = [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

// alarmNames are the names of ERROR and FATAL, but for Java's SEVERE.
var alarmNames = []string{"error", "err", "erro", "eror", "fatal", "ftl", "fata", "critical", "crit", "alert", "emerg", "emergency", "panic", "dpanic"}

func levelNamed(name string) string {
	switch strings.ToUpper(name) {
	case "TRACE", "TRC", "TRCE", "VERBOSE", "FINEST", "FINER":
		return "TRACE"
	case "DEBUG", "DBG", "DBUG", "DEBU", "FINE":
		return "DEBUG"
	case "INFO", "INF", "INFORMATION", "NOTICE":
		return "INFO"
	case "WARN", "WRN", "WARNING":
		return "WARN"
	case "ERROR", "ERR", "ERRO", "EROR", "SEVERE":
		return "ERROR"
	case "FATAL", "FTL", "FATA", "CRITICAL", "CRIT", "ALERT", "EMERG", "EMERGENCY", "PANIC", "DPANIC":
		return "FATAL"
	}
	return ""
}

// findLevel returns the level among the first words of text, and its extent. In
// lower case it must be set off from the message, or it is a word of it.
func findLevel(text string) (level string, from, to int) {
	const mostWords, marks = 8, " \t[]():|,<>"
	text = text[:min(len(text), headerBytes)]
	for range mostWords {
		start := len(text) - len(strings.TrimLeft(text[to:], marks))
		length := strings.IndexAny(text[start:]+" ", marks)
		name, first := text[start:start+length], to == 0
		from, to = to, start+length
		setOff := to < len(text) && (text[to] == ']' || first && name == strings.ToLower(name) && (text[to] == '\t' || text[to] == ':'))
		name, _, _ = strings.Cut(name, "/")              // Celery writes LEVEL/PROCESS
		name = name[strings.LastIndexByte(name, '.')+1:] // Monolog writes CHANNEL.LEVEL
		if level = levelNamed(name); level != "" && (setOff || name == strings.ToUpper(name)) {
			return level, from, to
		}
	}
	return "", 0, 0
}

func levelOfStatus(status string) string {
	switch {
	case strings.HasPrefix(status, "5"), status == "-1":
		return "ERROR"
	case strings.HasPrefix(status, "4"):
		return "WARN"
	}
	return "INFO"
}
