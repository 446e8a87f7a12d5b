package txn

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// traffic has lines of one length, of which about one in rarity has the ID.
func traffic(random *rand.Rand, lines int, id string, rarity int) string {
	var log strings.Builder
	for range lines {
		word := fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
		if random.IntN(rarity) == 0 {
			word = []string{id, "%3D" + id, id + "0"}[random.IntN(3)]
		}
		fmt.Fprintf(&log, "2026-03-20T12:00:00Z INFO %08x %40s served\n", random.Uint32(), word)
	}
	return log.String()
}

func smallSegments(t *testing.T, globs ...string) *Logs {
	logs := logsIn(t, globs...)
	logs.section, logs.index.SegmentSize, logs.block = 64<<10, 64<<10, 2000
	return logs
}

func texts(t rapid.TB, logs *Logs, id string) (found []string) {
	result, err := logs.Find(context.Background(), Query{ID: id}, nil)
	if err != nil || result.Problems != nil {
		t.Fatalf("got %v, %q", err, result.Problems)
	}
	for _, record := range result.Records {
		found = append(found, record.Text)
	}
	return slices.Sorted(slices.Values(found))
}

func TestIndexNeverCostsARecord(t *testing.T) {
	seeded(t)
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		id := rapid.SampledFrom([]string{traceID, "a25db7c1-29b8-4855-8a35-6c50b4040c4b", "req-41234", "r-1"}).Draw(rt, "id")
		naive := regexp.MustCompile(`( |%3D)` + id + ` `)
		some := func() string { return traffic(random, random.IntN(1200), id, 150) }
		text, indexed, plain := some(), smallSegments(t, dir), smallSegments(t, dir)
		path := write(t, dir, "a.log", text)
		var rotated string
		if _, err := indexed.Index(t.Context(), func(int64, int64) {}); err != nil {
			rt.Fatal(err)
		}
		// write keeps the inode, and puts the modification time back.
		for _, change := range rapid.SliceOfN(rapid.SampledFrom([]string{"none", "index", "append", "rotate", "refill", "edit", "edit and append", "truncate", "damage"}), 1, 3).Draw(rt, "changes") {
			switch change {
			case "index":
				_, _ = indexed.update(t.Context(), random.IntN(2) == 0, func(int64, int64) {})
			case "append":
				text += some()
			case "rotate":
				_ = os.Rename(path, path+".1")
				rotated, text = text, some()
			case "refill":
				text = text[:len(text)/83/2*83] + some()
			case "edit", "edit and append":
				if at := random.IntN(len(text)/83+1) * 83; at < len(text) {
					text = text[:at+35] + fmt.Sprintf("%40s", id) + text[at+75:]
				}
				if change != "edit" {
					text += some()
				}
			case "truncate":
				text = text[:random.IntN(len(text)/83+1)*83]
			case "damage":
				damage(random, indexed.index.Dir)
			}
			if !slices.Contains([]string{"none", "index", "damage"}, change) {
				write(t, dir, "a.log", text)
			}
			var want []string
			for line := range strings.SplitSeq(rotated+text, "\n") {
				if strings.Contains(line, id) && naive.MatchString(line) {
					want = append(want, line)
				}
			}
			slices.Sort(want)
			for name, logs := range map[string]*Logs{"with": indexed, "without": plain} {
				if got := texts(rt, logs, id); !slices.Equal(got, want) {
					rt.Fatalf("after %s, %s the index: got %q, want %q", change, name, got, want)
				}
			}
		}
	})
}

func damage(random *rand.Rand, dir string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.*"))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		switch at := random.IntN(len(data) + 1); random.IntN(4) {
		case 0:
			data = data[:at]
		case 1:
			clear(data[at:])
		case 2:
			if at < len(data) {
				data[at] ^= 1
			}
		}
		_ = os.WriteFile(path, data, 0o600)
	}
}

func TestIndexRulesOutMostOfALogButNoSplitID(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	filler := regexp.MustCompile(`(?m)^(\S+) `).ReplaceAllString(traffic(random, 1500, "other", 100), "$1 stdout F "+strings.Repeat("-", 150))
	split := "2026-03-20T12:00:00Z stdout P " + traceID[:28] + "\n2026-03-20T12:00:00Z stdout F " + traceID[28:] + "\n"
	path := write(t, t.TempDir(), "a.log", filler+split+filler)
	logs := smallSegments(t, path)
	summary, err := logs.Index(t.Context(), func(int64, int64) {})
	if err != nil || summary.Files != 1 || summary.IndexBytes > summary.LogBytes*3/100 {
		t.Fatalf("got %+v, %v", summary, err)
	}
	id, _ := parseID(traceID)
	var planned int64
	for _, s := range logs.plan(listFiles(t.Context(), logs.globs, &report{}), id) {
		planned += min(s.to, summary.LogBytes) - s.from
		s.log.release()
	}
	if found := texts(t, logs, traceID); len(found) != 1 || planned > summary.LogBytes/5 {
		t.Errorf("got %q, by reading %d of %d bytes", found, planned, summary.LogBytes)
	}
}

func TestIndexKeepsToItsLimitAndForgetsLogsThatAreGone(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"a.log", "b.log", "c.log"} {
		write(t, dir, name, traffic(random, 3000, traceID, 100))
	}
	logs := smallSegments(t, dir)
	logs.index.Limit = 12 << 10
	summary, _ := logs.Index(t.Context(), func(int64, int64) {})
	wantMentions(t, summary.Problems, "no room for 1 of the logs")
	for _, name := range []string{"a.log", "b.log", "c.log"} {
		_ = os.Remove(filepath.Join(dir, name))
	}
	_, _ = logs.Index(t.Context(), func(int64, int64) {})
	if left, _ := filepath.Glob(filepath.Join(logs.index.Dir, "*.*")); summary.Files != 2 || left != nil {
		t.Errorf("got %+v, and then %q", summary, left)
	}
}
