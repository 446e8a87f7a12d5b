package txn

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

// BenchmarkFind searches 128 MiB of JSON lines, and has ripgrep do the same
// where it is installed.
func BenchmarkFind(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	for i := 0; log.Len() < 128<<20; i++ {
		trace := fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
		if i%100_000 == 0 {
			trace = traceID
		}
		fmt.Fprintf(&log, `{"time":"2026-03-20T12:00:01.%06dZ","level":"info","service":"checkout","trace_id":%q,"span_id":"%016x","request":"req-%d","msg":"request served","path":"/api/orders/%d","status":200}`+"\n",
			i, trace, random.Uint64(), i, random.Uint32())
	}
	path := write(b, b.TempDir(), "checkout.log", log.String())
	for name, id := range map[string]string{"trace": traceID, "short": "req-41234"} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(log.Len()))
			for b.Loop() {
				if len(mustFind(b, id, path).Records) == 0 {
					b.Fatal("not found")
				}
			}
		})
		if rg, err := exec.LookPath("rg"); err == nil {
			b.Run(name+"-rg", func(b *testing.B) {
				b.SetBytes(int64(log.Len()))
				for b.Loop() {
					if _, err := exec.Command(rg, "-F", id, path).Output(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
