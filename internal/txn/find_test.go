package txn

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"

func gzipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func wantMentions(t *testing.T, got []string, want ...string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	for i := range want {
		if !strings.Contains(got[i], want[i]) {
			t.Errorf("got %q, want %q in it", got[i], want[i])
		}
	}
}

func TestIDsMatchWhole(t *testing.T) {
	for _, c := range []struct {
		id, line string
		want     int
	}{
		{"req-12", "req-123 xreq-12 éreq-12 REQ-12", 0},
		{"req-12", "req-123 id_req-12.", 1},
		{"req-12", "请求req-12失败", 1},
		{"req-12", `{"msg":"failed\nreq-12"}`, 1},
		{"req-12", `{"msg":"id\u003dreq-12"}`, 1},
		{"req-12", `GET /?next=id%3Dreq-12`, 1},
		{"req-12", `GET /%41req-12`, 0},
		{"7", "a 7", 1},
		{`"req-12"`, "id=req-12", 1},
		{` "req-12", `, "id=req-12", 1},
		{"'req-12'", "id=req-12", 1},
		{"`req-12`", "id=req-12", 1},
		{`"req-12"`, `{"id":"req-123"}`, 0},
		{`"id":"req-12"`, `{"id":"req-12"}`, 1},
		{strings.ToUpper(traceID), traceID, 1},
		{"A25db7c1-29b8-4855-8a35-6c50b4040c4b", "a25DB7C1-29B8-4855-8A35-6C50B4040C4B", 1},
		{traceID[16:], traceID, 0},
		{" traceparent: 00-" + traceID + "-00f067aa0ba902b7-01\n", "trace=" + traceID, 1},
		{"9007199254740993", `{"id":9007199254740992}`, 0},
		{"9007199254740993", `{"id":9007199254740993}`, 1},
		{"a/b==", `{"id":"a\/b=="}`, 1},
		{"a/b==", `{"id":"a/b\u003d\u003d"}`, 1},
		{"josé", `{"user":"jos\u00e9"}`, 1},
		{"a.*", "abc", 0},
	} {
		if got := findIn(t, c.id, c.line).Records; len(got) != c.want {
			t.Errorf("%q in %q: got %d records, want %d", c.id, c.line, len(got), c.want)
		}
	}
}

func TestBadIDs(t *testing.T) {
	for _, id := range []string{" ", "a\nb", strings.Repeat("a", maxIDBytes+1)} {
		if _, err := findAmong(t.Context(), id, t.TempDir()); !errors.Is(err, ErrBadID) {
			t.Errorf("%q: got %v", id, err)
		}
	}
}

func TestOrderAcrossZonesAndRotations(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.log", "no time r-1\n2026-03-20T07:00:03-05:00 fourth r-1\n")
	write(t, dir, "a.log.1", "2026-03-20T12:00:03Z third r-1\n")
	write(t, dir, "b.log.2.gz", gzipped("2026-03-20 13:00:02 second r-1\n")+gzipped("2026-03-20T21:00:01+09:00 first r-1\n"))
	if err := os.Symlink(filepath.Join(dir, "a.log"), filepath.Join(dir, "link.log")); err != nil {
		t.Fatal(err)
	}
	result := mustFind(t, "r-1", filepath.Join(dir, "**", "*.log*"), dir)
	wantSummaries(t, result, "12:00:01|b||first r-1", "12:00:02|b||second r-1", "12:00:03|a||third r-1", "12:00:03|a||fourth r-1", "none|a||no time r-1")
	wantMentions(t, result.Notes, "a.log: records with no time", "b.log.2.gz: times have no clear zone, and were read as CET")
	if result.Files != 3 || result.Problems != nil {
		t.Errorf("got %d files, problems %q", result.Files, result.Problems)
	}
}

func TestRoughFilesLoseNoRecord(t *testing.T) {
	long := "2026-03-20T12:00:02Z " + strings.Repeat("x", 5<<20) + " r-1"
	text := "\x00\x01\xff\xfejunk\n2026-03-20T12:00:01Z \xff r-1\n\x00\x02\x00junk\n" + long + "\n" +
		strings.Repeat("\x00", maxReach+1) + "2026-03-20T12:00:03Z r-1\n"
	for _, text := range []string{text, gzipped(text)} {
		result := findIn(t, "r-1", text)
		if len(result.Records) != 3 || result.Problems != nil || result.Notes != nil {
			t.Fatalf("got %d records, problems %q, notes %q", len(result.Records), result.Problems, result.Notes)
		}
		for i, want := range []string{"2026-03-20T12:00:01Z \xff r-1", long, "2026-03-20T12:00:03Z r-1"} {
			if got := result.Records[i]; got.Text != want || got.Time.Second() != i+1 || len(got.Message) > 2*maxMessageBytes {
				t.Errorf("record %d: got %.80q at %s", i, got.Text, got.Time)
			}
		}
	}
	wantSummaries(t, findIn(t, "r-1", "\xff\xfer\x00-\x001\x00"), "none|file||r-1")
}

func TestWhatCannotBeSearchedIsReported(t *testing.T) {
	dir := t.TempDir()
	whole := gzipped("first r-1\n" + strings.Repeat("more\n", 1000))
	write(t, dir, "a.gz", whole[:len(whole)-10])
	write(t, dir, "b.zst", "\x28\xb5\x2f\xfd....")
	write(t, dir, "c.gz", "\x1f\x8b is no gzip header")
	if err := os.Symlink("gone", filepath.Join(dir, "d.log")); err != nil {
		t.Fatal(err)
	}
	result := mustFind(t, "r-1", dir, filepath.Join(dir, "e*"), filepath.Join(dir, "f["))
	wantSummaries(t, result, "none|a||first r-1")
	wantMentions(t, result.Problems, "a.gz is cut off", "b.zst was not searched: it is a zstd file", "c.gz was searched only in part", "d.log was not searched", "e* matches no file", "f[ was not searched")
	wantMentions(t, mustFind(t, "r-1", t.TempDir()).Problems, "there are no files in")
}

func TestLimits(t *testing.T) {
	result := findIn(t, "r-1", strings.Repeat("r-1\n", maxRecords+1))
	wantMentions(t, result.Problems, "stopped at its limit")
	if len(result.Records) != maxRecords {
		t.Errorf("got %d records", len(result.Records))
	}
	result = findIn(t, "r-1", "2026-03-20T12:00:01Z r-1 "+strings.Repeat("x", maxReach+1))
	wantMentions(t, result.Notes, "a record was cut")
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	id, _ := parseID("r-1")
	visits := 0
	err := scan(ctx, strings.NewReader(strings.Repeat("r-1\n", 1000)), 0, 4000, make([]byte, 500), id, nil, func(int64) error {
		visits++
		cancel()
		return nil
	})
	if visits != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("got %d visits and %v", visits, err)
	}
	if _, err := findAmong(ctx, "r-1", t.TempDir()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHistoryWrapsAround(t *testing.T) {
	filler := strings.Repeat("2026-03-20T12:00:00Z "+strings.Repeat("x", 1000)+"\n", historySize/1000)
	var text strings.Builder
	for i := range 2 {
		fmt.Fprintf(&text, "%s2026-03-20T12:00:0%dZ failed\n\tat r-1\n", filler, i+1)
	}
	wantSummaries(t, findIn(t, "r-1", gzipped(text.String())), "12:00:01|file||failed", "12:00:02|file||failed")
}

func TestAFullResultHasTheEarliestRecords(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.log", strings.Repeat("2026-03-20T12:00:02Z r-1\n", maxRecords+maxRecords/5))
	write(t, dir, "z.log", "2026-03-20T12:00:01Z first r-1\n")
	logs, streamed := logsIn(t, dir), 0
	logs.section = 100_000
	result, _ := logs.Find(t.Context(), Query{ID: "r-1"}, func(Record) { streamed++ })
	if len(result.Records) != maxRecords || result.Records[0].Service != "z" || streamed < maxRecords {
		t.Errorf("got %d records, %d as they came, starting with %+v", len(result.Records), streamed, result.Records[0])
	}
}

func TestALargeResultKeepsEveryRecord(t *testing.T) {
	kept := findings{records: map[place]parsed{}}
	file, text := streamed("file", nil, 0), strings.Repeat("x", 5<<20)
	for i := range int64(10) {
		kept.add(place{file, i, 0}, parsed{Record: Record{Text: text}, settled: true})
	}
	result := kept.result("x", &report{})
	if wantMentions(t, result.Notes, "some show only their start"); len(result.Records) != 10 || kept.textBytes > maxTextBytes {
		t.Errorf("got %d records in %d bytes", len(result.Records), kept.textBytes)
	}
}

func TestTruncationUnderASearchIsNoCrash(t *testing.T) {
	path := write(t, t.TempDir(), "a.log", "r-1\n"+strings.Repeat("other\n", blockSize))
	result, err := logsIn(t, path).Find(t.Context(), Query{ID: "r-1"}, func(Record) { _ = os.Truncate(path, 4) })
	if err != nil || len(result.Records) != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
}
