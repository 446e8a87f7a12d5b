package txn

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"testing"
	"time"
)

// following returns a function that waits for the next record and checks its text.
func following(t *testing.T, logs *Logs) (want func(text string)) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	texts, begun, ended := make(chan string, 100), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		_ = logs.Follow(ctx, Query{ID: "r-1"}, func(Result) { close(begun) }, func(r Record) { texts <- r.Masked("r-1").Text }, func(problem string) { texts <- problem })
	}()
	t.Cleanup(func() { stop(); <-ended })
	<-begun
	return func(text string) {
		t.Helper()
		select {
		case got := <-texts:
			if got != text {
				t.Fatalf("got %q, want %q", got, text)
			}
		case <-time.After(30 * time.Second):
			t.Fatalf("%q never came", text)
		}
	}
}

func TestFollowGivesLateLinesOnce(t *testing.T) {
	const head, key = "2026-03-20T12:00:01Z ERROR r-1", "2026-03-20T12:00:03Z INFO r-1 -----BEGIN PRIVATE KEY-----"
	for _, piped := range []bool{false, true} {
		path := write(t, t.TempDir(), "a.log", "")
		logs := logsIn(t, path)
		from, to, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _, _ = from.Close(), to.Close(), file.Close() })
		out := file
		if piped {
			logs.Stdin, out = from, to
		}
		want := following(t, logs)
		for _, step := range [][2]string{
			{head, head},
			{"\tat a.B(B.java:1)", "\tat a.B(B.java:1)"},
			{"\tat r-1\n2026-03-20T12:00:02Z ERROR r-2", "\tat r-1"},
			{"\tat other.C(C.java:1)\n" + key, key},
			{"MIIB", key + masked},
		} {
			if _, err := io.WriteString(out, step[0]+"\n"); err != nil {
				t.Fatal(err)
			}
			want(step[1])
		}
	}
}

func TestFollowReadsWhatIsNewInAPackedFile(t *testing.T) {
	const old, fresh = "2026-03-20T12:00:01Z INFO r-1 old", "2026-03-20T12:00:02Z INFO r-1 new"
	dir := t.TempDir()
	write(t, dir, "a.log", old+"\n")
	want := following(t, logsIn(t, dir))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, old+"\n"+fresh+"\n")
	_ = w.Close()
	write(t, dir, "a.log.1.gz", packed.String())
	want(fresh)
}
