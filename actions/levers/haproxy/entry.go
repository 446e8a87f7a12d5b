package haproxy

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/haproxy"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/runbooks"
)

var mapOf = map[runbooks.Control]string{
	runbooks.BlockIP:        haproxy.BlockIPMap,
	runbooks.BlockUserAgent: haproxy.BlockUAMap,
	runbooks.BlockPath:      haproxy.BlockPathMap,
	runbooks.Throttle:       haproxy.ThrottleMap,
	runbooks.Drop:           haproxy.LeversMap,
	runbooks.StopBatch:      haproxy.LeversMap,
	runbooks.Degrade:        haproxy.LeversMap,
	runbooks.Restart:        haproxy.LeversMap, // its lock, which no rule reads
}

func perBackend(control runbooks.Control) bool { return mapOf[control] == haproxy.LeversMap }

func keyOf(setting actions.Setting) string {
	if perBackend(setting.Control) {
		return setting.Service + "/" + string(setting.Control)
	}
	return setting.Match
}

// settingOf is the reverse of keyOf, for a key in the map of that base name.
func settingOf(name, key string) (actions.Setting, bool) {
	for control, itsMap := range mapOf {
		if itsMap != name {
			continue
		}
		if !perBackend(control) {
			return actions.Setting{Control: control, Match: key}, true
		}
		if service, ok := strings.CutSuffix(key, "/"+string(control)); ok {
			return actions.Setting{Control: control, Service: service}, true
		}
	}
	return actions.Setting{}, false
}

// encode writes DEADLINE|OWNER|ID|N|EXPIRY|REASON.
func encode(hold actions.Hold) string {
	if hold.ID == "" {
		return hold.Raw
	}
	return fmt.Sprintf("%d|%s|%s|%d|%d|%s", hold.Deadline, url.PathEscape(hold.Owner), hold.ID, hold.Amount, hold.Expires, url.PathEscape(hold.Reason))
}

// decode gives a value in any other form as Raw, with the deadline that the rules would read in it.
func decode(value string) actions.Hold {
	fields := strings.SplitN(value, "|", 6)
	deadline, _ := strconv.ParseInt(fields[0], 10, 64)
	raw := actions.Hold{Raw: value, Deadline: deadline}
	if len(fields) < 6 || !actions.ValidID(fields[2]) {
		return raw
	}
	amount, amountErr := strconv.Atoi(fields[3])
	expires, expiresErr := strconv.ParseInt(fields[4], 10, 64)
	const year9999 = 253_370_764_800
	if amountErr != nil || expiresErr != nil || expires < 0 || expires > year9999 {
		return raw
	}
	return actions.Hold{ID: fields[2], Owner: unescape(fields[1]), Reason: unescape(fields[5]), Amount: amount, Expires: expires, Deadline: deadline}
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// An entry is one line of `show map`.
type entry struct {
	reference, key string
	hold           actions.Hold
}

// parseEntry splits "0xREF key value". A key may hold spaces, but no value of ours does.
func parseEntry(line string) (e entry, ok bool) {
	var rest string
	if e.reference, rest, ok = strings.Cut(line, " "); !ok || !strings.HasPrefix(e.reference, "0x") {
		return e, false
	}
	at := strings.LastIndexByte(rest, ' ')
	if at < 0 {
		return e, false
	}
	if e.key, e.hold = rest[:at], decode(rest[at+1:]); e.hold.ID == "" && e.hold.Deadline == 0 {
		key, value, _ := strings.Cut(rest, " ")
		e.key, e.hold = key, decode(value)
	}
	return e, true
}

// writable reports whether text can be sent as a word of a command.
func writable(text string) bool {
	return text != "" && !strings.HasPrefix(text, "#") && plain.Line(text) == text
}
