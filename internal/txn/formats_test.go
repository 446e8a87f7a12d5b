package txn

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/config"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("CET", 3600)
	os.Exit(m.Run())
}

var lastWritten = time.Date(2026, 3, 20, 18, 0, 0, 0, time.UTC)

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(path, lastWritten, lastWritten); err != nil {
		t.Fatal(err)
	}
	return path
}

// logsIn has an index of its own.
func logsIn(t testing.TB, globs ...string) *Logs {
	t.Helper()
	logs := New(config.Environment{Logs: globs})
	logs.index.Dir = t.TempDir()
	return logs
}

func findAmong(ctx context.Context, id string, logs ...string) (Result, error) {
	return New(config.Environment{Logs: logs}).Find(ctx, Query{ID: id}, nil)
}

func mustFind(t testing.TB, id string, logs ...string) Result {
	t.Helper()
	result, err := findAmong(t.Context(), id, logs...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func findIn(t testing.TB, id, text string) Result {
	t.Helper()
	return mustFind(t, id, write(t, t.TempDir(), "file.log", text))
}

func summary(r Record) string {
	when := "none"
	if !r.Time.IsZero() {
		when = strings.TrimPrefix(r.Time.UTC().Format("2006-01-02 15:04:05.999999999"), "2026-03-20 ")
	}
	return strings.Join([]string{when, r.Service, r.Level, r.Message}, "|")
}

// Each record holds r-1, and is wanted as TIME|SERVICE|LEVEL|MESSAGE in UTC.
var formats = map[string]struct{ record, want string }{
	"slog JSON":       {`{"time":"2026-03-20T14:00:01.5+02:00","level":"WARN+1","msg":"slow","service":"pay","id":"r-1"}`, "12:00:01.5|pay|WARN|slow"},
	"zap JSON":        {`{"level":"error","ts":1774008001.123456,"msg":"charge","error":"timeout","id":"r-1"}`, "12:00:01.123456|file|ERROR|charge: timeout"},
	"pino":            {`{"level":40,"time":1774008001123,"pid":1,"hostname":"h","name":"cart","req":{"id":"r-1"},"msg":"slow"}`, "12:00:01.123|cart|WARN|slow"},
	"ECS":             {`{"@timestamp":"2026-03-20T12:00:01Z","log":{"level":"info"},"service":{"name":"pay"},"message":"r-1"}`, "12:00:01|pay|INFO|r-1"},
	"Log4j JSON":      {`{"instant":{"epochSecond":1774008001,"nanoOfSecond":5000000},"level":"INFO","message":"r-1"}`, "12:00:01.005|file|INFO|r-1"},
	"nested":          {`{"meta":{"timestamp":"2026-03-20T12:00:01Z"},"time":12,"peer":{"service":"db"},"fields":{"message":"r-1"}}`, "12:00:01|file||r-1"},
	"JSON access":     {`{"time_local":"20/Mar/2026:07:00:01 -0500","request":"GET /a","status":502,"id":"r-1"}`, "12:00:01|file|ERROR|GET /a 502"},
	"torn JSON":       {`{"level":"info","time":"2026-03-20T12:00:01Z","msg":"r-1 wa`, `12:00:01|file||{"level":"info","time":"2026-03-20T12:00:01Z","msg":"r-1 wa`},
	"indented JSON":   {"{\n  \"time\": \"2026-03-20T12:00:01Z\",\n  \"msg\": \"r-1\"\n}", "12:00:01|file||r-1"},
	"odd time key":    {`{"entry":{"eventTimestamp":"2026-03-20T12:00:01Z"},"msg":"r-1"}`, "12:00:01|file||r-1"},
	"JSON after time": {`2026-03-20T12:00:01Z {"level":"warn","service":"pay","msg":"r-1"}`, "12:00:01|pay|WARN|r-1"},
	"logfmt":          {`ts=2026-03-20T12:00:01Z level=warn msg="a \"b\" service=no" service=pay id=r-1`, `12:00:01|pay|WARN|a "b" service=no`},
	"slog default":    {`2026/03/20 13:00:01 INFO paid service=pay id=r-1`, "12:00:01|pay|INFO|paid service=pay id=r-1"},
	"Go log":          {`2026/03/20 13:00:01 error paying r-1`, "12:00:01|file||error paying r-1"},
	"zap console":     {"2026-03-20T13:00:01.250+0100\terror\tpay.go:9\tfailed\t{\"service\": \"pay\", \"id\": \"r-1\"}\nmain.pay\n\t/src/pay.go:9", "12:00:01.25|pay|ERROR|pay.go:9\tfailed\t{\"service\": \"pay\", \"id\": \"r-1\"}"},
	"zap epoch":       {"1.7740080015e+09\tinfo\tr-1", "12:00:01.5|file|INFO|r-1"},
	"klog":            {`E0320 13:00:01.000250       1 sync.go:7] r-1`, "12:00:01.00025|file|ERROR|1 sync.go:7] r-1"},
	"Sleuth":          {`2026-03-20 13:00:01.100  INFO [pay,ab12,cd34,true] 7 --- [exec-1] c.e.Pay   : r-1 : ok`, "12:00:01.1|pay|INFO|r-1 : ok"},
	"Spring 3":        {`2026-03-20T12:00:01.100Z  WARN 7 --- [pay] [  exec-1] [      ] c.e.Pay : r-1`, "12:00:01.1|pay|WARN|r-1"},
	"Spring thread":   {`2026-03-20T12:00:01.100Z  WARN 7 --- [exec-1] [0123456789abcdef0123456789abcdef-0123456789abcdef] c.e.Pay : r-1`, "12:00:01.1|file|WARN|r-1"},
	"Spring IDs":      {`2026-03-20 13:00:01.100  INFO [ab12,cd34] 7 --- [exec-1] c.e.Pay : r-1`, "12:00:01.1|file|INFO|r-1"},
	"Celery":          {`[2026-03-20 13:00:01,100: WARNING/MainProcess] r-1`, "12:00:01.1|file|WARN|r-1"},
	"Logback": {
		"13:00:01.100 [exec-1] ERROR c.e.Pay - failed\njava.sql.SQLException: bad\nDetail: due at 2030-01-01 00:00:00\n\tat c.e.Pay.run(Pay.java:9)\nCaused by: c.e.Gone: r-1\n\t... 9 more",
		"12:00:01.1|file|ERROR|c.e.Pay - failed",
	},
	"Logback yesterday": {`23:00:01.100 INFO r-1`, "2026-03-19 22:00:01.1|file|INFO|r-1"},
	"level first":       {`[ERROR] 2026-03-20 13:00:01 r-1`, "12:00:01|file|ERROR|r-1"},
	"level after time":  {`2026-03-20 13:00:01 INFO r-1`, "12:00:01|file|INFO|r-1"},
	"Tomcat":            {`20-Mar-2026 13:00:01.100 SEVERE [main] r-1`, "12:00:01.1|file|ERROR|[main] r-1"},
	"Python": {
		"2026-03-20 13:00:01,100 - shop.pay - ERROR - r-1\nTraceback (most recent call last):\n  File \"p.py\", line 1\nKeyError: 'a'\n\nDuring handling of the above exception, another exception occurred:\n\nshop.Gone: r-1",
		"12:00:01.1|file|ERROR|r-1",
	},
	"Python default": {"WARNING:root:r-1 is due at 2030-01-01 00:00:00", "none|file|WARN|root:r-1 is due at 2030-01-01 00:00:00"},
	"gunicorn":       {`[2026-03-20 12:00:01 +0000] [7] [CRITICAL] r-1`, "12:00:01|file|FATAL|r-1"},
	"PostgreSQL":     {`2026-03-20 12:00:01.100 UTC [7] ERROR:  r-1`, "12:00:01.1|file|ERROR|r-1"},
	"Apache error":   {`[Fri Mar 20 13:00:01.5 2026] [core:error] r-1`, "12:00:01.5|file|ERROR|r-1"},
	"twelve hours":   {`3/20/2026 1:00:01 PM r-1`, "12:00:01|file||r-1"},
	"minutes offset": {`2026-03-20T08:30:01-03:30 r-1`, "12:00:01|file||r-1"},
	"unclear date":   {`03/04/2026 13:00:01 r-1`, "none|file||r-1"},
	"colours":        {"\x1b[2m2026-03-20T12:00:01Z\x1b[0m \x1b[32mINF\x1b[0m id=\x1b[1mr-1\x1b[0m", "12:00:01|file|INFO|id=r-1"},
	"nginx access":   {`2001:db8:10:20:30::1 - - [20/Mar/2026:14:00:01 +0200] "GET /a HTTP/1.1" 404 9 "-" "curl" r-1`, `12:00:01|file|WARN|GET /a 404 9 "-" "curl" r-1`},
	"nginx error":    {`2026/03/20 13:00:01 [error] 7#7: r-1`, "12:00:01|file|ERROR|7#7: r-1"},
	"Envoy":          {`[2026-03-20T12:00:01.100Z] "GET /a HTTP/2" 503 UO "r-1"`, `12:00:01.1|file|ERROR|GET /a 503 UO "r-1"`},
	"HAProxy": {
		`Mar 20 13:00:02 lb haproxy[7]: 10.0.0.1:5000 [20/Mar/2026:13:00:01.100] www app/a1 0/0/1/-1/900 504 9 - - sH-- 1/1/0/0/0 0/0 {r-1} "GET /a HTTP/1.1"`,
		"12:00:01.1|haproxy|ERROR|GET /a 504 app/a1 900ms sH--",
	},
	"syslog":           {"Mar 20 13:00:01 host pay[7]: r-1\nMar 20 13:00:01 host pay[7]: \tat c.e.Pay.run(Pay.java:9)", "12:00:01|pay||r-1"},
	"syslog last year": {`<11>Dec  1 13:00:01 host pay: r-1`, "2025-12-01 12:00:01|pay|ERROR|r-1"},
	"rsyslog":          {`2026-03-20T12:00:01.000001+00:00 host pay[7]: {"level":"info","msg":"r-1"}`, "12:00:01.000001|pay|INFO|r-1"},
	"RFC 5424":         {`<12>1 2026-03-20T12:00:01Z host pay 7 - - r-1`, "12:00:01|pay|WARN|r-1"},
	"not syslog":       {`2026-03-20T12:00:01Z INFO db: r-1`, "12:00:01|file|INFO|db: r-1"},
	"Docker": {
		`{"log":"20:00:01.100 ERROR failed\n","stream":"stdout","time":"2026-03-20T12:00:01.1Z"}` + "\n" + `{"log":"\tat r-1\n","stream":"stdout","time":"2026-03-20T12:00:01.2Z"}`,
		"12:00:01.1|file|ERROR|failed",
	},
	"CRI":          {`2026-03-20T12:00:01.1Z stderr F {"level":"warn","msg":"r-1","app":"pay"}`, "12:00:01.1|pay|WARN|r-1"},
	"Compose":      {"pay-api-1  | 2026-03-20 13:00:01 ERROR failed\npay-api-1  | \tat r-1", "12:00:01|pay-api|ERROR|failed"},
	"Compose time": {`web_2 | 2026-03-20T12:00:01.100000000Z r-1`, "12:00:01.1|web||r-1"},
	"kubectl":      {`[pod/pay-5d-x/pay] 2026-03-20T12:00:01Z r-1`, "12:00:01|pay||r-1"},
	"grep":         {`pay.log:  2026-03-20 13:00:01 INFO r-1`, "12:00:01|pay|INFO|r-1"},
	"Go panic":     {"panic: r-1\n\ngoroutine 1 [running]:\nmain.pay()\n\t/src/pay.go:9 +0x1d", "none|file|FATAL|r-1"},
	"unknown":      {`paid r-1 just now`, "none|file||paid r-1 just now"},
}

func TestFormats(t *testing.T) {
	for name, format := range formats {
		t.Run(name, func(t *testing.T) {
			other := strings.ReplaceAll(format.record, "r-1", "r-12")
			among := other + "\n" + format.record + "\n" + other + "\n"
			for form, text := range map[string]string{
				"among others":      among,
				"CRLF":              strings.ReplaceAll(among, "\n", "\r\n"),
				"BOM, no last line": "\ufeff" + format.record,
			} {
				records := findIn(t, "r-1", text).Records
				if len(records) != 1 {
					t.Fatalf("%s: got %+v", form, records)
				}
				if got := summary(records[0]); got != format.want {
					t.Errorf("%s:\n got %q\nwant %q", form, got, format.want)
				}
				if records[0].Text != format.record {
					t.Errorf("%s:\n got text %q\nwant %q", form, records[0].Text, format.record)
				}
			}
		})
	}
}

func wantSummaries(t *testing.T, result Result, want ...string) {
	t.Helper()
	var got []string
	for _, record := range result.Records {
		got = append(got, summary(record))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestOTLPBatchGivesOnlyTheTracesRecords(t *testing.T) {
	result := findIn(t, "ab12", `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"pay"}}]},"scopeLogs":[{"logRecords":[`+
		`{"timeUnixNano":"1774008002000000001","severityNumber":17,"body":{"stringValue":"second"},"traceId":"ab12"},`+
		`{"timeUnixNano":"1774008001000000000","body":{"stringValue":"other"},"traceId":"cd34"},`+
		`{"timeUnixNano":"0","observedTimeUnixNano":1774008001000000000,"body":{"stringValue":"first"},"traceId":"AB12"}]}]}]}`)
	wantSummaries(t, result, "12:00:01|pay||first", "12:00:02.000000001|pay|ERROR|second")
}

func TestSplitLinesAreJoinedByStream(t *testing.T) {
	wantSummaries(t, findIn(t, "req-12", `2026-03-20T12:00:01Z stdout P {"msg":"paid re
2026-03-20T12:00:02Z stderr F WARN other
2026-03-20T12:00:03Z stdout P q-
2026-03-20T12:00:03Z stdout F 12"}
2026-03-20T12:00:04Z stdout P INFO req-12
2026-03-20T12:00:04Z stdout F 3
2026-03-20T12:00:05Z stderr P INFO last req-12`), "12:00:01|file||paid req-12", "12:00:05|file|INFO|last req-12")

	wantSummaries(t, findIn(t, "req-12", `{"log":"INFO paid re","stream":"stdout","time":"2026-03-20T12:00:01Z"}
{"log":"WARN other\n","stream":"stderr","time":"2026-03-20T12:00:02Z"}
{"log":"q-12\n","stream":"stdout","time":"2026-03-20T12:00:01Z"}
`), "12:00:01|file|INFO|paid req-12")
}

func TestTraceSurvivesOtherContainersLines(t *testing.T) {
	result := findIn(t, "r-1", "a-1 | 2026-03-20T12:00:01Z ERROR r-1\nb-1 | 2026-03-20T12:00:02Z INFO r-1\na-1 | \tat one r-1\nb-1 | INFO other\na-1 | \tat two\n")
	wantSummaries(t, result, "12:00:01|a|ERROR|r-1", "12:00:02|b|INFO|r-1")
	if got := result.Records[0].Detail; got != "\tat one r-1\n\tat two" {
		t.Errorf("got detail %q", got)
	}
}

func TestLineWithItsOwnTimeIsItsOwnRecord(t *testing.T) {
	result := findIn(t, "r-1", "2026-03-20T12:00:01.000000001Z INFO one r-1\n2026-03-20T12:00:01.000000002Z two r-1\n")
	wantSummaries(t, result, "12:00:01.000000001|file|INFO|one r-1", "12:00:01.000000002|file||two r-1")
}

func TestServiceFromFile(t *testing.T) {
	hash := strings.Repeat("0a", 32)
	want := map[string]string{
		"pay.log.2.gz": "pay", "cart.log-20260320": "cart", "ship-2026-03-20.1.log": "ship", "api-2.jsonl": "api-2",
		"pods/shop_pay-5d_1/sidecar/0.log": "sidecar", "containers/pay-5d_shop_pay-api-" + hash + ".log": "pay-api",
		hash + "-json.log.1": hash[:12], "log/nginx/access.log": "nginx", "a/logs/app.log": "a", "b/logs/app.log": "b",
	}
	dir := t.TempDir()
	for name := range want {
		write(t, dir, name, "r-1 "+name)
	}
	records := mustFind(t, "r-1", dir).Records
	if len(records) != len(want) {
		t.Fatalf("got %d records", len(records))
	}
	for _, record := range records {
		if name := strings.TrimPrefix(record.Text, "r-1 "); record.Service != want[name] {
			t.Errorf("%s: got %q, want %q", name, record.Service, want[name])
		}
	}
}
