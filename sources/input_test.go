package sources

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/testbed"
	"github.com/spillway-console/spillway/sources/packs"
	"github.com/spillway-console/spillway/sources/web"
)

func saved(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAScrapeReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := pool(`pool="db",zone="a"`, 3, 10, 0) + refusals(9)
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll("# TYPE x gauge\n"+clean, "\n", "\r\n"),
		"BOM":              "\uFEFF" + clean,
		"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"no final newline": strings.TrimSpace(clean),
		"OpenMetrics":      "# TYPE x info\n" + strings.ReplaceAll(clean, "\n", " 1700000000.5\n") + "x_total 1 # {trace=\"a\"} 1\n# EOF\n",
		"trailing comma":   strings.ReplaceAll(clean, "}", ",}"),
		"duplicates":       clean + clean + pool(`zone="a",pool="db"`, 3, 10, 0),
		"bad word":         "what is this\n" + clean,
		"bad quote":        "x{a=\"b} 1\n" + clean,
		"bad NUL":          "\x00\x00\n" + clean,
	} {
		s := read(t, config.Source{Scrape: saved(t, "web.prom", text)})
		err := wants{
			"web": {"ok", nil}, "web/shed/bank": {"unknown", figures{fleet.ShedRate: unknown}},
			"web/pool/db": {"ok", figures{fleet.InUse: 3, fleet.Limit: 10, fleet.Waiters: 0}},
		}.checkAll(s)
		state := map[bool]fleet.SourceState{false: fleet.SourceOK, true: fleet.SourcePartial}[strings.HasPrefix(name, "bad")]
		if err != nil || s.Sources[0].State != state {
			t.Errorf("%s: %v; source: %+v", name, err, s.Sources[0])
		}
	}
}

func TestRemoteTextIsMadeHarmless(t *testing.T) {
	s := read(t, config.Source{Scrape: saved(t, "web.prom", pool("pool=\"a\x1b[2Jb\\nc\"", 1, 5, 0))})
	wants{"web/pool/a\uFFFD[2Jb c": {"ok", nil}}.must(t, s)
}

func TestAFailureIsOneLineWithoutCredentials(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another host was followed") })
	secure := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(secure.Close)
	saying := func(status int, body string) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
	for cause, address := range map[string]string{
		"connection refused": "http://" + testbed.FreeAddress(t),
		"web page":           saying(200, "\n<!DOCTYPE html><title>Sign in</title>"),
		"401 Unauthorized":   saying(401, "bad password hunter2"),
		"404 Not Found":      saying(404, ""),
		"this is not":        saying(200, `{"hello": "world"}`),
		"is not trusted":     secure.URL,
		"does not speak TLS": strings.Replace(saying(200, ""), "http:", "https:", 1),
		"redirects to": serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere+r.RequestURI, http.StatusFound)
		}),
		"over 128 MiB": serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(web.MaxBody+1))
		}),
	} {
		secret := strings.Replace(address, "://", "://oncall:hunter2@", 1) + "?key=hunter2"
		for _, source := range read(t, config.Source{Scrape: secret}, config.Source{Prometheus: secret}).Sources {
			named := strings.HasPrefix(source.Error, source.Kind+" "+address+": ")
			if source.State != fleet.SourceDown || !named || !strings.Contains(source.Error, cause) || !strings.Contains(source.Error, "; ") || strings.Contains(fmt.Sprint(source), "hunter2") {
				t.Errorf("want %q: %+v", cause, source)
			}
		}
	}
}

func TestAFaultyPackIsRefusedWithItsLine(t *testing.T) {
	const start = "rows:\n  - kind: pool\n    name: db\n"
	for text, message := range map[string]string{
		"":                           "mine.yaml:1: this pack has no rows",
		"version: 2\n":               "mine.yaml:1: version 2",
		start + "    in_use: $(x)\n": "mine.yaml:4: in_use: $(x) is not defined",
		"let: {x: $(x)}\n" + start + "    in_use: $(x)\n":                                "mine.yaml:5: in_use: $(x) is over 8 terms deep",
		"let: {x: " + strings.Repeat("$(x)", 900) + "}\n" + start + "    in_use: $(x)\n": "mine.yaml:5: in_use: over 4096 bytes",
		start + "    unit: ms\n":                  "mine.yaml:4: unit \"ms\" is not a length of time",
		"rows:\n  - kind: pol\n":                  "mine.yaml:2: kind \"pol\" is not a kind of row; did you mean pool?",
		start:                                     "mine.yaml:2: a pool row needs in_use",
		start + "    in_used: x\n":                "mine.yaml:4: unknown key \"in_used\" in a pool row; did you mean in_use?",
		start + "    in_use: sum(x\n":             "mine.yaml:4: in_use: ",
		start + "    in_use: 5\n":                 "mine.yaml:4: in_use: this must give a value for each series",
		start + "    in_use: rate(x[5m:1m])\n":    "mine.yaml:4: in_use: subqueries",
		"rows:\n  - kind: pool\n    name: '{a'\n": "mine.yaml:3: a row needs a name",
	} {
		if err := packs.Open(saved(t, "mine.yaml", text)).Broken; err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q gave %v, want %q", text, err, message)
		}
	}
}
