package txn

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/wire"
)

func browse(t *testing.T, text string, filter Filter) Digest {
	t.Helper()
	logs := logsIn(t, write(t, t.TempDir(), "file.log", text))
	logs.section, logs.block = 64<<10, 5000
	digest, err := logs.Browse(t.Context(), filter)
	if err != nil || digest.Problems != nil {
		t.Fatalf("got %v, %q", err, digest.Problems)
	}
	return digest
}

func TestBrowseSortsRecordsIntoKinds(t *testing.T) {
	const at, uuid = "2026-03-20T12:00:01Z", "a25db7c1-29b8-4855-8a35-6c50b4040c4b"
	for line, want := range map[string]string{
		`{"level":"info","error":null,"msg":"no error","status":200,"duration_ms":999,"uptime_s":9000}`:                                  "",
		`{"level":"info","duration":1500000,"time_ms":1774008001123,"bytes":503,"shed":false}`:                                           "",
		`{"level":50,"req":{"id":7},"reqId":"req-1"}`:                                                                                    "failed req-1 0s",
		`{"level":"info","request_id":"req-1","trace":{"id":"` + traceID + `"},"latency":"1.2s"}`:                                        "slow " + traceID + " 1.2s",
		`{"level":"info","event":{"duration":2000000000},"@timestamp":"` + at + `"}`:                                                     "slow  2s",
		`{"msg":"done","traceparent":"00-` + traceID + `-00f067aa0ba902b7-01","statusCode":500}`:                                         "failed " + traceID + " 0s",
		`level=error msg="request shed" status=503 request_id=req-1`:                                                                     "shed req-1 0s",
		`level=info msg="shedding is off"`:                                                                                               "",
		`{"log":"` + at + `\tERROR\tfailed\n","stream":"stderr","time":"` + at + `"}`:                                                    "failed  0s",
		at + " \x1b[31mERROR\x1b[0m failed":                                                                                              "failed  0s",
		at + " stderr F E0320 13:00:01.000250       1 sync.go:7] failed":                                                                 "failed  0s",
		"<11>1 " + at + " host pay 7 - - broken":                                                                                         "failed  0s",
		"[2026-03-20 13:00:01] app.CRITICAL: broken":                                                                                     "failed  0s",
		"2026-03-20 13:00:01.100 INFO [pay,2485ec27856c56f4,cd34,true] 7 --- [e] c.Pay : done in 1500 ms":                                "slow 2485ec27856c56f4 1.5s",
		`10.0.0.1 - - [20/Mar/2026:12:00:01 +0000] "GET /a HTTP/1.1" 200 503 "-" "curl/8.1" 1.250`:                                       "slow  1.25s",
		`10.0.0.1:5 [20/Mar/2026:13:00:01.000] www app/s1 0/0/1/-1/3001 504 194 - - sH-- 1/1/0/0/0 0/0 {` + uuid + `} "GET /a HTTP/1.1"`: "failed " + uuid + " 3.001s",
		`10.0.0.1:5 [20/Mar/2026:13:00:01.000] www app/<NOSRV> 0/-1/-1/-1/0 503 194 - - PR-- 1/1/0/0/0 0/0 "GET /a HTTP/1.1"`:            "shed  0s",
		`[2026-03-20T12:00:01.000Z] "GET /a HTTP/1.1" 503 UO 0 81 7 - "-" "curl" "` + uuid + `" "pay" "-"`:                               "shed " + uuid + " 7ms",
		`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"severityNumber":9},{"severityNumber":17,"traceId":"` + traceID + `"}]}]}]}`:     "failed " + traceID + " 0s",
	} {
		var got []string
		for _, found := range browse(t, line+"\n", Filter{}).Transactions {
			got = append(got, fmt.Sprint(found.Kind, " ", found.ID, " ", found.Duration))
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// Browsing skips lines by their traits, and so must suspect each format's errors.
func TestBrowseSeesTheErrorsOfEveryFormat(t *testing.T) {
	for name, format := range formats {
		failed := strings.Contains(format.want, "|ERROR|") || strings.Contains(format.want, "|FATAL|")
		if got := browse(t, format.record+"\n", Filter{}).Transactions; failed && len(got) != 1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestBrowseCountsEachErrorOfTheHourOnce(t *testing.T) {
	var log strings.Builder
	for i := range 3 * 3600 / 4 {
		at := lastWritten.Add(time.Duration(4*i-3*3600+4) * time.Second).Format(time.RFC3339)
		switch i % 10 {
		case 0:
			fmt.Fprintf(&log, "%s ERROR order %d of user=u%c failed request_id=req-%d\njava.sql.SQLException: error\n\tat Pool.get(Pool.java:9)\n", at, i, 'a'+i%26, i)
		case 1, 2:
			fmt.Fprintf(&log, "%s ERROR ORA-00060: deadlock on %c\n", at, 'g'+i%20)
		default:
			fmt.Fprintf(&log, "%s INFO fine\n", at)
		}
	}
	digest := browse(t, strings.TrimSpace(log.String()), Filter{})
	if !digest.Since.Equal(lastWritten.Add(-time.Hour)) {
		t.Errorf("it began at %s", digest.Since)
	}
	var got []string
	for _, g := range digest.Errors {
		got = append(got, fmt.Sprint(g.Count, " ", g.First.UTC().Format(time.TimeOnly), " ", g.Last.UTC().Format(time.TimeOnly), " ", g.Example.ID(), g.Code, " ", g.Pattern))
	}
	wantMentions(t, got, "180 17:00:08 17:59:32 ORA-00060", "90 17:00:04 17:59:24 req-2690 order * of user=* failed request_id=* (java.sql.SQLException)")
}

func TestWaterfallMarksTheCauseAndNotTheProxy(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "edge.log", `[2026-03-20T12:00:00.000Z] "GET /a HTTP/1.1" 503 - 0 81 1000 - "-" "curl" "r-1"`)
	write(t, dir, "pay.log", `time=2026-03-20T12:00:00.900Z level=error msg=r-1 duration_ms=400`)
	records := mustFind(t, "r-1", dir).Records
	w := NewWaterfall(records)
	var got []string
	for _, span := range w.Spans {
		from, to := w.Bar(span.Start, span.End, 10)
		got = append(got, fmt.Sprint(span.Service, " ", from, to))
	}
	if wantMentions(t, got, "edge 0 10", "pay 5 9"); records[w.FirstError].Service != "pay" {
		t.Errorf("the first error is %+v", records[w.FirstError])
	}

	var trail []wire.AuditEntry
	for _, e := range []struct {
		seconds int
		id      string
		outcome wire.Outcome
	}{{-900, "over", wire.OutcomeApplied}, {-800, "holds", wire.OutcomeApplied}, {-700, "over", wire.OutcomeUndone}, {-5, "no", wire.OutcomeRefused}, {9, "new", wire.OutcomeStarted}, {9, "new", wire.OutcomeApplied}, {90, "late", wire.OutcomeApplied}} {
		trail = append(trail, wire.AuditEntry{Time: w.Start.Add(time.Duration(e.seconds) * time.Second), ID: e.id, Outcome: e.outcome})
	}
	got = nil
	for _, e := range w.Actions(trail) {
		got = append(got, e.ID+" "+string(e.Outcome))
	}
	wantMentions(t, got, "holds applied", "new applied")
}

func TestWholeSecondsCoverTheirSecond(t *testing.T) {
	const nginx = `10.0.0.1 - - [20/Mar/2026:12:00:00 +0000] "GET /a HTTP/1.1" 502 1 "-" "curl" r-1`
	for _, c := range [][3]string{
		{nginx, "2026-03-20T12:00:00.400Z", "pay"},
		{nginx, "2026-03-20T12:00:00Z", "pay"},
		{nginx, "2026-03-20T12:00:01.000Z", "edge"},
		{"time=2026-03-20T12:00:00.400Z status=502 msg=r-1", "2026-03-20T12:00:00Z", "pay"},
		{"time=2026-03-20T12:00:00.000Z status=502 msg=r-1", "2026-03-20T12:00:00.400Z", "edge"},
	} {
		dir := t.TempDir()
		write(t, dir, "edge.log", c[0])
		write(t, dir, "pay.log", c[1]+" ERROR r-1")
		records := mustFind(t, "r-1", dir).Records
		if got := records[NewWaterfall(records).FirstError].Service; got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestBrowseSaysWhatItLeftOut(t *testing.T) {
	const zoneless = "2026-03-20 05:00:00,000 ERROR down\n"
	for _, since := range []time.Duration{-time.Hour, time.Hour} { // the file is read, and skipped
		wantMentions(t, browse(t, zoneless, Filter{Since: lastWritten.Add(since)}).Notes, "no clear zone")
	}
	var log strings.Builder
	for i := range maxTransactions + 1 {
		fmt.Fprintf(&log, "2026-03-20T12:00:00Z ERROR down request_id=req-%d\n", i)
	}
	wantMentions(t, browse(t, log.String(), Filter{}).Notes, "only the newest 500 failed")
	wantMentions(t, browse(t, log.String(), Filter{Service: "nosuch"}).Notes, `"nosuch" is healthy or has another name; they come from file`)
}
