package txn

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func seeded(t *testing.T) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNeedleAgreesWithIndex(t *testing.T) {
	seeded(t)
	letters := rapid.SampledFrom([]rune("abAB1\x11-"))
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringOfN(letters, 1, 40, -1).Draw(t, "word")
		pieces := rapid.OneOf(rapid.StringOf(letters), rapid.SampledFrom([]string{word, word[1:], strings.ToUpper(word)}))
		text := strings.Join(rapid.SliceOfN(pieces, 0, 30).Draw(t, "text"), "")
		exact, folded := newNeedle(word, false), newNeedle(word, true)
		for from := range len(text) + 1 {
			for needle, want := range map[*needle]int{
				exact:  strings.Index(text[from:], word),
				folded: strings.Index(strings.ToLower(text[from:]), strings.ToLower(word)),
			} {
				if want >= 0 {
					want += from
				}
				if got := needle.index([]byte(text), from); got != want {
					t.Fatalf("from %d: got %d, want %d", from, got, want)
				}
				if first, _ := needle.skip([]byte(text), from); want >= 0 && first > want {
					t.Fatalf("from %d: skipped to %d, past %d", from, first, want)
				}
			}
		}
	})
}

// The naive scan tests each record that was generated with a regular expression.
// Tiny sections and blocks put their edges inside IDs, lines and stack traces.
func TestFindAgreesWithNaiveScan(t *testing.T) {
	seeded(t)
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		id := rapid.SampledFrom([]string{traceID, "req-12", "abc", "order-2026-000123"}).Draw(rt, "id")
		word := rapid.SampledFrom([]string{id, id + "3", "x" + id, id[1:], strings.ToUpper(id), "(" + id + ")", "ok", "ok", "ok", "ok", strings.Repeat("z", 3000)})
		words := rapid.Map(rapid.SliceOfN(word, 1, 3), func(words []string) string { return strings.Join(words, " ") })
		pattern := `\b` + id + `\b`
		if id == traceID || id == "abc" {
			pattern = "(?i)" + pattern
		}
		naive := regexp.MustCompile(pattern)
		cri := rapid.Bool().Draw(rt, "cri")

		var log strings.Builder
		var want []string
		for i := range rapid.IntRange(0, 20).Draw(rt, "records") {
			when := fmt.Sprintf("2026-03-20T12:00:%02dZ", i)
			lines := []string{when + " INFO " + words.Draw(rt, "message")}
			for _, frame := range rapid.SliceOfN(words, 0, 3).Draw(rt, "frames") {
				lines = append(lines, "\tat "+frame)
			}
			for i, line := range lines {
				if cri {
					cut := rapid.IntRange(0, len(line)).Draw(rt, "split")
					lines[i] = when + " stdout P " + line
					line = when + " stdout P " + line[:cut] + "\n" + when + " stderr F other\n" + when + " stdout F " + line[cut:]
				}
				log.WriteString(line + "\n")
			}
			if record := strings.Join(lines, "\n"); naive.MatchString(record) {
				want = append(want, record)
			}
		}
		text := log.String()
		if rapid.Bool().Draw(rt, "gzip") {
			text = gzipped(text)
		}
		logs := logsIn(t, write(t, dir, "a.log", text))
		logs.section, logs.block = rapid.Int64Range(50, 5000).Draw(rt, "section"), rapid.IntRange(20, 5000).Draw(rt, "block")
		result, err := logs.Find(t.Context(), Query{ID: id}, nil)
		var got []string
		for _, record := range result.Records {
			got = append(got, record.Text)
		}
		if err != nil || result.Problems != nil || !slices.Equal(got, want) {
			rt.Fatalf("got %.200q, %q, %v\nwant %.200q", got, result.Problems, err, want)
		}
	})
}
