package txn

import (
	"strconv"
	"strings"
	"time"
)

var (
	durationKeys = []string{"duration", "elapsed", "latency", "took", "time", "taken", "dur"}
	unitSuffixes = []struct {
		name string
		unit time.Duration
	}{
		{"ms", time.Millisecond}, {"millis", time.Millisecond}, {"milliseconds", time.Millisecond}, {"msec", time.Millisecond},
		{"us", time.Microsecond}, {"micros", time.Microsecond}, {"ns", time.Nanosecond}, {"nanos", time.Nanosecond},
		{"seconds", time.Second}, {"secs", time.Second}, {"sec", time.Second}, {"s", time.Second},
	}
)

// durationAt reads a number as a duration if the word before it says so, and
// something gives its unit. Loggers disagree on the unit of a bare "duration".
func durationAt(key string, keyed bool, number, after string) time.Duration {
	if number = strings.TrimRight(number, "."); isOneOf(key, "in", "after", "took") || keyed && endsInAny(key, durationKeys...) {
		if strings.HasPrefix(after, " ms") {
			number += "ms"
		}
		if number[len(number)-1] == 's' {
			d, _ := time.ParseDuration(number) // zero if it is none
			return plausible(d)
		}
	}
	if !keyed || number[len(number)-1] > '9' {
		return 0
	}
	for _, suffix := range unitSuffixes {
		if suffix.name[len(suffix.name)-1] != key[len(key)-1]|caseBit {
			continue
		}
		if rest, ok := endsIn(key, suffix.name); ok {
			if rest = strings.TrimRight(rest, "_-."); endsInAny(rest, durationKeys...) && !endsInAny(rest, "uptime", "waittime", "lifetime") {
				return scaled(number, suffix.unit)
			}
		}
	}
	switch {
	case isOneOf(key, "request_time", "rt"): // nginx
		return scaled(number, time.Second)
	case key == "responseTime": // pino
		return scaled(number, time.Millisecond)
	case key == "event.duration": // ECS
		return scaled(number, time.Nanosecond)
	}
	return 0
}

func scaled(number string, unit time.Duration) time.Duration {
	n, _ := strconv.ParseFloat(number, 64) // zero if it is none
	return plausible(time.Duration(min(n*float64(unit), 1e18) + 0.5))
}

// plausible leaves out what is more likely a point in time.
func plausible(d time.Duration) time.Duration {
	if d < 0 || d > 24*time.Hour {
		return 0
	}
	return d
}

// readAccess reads an access log's line from the text on both sides of "HTTP".
func (t *traits) readAccess(before, after string) {
	version, after, _ := strings.Cut(after, `"`)
	if len(version) > len(`/1.1\`) {
		return
	}
	if t.readHAProxy(before) {
		return
	}
	var buffer [8]string
	words := buffer[:0]
	for word := range strings.FieldsSeq(after) {
		if words = append(words, word); len(words) == cap(words) {
			break
		}
	}
	if len(words) < 2 || len(words[0]) > 3 || !isDigits(words[0]) {
		return
	}
	t.status, _ = strconv.Atoi(words[0])
	if !strings.HasPrefix(before[max(0, strings.IndexByte(before, ']')-1):], "Z] ") {
		if last := after[strings.LastIndexByte(after, ' ')+1:]; strings.IndexByte(last, '.') == len(last)-4 { // nginx's $request_time
			t.duration = scaled(last, time.Second)
		}
		return
	}
	// Envoy has flags, then any details, then the bytes each way and the duration.
	t.atStart, t.shedding = true, t.shedding || strings.Contains(words[1], "UO") || words[1] == "RL" || words[1] == "OM"
	for i := 2; i+2 < len(words); i++ {
		if isDigits(words[i]) && isDigits(words[i+1]) {
			t.duration = scaled(words[i+2], time.Millisecond)
			return
		}
	}
}

// readHAProxy reads TR/Tw/Tc/Tr/Ta STATUS BYTES COOKIE COOKIE STATE.
func (t *traits) readHAProxy(text string) bool {
	since := -1
	for word := range strings.FieldsSeq(text) {
		switch {
		case since >= 0:
			if since++; since == 1 {
				t.status, _ = strconv.Atoi(word)
				t.alarm = t.alarm || t.status < 0
			} else if since == 5 {
				t.shedding = t.shedding || strings.HasPrefix(word, "PR") && t.status == 503
				return true
			}
		case len(word) >= 9 && word[0] <= '9' && strings.Count(word, "/") == 4 && strings.Trim(word, "0123456789/+-") == "":
			since, t.atStart, t.duration = 0, true, scaled(word[strings.LastIndexByte(word, '/')+1:], time.Millisecond)
		}
	}
	return false
}
