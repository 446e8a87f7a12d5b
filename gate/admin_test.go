package gate_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/gate"
)

const token = "open-sesame"

func decode[T any](t testing.TB, w *httptest.ResponseRecorder) (value T) {
	t.Helper()
	if err := json.Unmarshal(w.Body.Bytes(), &value); err != nil {
		t.Fatal(err, w.Body)
	}
	return value
}

func state(t testing.TB, g *gate.Gate, headerPairs ...string) gate.State {
	return decode[gate.State](t, get(g.Admin(), "/v1/state", headerPairs...))
}

func post(t testing.TB, g *gate.Gate, bearer string, change any) (int, gate.Reply) {
	t.Helper()
	body, err := json.Marshal(change)
	if err != nil {
		t.Fatal(err)
	}
	r, w := httptest.NewRequest(http.MethodPost, "/v1/overrides", bytes.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+bearer)
	g.Admin().ServeHTTP(w, r)
	return w.Code, decode[gate.Reply](t, w)
}

func lasting(d time.Duration, amount float64) *gate.Override {
	return &gate.Override{ID: "run-1", Amount: amount, Expires: time.Now().Add(d / 2), Deadline: time.Now().Add(d)}
}

func set(t testing.TB, g *gate.Gate, control gate.Control, match string, amount float64, d time.Duration) {
	t.Helper()
	if code, reply := post(t, g, token, gate.Change{Control: control, Match: match, To: lasting(d, amount)}); code != http.StatusOK {
		t.Fatal(code, reply.Error)
	}
}

func TestControlsApplyUntilTheirDeadline(t *testing.T) {
	for _, c := range []struct {
		control       gate.Control
		match         string
		amount        float64
		status        int
		hit, unharmed []string
	}{
		{gate.BlockIP, "::ffff:192.0.2.0/120", 0, 403, []string{"/"}, nil},
		{gate.BlockUserAgent, "scraper", 0, 403, []string{"/"}, nil},
		{gate.BlockPath, "/a/b", 0, 403, []string{"/a/b", "//a//b/c", "/a/./b", "/%61%2Fb", "/x/../a/b", "/a/b/../c", "/a/%2e/b"}, []string{"/a", "/x/a/b"}},
		{gate.BlockPath, "/.", 0, 403, []string{"/.env"}, []string{"/page"}},
		{gate.Throttle, "/", 0, 429, []string{"/page"}, []string{"/healthz"}},
		{gate.Drop, "", 100, 503, []string{"/page"}, []string{"/healthz"}},
		{gate.StopBatch, "", 0, 429, []string{"/jobs/1"}, []string{"/page"}},
		{gate.ForceBreakerOpen, "/", 0, 503, []string{"/page"}, []string{"/healthz"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := newGate(t, gate.Config{Token: token, Batch: []string{"/jobs"}})
			check := func(paths []string, status int) {
				for _, path := range paths {
					want(t, string(c.control)+" "+path, get(g.Handler(ok), path, "User-Agent", "a scraper/1").Code, status)
				}
			}
			set(t, g, c.control, c.match, c.amount, time.Minute)
			time.Sleep(59 * time.Second)
			check(c.hit, c.status)
			check(c.unharmed, 200)
			want(t, "hits", int(state(t, g).Overrides[0].Hits), len(c.hit))
			time.Sleep(time.Second)
			check(c.hit, 200)
			want(t, "listed", len(state(t, g).Overrides), 0)
		})
	}
}

func TestAmountsAndDegrade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.Config{Token: token})
		set(t, g, gate.Degrade, "", 0, time.Hour)
		want(t, "degraded", get(g.Handler(describe), "/").Body.String(), "normal true false [1]")
		set(t, g, gate.Throttle, "/search", 20, time.Hour)
		want(t, "throttled", refusals(g.Handler(ok), 50, "throttle", "/search"), 30)
		set(t, g, gate.Drop, "", 30, time.Hour)
		if n := refusals(g.Handler(ok), 2000, "drop", "/"); n < 470 || n > 730 {
			t.Errorf("dropped %d of 2000 at 30%%", n)
		}
	})
}

func TestCompareAndSet(t *testing.T) {
	g := newGate(t, gate.Config{Token: token})
	change := func(match string, from, to *gate.Override) (int, gate.Reply) {
		return post(t, g, token, gate.Change{Control: gate.BlockIP, Match: match, From: from, To: to})
	}
	_, made := change("203.0.113.0/24", nil, lasting(time.Hour, 0))
	code, reply := change("203.0.113.9/24", nil, lasting(time.Hour, 0))
	want(t, "another spelling", code, 409)
	want(t, "current", reply.Current.ID, "run-1")
	_, extended := change("203.0.113.0/24", made.Current, lasting(2*time.Hour, 0))
	code, _ = change("203.0.113.0/24", made.Current, nil)
	want(t, "stale lift", code, 409)
	code, _ = change("203.0.113.0/24", extended.Current, nil)
	want(t, "lift", code, 200)
	want(t, "left", len(state(t, g).Overrides), 0)
}

func TestLeversRefuse(t *testing.T) {
	g, to := newGate(t, gate.Config{Token: token}), lasting(time.Hour, 101)
	code, _ := post(t, newGate(t, gate.Config{}), "", gate.Change{Control: gate.Degrade, To: to})
	want(t, "levers off", code, 403)
	code, _ = post(t, g, "guess", gate.Change{Control: gate.Degrade, To: to})
	want(t, "wrong token", code, 401)
	want(t, "authorized", *state(t, g, "Authorization", "Bearer "+token).Authorized, true)
	want(t, "not authorized", *state(t, g, "Authorization", "Bearer guess").Authorized, false)
	for message, change := range map[string]any{
		"unknown control": gate.Change{Control: "explode", To: to},
		"from 0 to 100":   gate.Change{Control: gate.Drop, To: to},
		"needs a match":   gate.Change{Control: gate.BlockUserAgent, To: to},
		"not a path":      gate.Change{Control: gate.BlockPath, To: to},
		"no breaker":      gate.Change{Control: gate.ForceBreakerOpen, Match: "db", To: to},
		"missing or past": gate.Change{Control: gate.Degrade, To: &gate.Override{ID: "run-1"}},
		"unknown field":   map[string]any{"control": "degrade", "too": to},
		"too large":       gate.Change{Match: strings.Repeat("x", 1<<20)},
	} {
		if code, reply := post(t, g, token, change); code != 400 || !strings.Contains(reply.Error, message) {
			t.Errorf("got %d %q, want 400 %q", code, reply.Error, message)
		}
	}
	want(t, "in force", len(state(t, g).Overrides), 0)
}
