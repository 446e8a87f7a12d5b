package gate

import (
	"net/http"
	"strconv"
	"time"
)

// maxTimeout is the longest deadline that is read or passed on.
const maxTimeout = 24 * time.Hour

var grpcUnits = map[byte]time.Duration{
	'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond,
}

// readTimeout returns how long the caller will wait, if it says so.
func readTimeout(h http.Header) (time.Duration, bool) {
	digits, unit := first(h, HeaderTimeout), time.Millisecond
	if text := first(h, headerGRPCTimeout); text != "" {
		digits, unit = text[:len(text)-1], grpcUnits[text[len(text)-1]]
	}
	if digits == "" || unit == 0 {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || time.Duration(n) > maxTimeout/unit {
		return 0, false
	}
	return time.Duration(n) * unit, true
}

// passDeadline tells the next hop how much of the deadline is left.
func passDeadline(r *http.Request) {
	deadline, ok := r.Context().Deadline()
	if !ok {
		return
	}
	left := strconv.FormatInt(min(max(time.Until(deadline), 0), maxTimeout).Milliseconds(), 10)
	r.Header[HeaderTimeout] = []string{left}
	if isGRPC(r) {
		r.Header[headerGRPCTimeout] = []string{left + "m"}
	}
}
