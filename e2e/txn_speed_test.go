package e2e

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

const (
	speedUUID  = "a25db7c1-29b8-4855-8a35-6c50b4040c4b"
	speedShort = "r-k4x9"
)

// A trafficLog makes JSON lines from a seed, 500 to the second. One in 200 is an
// error, and one in 1,500,000, starting with the tenth, has the IDs that are sought.
type trafficLog struct {
	random *rand.Rand
	lines  int
}

func (l *trafficLog) line() string {
	r := l.random
	trace, short := fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64()), "r-"+strconv.FormatInt(r.Int64N(1<<20)+1<<21, 36)
	uuid := fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48))
	if l.lines++; l.lines%1_500_000 == 10 {
		trace, uuid, short = txnTrace, speedUUID, speedShort
	}
	level, message, status := "info", "request served", 200
	if r.IntN(200) == 0 {
		level, message, status = "error", fmt.Sprintf("no connection after %d tries", r.IntN(9)), 503
	}
	return fmt.Sprintf(`{"time":%q,"level":%q,"service":%q,"trace_id":%q,"span_id":"%016x","request_id":%q,"ref":%q,"msg":%q,"path":"/api/orders/%d","status":%d,"duration_ms":%d}`,
		time.UnixMilli(1774000000000+2*int64(l.lines)).UTC().Format("2006-01-02T15:04:05.000Z"), level, []string{"checkout", "payments", "catalog"}[r.IntN(3)],
		trace, r.Uint64(), uuid, short, message, r.Uint32(), status, 1+r.IntN(300))
}

// writeTraffic fills a folder with files of a size, before any packing.
func writeTraffic(b *testing.B, dir, suffix string, files, size int, wrap func(string) string) {
	b.Helper()
	log := trafficLog{random: rand.New(rand.NewPCG(1, 2))}
	for i := range files {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint("app", i, suffix)))
		if err != nil {
			b.Fatal(err)
		}
		var sink io.WriteCloser = file
		if strings.HasSuffix(suffix, ".gz") {
			sink, _ = gzip.NewWriterLevel(file, gzip.BestSpeed)
		}
		out := bufio.NewWriter(sink)
		for written := 0; written < size; {
			n, _ := out.WriteString(wrap(log.line()) + "\n")
			written += max(n, 1)
		}
		if err := cmp.Or(out.Flush(), sink.Close()); err != nil {
			b.Fatal(err)
		}
		if files == 1 {
			_ = file.Sync() // or the kernel writes it out during the runs
		}
		_ = file.Close()
	}
}

// BenchmarkTxn runs spillway and rg -F in turns, as whole processes, and reports
// their medians and the median ratio. It writes 2 GB; run it with -benchtime 21x.
func BenchmarkTxn(b *testing.B) {
	rg, user := testbed.Need(b, "rg"), testbed.NewUser(b, "oncall")
	race := func(b *testing.B, name, id, dir string) {
		b.Run(name, func(b *testing.B) {
			var ours, theirs, ratios []float64
			for b.Loop() {
				a, z := millisOf(b, user.Command("txn", id, "--logs", dir)), millisOf(b, exec.Command(rg, append(rgFlags[filepath.Base(dir)], "-F", id, dir)...))
				ours, theirs, ratios = append(ours, a), append(theirs, z), append(ratios, a/z)
			}
			for unit, values := range map[string][]float64{"ms": ours, "rg-ms": theirs, "ratio": ratios} {
				b.ReportMetric(slices.Sorted(slices.Values(values))[len(values)/2], unit)
			}
		})
	}
	corpus := func(name, suffix string, files, size int, wrap func(string) string, run func(b *testing.B, dir string)) {
		b.Run(name, func(b *testing.B) {
			dir := filepath.Join(b.TempDir(), name)
			if err := os.Mkdir(dir, 0o700); err != nil {
				b.Fatal(err)
			}
			writeTraffic(b, dir, suffix, files, size, wrap)
			run(b, dir)
		})
	}
	same := func(line string) string { return line }
	byTrace := func(b *testing.B, dir string) { race(b, "trace", txnTrace, dir) }
	corpus("plain", ".log", 1, 2e9, same, func(b *testing.B, dir string) {
		byTrace(b, dir)
		race(b, "uuid", speedUUID, dir)
		race(b, "short", speedShort, dir)
		b.Logf("browsing took %.0f ms", millisOf(b, user.Command("txn", "--logs", dir)))
		b.Logf("indexing took %.0f ms: %s", millisOf(b, user.Command("txn", "--index", "--logs", dir)), user.Run("txn", "--index", "--logs", dir).Stdout)
		race(b, "trace-indexed", txnTrace, dir)
		race(b, "uuid-indexed", speedUUID, dir)
	})
	corpus("docker", ".log", 1, 500e6, func(line string) string {
		return `{"log":` + strconv.Quote(line+"\n") + `,"stream":"stdout","time":"` + line[9:33] + `"}`
	}, byTrace)
	corpus("gzip", ".log.gz", 1, 200e6, same, byTrace)
	corpus("small", ".log", 10_000, 10e3, same, byTrace)
}

var rgFlags = map[string][]string{"gzip": {"-z"}}

func millisOf(b *testing.B, cmd *exec.Cmd) float64 {
	b.Helper()
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v: %s", cmd, err, out)
	}
	return time.Since(began).Seconds() * 1000
}
