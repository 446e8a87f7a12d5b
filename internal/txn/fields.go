package txn

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// fields are a structured record's values, by dotted path in lower case.
type fields map[string]string

// The keys that loggers use, best first.
var (
	timeKeys    = []string{"@timestamp", "timestamp", "time", "ts", "@t", "t", "t.$date", "asctime", "datetime", "time_iso8601", "time_local", "start_time", "starttime", "startutc", "timemillis", "time.timestamp", "eventtime", "date", "created", "msec"}
	levelKeys   = []string{"level", "severity", "log.level", "levelname", "level_name", "level.name", "severitytext", "severity_text", "loglevel", "lvl", "@l", "@level"}
	messageKeys = []string{"message", "msg", "@m", "@mt", "@message", "short_message", "body", "event", "textpayload", "log", "text"}
	serviceKeys = []string{"service.name", "service", "service_name", "servicename", "servicecontext.service", "dd.service", "svc", "application", "application_name", "app", "app.name", "app_name", "appname", "springappname", "kubernetes.labels.app", "kubernetes.container_name", "container_name", "syslog_identifier"}
	errorKeys   = []string{"error", "err", "error.message", "err.message", "exception.message"}
	stackKeys   = []string{"stack_trace", "stacktrace", "stack", "error.stack_trace", "error.stack", "err.stack", "exception.stacktrace", "exception", "exc_info", "@x"}
	// containers hold a record's own fields. Under another key, such as peer or
	// order, a service or a time is someone else's.
	containers = []string{"", "fields.", "@fields.", "resource.", "resource.attributes.", "attributes.", "jsonpayload.", "record.", "log.", "meta.", "metadata.", "context.", "ctx.", "labels.", "mdc.", "extra.", "properties.", "data.", "event."}
)

// readOnly spares a long record a copy. The bytes must not be changed.
func readOnly(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// jsonFields reads the object that text starts with, and returns what follows it.
func jsonFields(text string) (f fields, rest string, ok bool) {
	if !strings.HasPrefix(text, "{") {
		return nil, "", false
	}
	var object map[string]json.RawMessage
	end, err := len(text), json.Unmarshal(readOnly(text), &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && syntax.Offset > 1 { // perhaps at what follows
		end = strings.LastIndexByte(text[:syntax.Offset-1], '}') + 1
		err = json.Unmarshal(readOnly(text[:end]), &object)
	}
	if err != nil {
		return nil, "", false
	}
	f = fields{}
	f.flatten("", object, 4)
	return f, text[end:], true
}

func (f fields) flatten(path string, object map[string]json.RawMessage, depth int) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value, key := object[key], path+strings.ToLower(key)
		var text string
		var inner map[string]json.RawMessage
		switch value[0] {
		case '{':
			if depth > 1 && json.Unmarshal(value, &inner) == nil {
				f.flatten(key+".", inner, depth-1)
			}
		case '"':
			if json.Unmarshal(value, &text) == nil {
				f.set(key, text)
			}
		case '[', 'n':
		default:
			f.set(key, string(value))
		}
	}
}

var logfmtPair = regexp.MustCompile(`(?:^|\s)([\w.@-]+)=("(?:[^"\\]|\\.)*"|\S*)`)

func startsLogfmt(text string) bool {
	at := strings.IndexAny(text, "= \t:[\"{")
	return at > 0 && text[at] == '='
}

func logfmtFields(text string) fields {
	const most = 32 << 10 // loggers put their own fields first
	f := fields{}
	for _, m := range logfmtPair.FindAllStringSubmatch(text[:min(len(text), most)], -1) {
		value, err := strconv.Unquote(m[2])
		if err != nil {
			value = strings.Trim(m[2], `"`)
		}
		key := strings.ToLower(m[1])
		f.set(key, cmp.Or(f[key], value))
	}
	return f
}

func (f fields) has(container string) bool {
	_, ok := f[container]
	return ok
}

// set also marks each container that the key is in, with an empty value.
func (f fields) set(key, value string) {
	f[key] = value
	for i := range min(len(key)-1, 32) {
		if key[i] == '.' {
			f[key[:i+1]] = ""
		}
	}
}

// values lists what the record has under keys, best first.
func (f fields) values(keys ...string) (values []string) {
	for _, container := range containers {
		if container != "" && !f.has(container) {
			continue
		}
		for _, key := range keys {
			if value := f[container+key]; value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}

// endingIn lists the values of keys with one of these endings, for a record that uses none of the usual keys.
func (f fields) endingIn(endings ...string) (values []string) {
	keys := slices.Sorted(maps.Keys(f))
	for _, ending := range endings {
		for _, key := range keys {
			if strings.HasSuffix(key, ending) {
				values = append(values, f[key])
			}
		}
	}
	return values
}

func (f fields) first(keys ...string) string { return cmp.Or(f.values(keys...)...) }

// record has whole as its message if the fields give none.
func (f fields) record(whole string) parsed {
	r := parsed{stamp: f.stamp()}
	r.Service, r.Level, r.Detail = f.first(serviceKeys...), f.level(), f.first(stackKeys...)
	if f["hostname"] != "" && f["pid"] != "" { // Bunyan and pino
		r.Service = cmp.Or(r.Service, f["name"])
	}
	r.Message = f.first(messageKeys...)
	if status := f.first("status", "status_code", "response_code"); r.Message == "" && status != "" {
		if request := cmp.Or(f.first("request"), strings.TrimSpace(f.first("method", "request_method")+" "+f.first("path", "uri", "request_uri", "url"))); request != "" {
			r.Message, r.Level = request+" "+status, cmp.Or(r.Level, levelOfStatus(status))
		}
	}
	if cause := f.first(errorKeys...); r.Message != "" && cause != "false" && cause != "<nil>" && !strings.Contains(r.Message, cause) {
		r.Message += ": " + cause
	}
	r.Message = cmp.Or(r.Message, whole)
	return r
}

func (f fields) stamp() (best stamp) {
	values := f.values(timeKeys...)
	if f["date"] != "" && f["time"] != "" {
		values = append(values, f["date"]+" "+f["time"])
	}
	for _, pair := range [][2]string{{"instant.epochsecond", "instant.nanoofsecond"}, {"timestamp.seconds", "timestamp.nanos"}} {
		if nanos := "000000000" + f[pair[1]]; f[pair[0]] != "" {
			values = append(values, f[pair[0]]+nanos[len(nanos)-9:])
		}
	}
	values = append(values, f.endingIn("timestamp", ".time", "@time", ".ts", "logged_at", "log_time", "logtime")...)
	for _, value := range values {
		s, _, _ := findStamp(value)
		if s.hasYear {
			return s
		}
		if s.worth() > best.worth() {
			best = s
		}
	}
	return best
}

func (f fields) level() string {
	for _, value := range append(f.values(levelKeys...), f.endingIn("loglevel", "log_level")...) {
		if n, err := strconv.Atoi(value); err == nil && n >= 10 && n <= 60 { // Bunyan and pino
			return levels[n/10-1]
		}
		if level := levelNamed(strings.TrimRight(value, "+-0123456789")); level != "" { // slog writes INFO+2
			return level
		}
	}
	return ""
}
