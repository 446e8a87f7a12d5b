package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

const badBot = "Mozilla/5.0 (X11; BadBot)"

// These types hold the JSON that scripts depend on, apart from the product's own.
type runJSON struct {
	ID, State, Message string
	Guard              *string
	Reach, Notes       []string
	Steps              []struct {
		Lever, State string
		Commands     []string
	}
}

type overrideJSON struct {
	ID, Runbook, Target, Owner, Reason, State, Note string
	Expires                                         time.Time
	Hits                                            *float64
}

type auditJSON struct {
	Time                                time.Time
	ID, Runbook, Owner, Outcome, Server string
	Guard                               *string
	Passed                              []string
}

// An operator is a user who gives the same source flags to every command.
type operator struct {
	*testbed.User
	t     *testing.T
	flags []string
}

func newOperator(t *testing.T, name string, balancers ...*testbed.HAProxy) operator {
	o := operator{User: testbed.NewUser(t, name), t: t}
	for _, h := range balancers {
		o.flags = append(o.flags, "--haproxy", h.Socket)
	}
	return o
}

func withHAProxy(t *testing.T) (operator, *testbed.HAProxy) {
	t.Parallel()
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	return newOperator(t, "oncall", h), h
}

func (o operator) do(args ...string) testbed.Result {
	o.t.Helper()
	return o.Run(slices.Concat(args, o.flags)...)
}

// try runs a runbook for real, and wants the exit code.
func (o operator) try(code int, args ...string) (run runJSON) {
	o.t.Helper()
	o.do(slices.Concat([]string{"run", "--yes", "--reason", "overload", "--json"}, args)...).Want(code).JSON(&run)
	return run
}

func (o operator) apply(args ...string) (id string) {
	o.t.Helper()
	run := o.try(0, args...)
	if run.State != "done" || run.Guard != nil {
		o.t.Fatalf("got %+v, want done", run)
	}
	return run.ID
}

func (o operator) wantRefusal(guard string, args ...string) runJSON {
	o.t.Helper()
	run := o.try(3, args...)
	if run.State != "refused" || run.Guard == nil || *run.Guard != guard {
		o.t.Fatalf("%q: got %+v, want a refusal by %s", args, run, guard)
	}
	return run
}

func (o operator) active() (overrides []overrideJSON) {
	o.t.Helper()
	o.do("active", "--json").JSON(&overrides)
	return overrides
}

// awaitState waits until the override is the only one listed, in that state.
func (o operator) awaitState(id, state string) (listed overrideJSON) {
	o.t.Helper()
	testbed.Eventually(o.t, func() error {
		active := o.active()
		if len(active) != 1 || active[0].ID != id || active[0].State != state {
			return fmt.Errorf("active lists %+v, want only %s %s", active, id, state)
		}
		listed = active[0]
		return nil
	})
	return listed
}

func (o operator) wantNothingActive() {
	o.t.Helper()
	if got := strings.TrimSpace(o.do("active", "--json").Want(0).Stdout); got != "[]" {
		o.t.Fatalf("active lists %s, want []", got)
	}
}

func (o operator) audit(id string) (entries []auditJSON) {
	o.t.Helper()
	o.Run("audit", "--json", "--read-only").Want(0).JSON(&entries)
	return slices.DeleteFunc(entries, func(e auditJSON) bool { return e.ID != id })
}

func (o operator) awaitOutcomes(id string, want ...string) {
	o.t.Helper()
	testbed.Eventually(o.t, func() error {
		var got []string
		for _, entry := range o.audit(id) {
			got = append(got, entry.Outcome)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the audit of %s is %q, want %q", id, got, want)
		}
		return nil
	})
}

func wantReply(t *testing.T, h *testbed.HAProxy, visit testbed.Visit, want int) {
	t.Helper()
	if got, _ := h.Send(visit); got != want {
		t.Fatalf("%+v got %d, want %d", visit, got, want)
	}
}

func awaitReply(t *testing.T, h *testbed.HAProxy, visit testbed.Visit, want int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if got, _ := h.Send(visit); got != want {
			return fmt.Errorf("%+v got %d, want %d", visit, got, want)
		}
		return nil
	})
}

func wantEmptyMaps(t *testing.T, h *testbed.HAProxy) {
	t.Helper()
	for _, name := range []string{"block_ip.map", "block_ua.map", "block_path.map", "throttle.map", "levers.map"} {
		if entries := h.Map(name); entries != "" {
			t.Fatalf("%s holds %q, want nothing", name, entries)
		}
	}
}

func TestBlockByUserAgentAndUndo(t *testing.T) {
	o, h := withHAProxy(t)
	id := o.apply("block-traffic", "user-agent="+badBot)
	o.do("active").Want(0, id, "refused no request yet")
	wantReply(t, h, testbed.Visit{UserAgent: badBot}, 403)
	wantReply(t, h, testbed.Visit{UserAgent: badBot, Backend: "api"}, 403)
	wantReply(t, h, testbed.Visit{}, 200)

	listed := o.awaitState(id, "in_force")
	if listed.Runbook != "block-traffic" || listed.Owner != "oncall" || listed.Reason != "overload" || listed.Hits == nil || *listed.Hits != 2 {
		t.Errorf("active lists %+v", listed)
	}
	if lifetime := listed.Expires.Sub(o.audit(id)[0].Time).Round(time.Minute); lifetime != 30*time.Minute {
		t.Errorf("it lasts %s, want 30m", lifetime)
	}

	o.Run("undo", id).Want(2, "--yes")
	o.Run("undo", id, "--yes").Want(0, "undone") // with no source flag
	wantReply(t, h, testbed.Visit{UserAgent: badBot}, 200)
	wantEmptyMaps(t, h)
	o.wantNothingActive()
	o.awaitOutcomes(id, "started", "applied", "undoing", "undone")
	o.Run("undo", id, "--yes").Want(1, "already ended")
	o.Run("undo", "../../etc", "--yes").Want(1, "there is no override")
}

func TestBlockByAddressAndPath(t *testing.T) {
	o, h := withHAProxy(t)
	h.Count(30, testbed.Visit{From: "127.0.9.9"})
	h.Count(10, testbed.Visit{})
	run := o.try(0, "block-traffic", "ip=::ffff:127.0.9.77/120")
	if reach := strings.Join(run.Reach, "\n"); !strings.Contains(reach, "matches 7") || !strings.Contains(reach, "api, app") {
		t.Errorf("the reach is %q, want about 75%% of the traffic to api and app", reach)
	}
	o.apply("block-traffic", "path=/search")
	wantReply(t, h, testbed.Visit{From: "127.0.9.9"}, 403)
	wantReply(t, h, testbed.Visit{From: "127.0.8.9"}, 200)
	wantReply(t, h, testbed.Visit{Path: "/search?q=1"}, 403)
	o.do("active").Want(0, "127.0.9.0/24", "/search")

	o.do("undo", "--all", "--yes").Want(0)
	wantEmptyMaps(t, h)
}

func TestDropTouchesOneBackend(t *testing.T) {
	o, h := withHAProxy(t)
	id := o.apply("drop-traffic", "service=app", "percent=50")
	dropped := h.Count(400, testbed.Visit{})[503]
	if dropped < 130 || dropped > 270 { // seven standard deviations
		t.Errorf("%d of 400 were dropped, want about half", dropped)
	}
	for _, spared := range []testbed.Visit{{Backend: "api"}, {Path: "/healthz"}} {
		if got := h.Count(100, spared); got[200] != 100 {
			t.Errorf("%+v got %v, want only 200", spared, got)
		}
	}
	if listed := o.awaitState(id, "in_force"); listed.Hits == nil || int(*listed.Hits) != dropped {
		t.Errorf("active lists %+v, want %d hits", listed, dropped)
	}

	if again := o.apply("drop-traffic", "service=app", "percent=10%"); again != id {
		t.Errorf("running it again made %s, want %s adjusted in place", again, id)
	}
	if entries := h.Map("levers.map"); strings.Contains(entries, "\n") || !strings.Contains(entries, "|"+id+"|10|") {
		t.Errorf("levers.map holds %q, want one entry at 10", entries)
	}
	o.do("undo", id, "--yes").Want(0)
	wantEmptyMaps(t, h)
}

func TestDegradeStopBatchAndThrottle(t *testing.T) {
	o, h := withHAProxy(t)
	o.apply("degrade", "service=app")
	o.apply("stop-batch", "service=api")
	o.apply("throttle", "path=/report", "rate=1")

	for backend, want := range map[string]string{"app": "1", "api": ""} {
		if _, header := h.Send(testbed.Visit{Backend: backend}); header.Get("X-Was-Degraded") != want {
			t.Errorf("%s got X-Degraded %q, want %q", backend, header.Get("X-Was-Degraded"), want)
		}
	}
	batch := http.Header{"X-Class": {"batch"}}
	wantReply(t, h, testbed.Visit{Backend: "api", Header: batch}, 429)
	wantReply(t, h, testbed.Visit{Backend: "app", Header: batch}, 200)
	if got := h.Count(100, testbed.Visit{Path: "/report/1"}); got[200] == 0 || got[429] == 0 {
		t.Errorf("the throttled path got %v, want some admitted and some refused", got)
	}
	if got := h.Count(20, testbed.Visit{Path: "/cart"}); got[200] != 20 {
		t.Errorf("another path got %v, want only 200", got)
	}
	o.do("undo", "--all", "--yes").Want(0)
	wantEmptyMaps(t, h)
}

func TestPreviewShowsTheCommandAndChangesNothing(t *testing.T) {
	o, h := withHAProxy(t)
	o.do("run", "block-traffic", "user-agent="+badBot, "--dry-run").
		Want(0, "add map "+h.Dir+`/block_ua.map Mozilla/5.0\ (X11\;\ BadBot) `, "Reach: acts on api, app", "nothing was changed")
	if run := o.try(0, "degrade", "service=app", "--dry-run"); run.State != "planned" || len(run.Steps) != 1 {
		t.Errorf("got %+v, want one planned step", run)
	}
	o.do("run", "degrade", "service=app", "--yes").Want(2, "--reason")
	o.do("run", "degrade", "service=app", "--reason", "x").Want(2, "--yes")
	wantEmptyMaps(t, h)
	o.wantNothingActive()
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	o, colleague := newOperator(t, "on|call 1", h), newOperator(t, "second", h)
	const agent, reason = `x;set server app/s1 state maint; \ <<`, "50% | a;b \x1b[2J\u009b\r\nz"
	id := o.apply("block-traffic", "user-agent="+agent, "--reason", reason)
	wantReply(t, h, testbed.Visit{UserAgent: agent}, 403)
	wantReply(t, h, testbed.Visit{UserAgent: "x"}, 200)
	if listed := colleague.awaitState(id, "in_force"); listed.Owner != "on|call 1" || listed.Reason != reason || listed.Target != agent {
		t.Errorf("a colleague sees %+v", listed)
	}
	for _, result := range []testbed.Result{o.do("active"), o.do("audit"), o.do("audit", "--json"), colleague.do("active")} {
		if strings.ContainsAny(result.Want(0, "a;b").Stdout, "\x1b\u009b\r") {
			t.Errorf("a control character reached the terminal: %s", result)
		}
	}
	o.do("undo", id, "--yes").Want(0)
	wantEmptyMaps(t, h)
}

func TestBadArgumentsAreUsageErrors(t *testing.T) {
	o, h := withHAProxy(t)
	for want, args := range map[string][]string{
		"did you mean block-traffic?": {"block-trafficc"},
		"did you mean percent?":       {"drop-traffic", "percents=5"},
		"percent is missing":          {"drop-traffic"},
		"from 1 to 100":               {"drop-traffic", "percent=12.5"},
		"exactly one":                 {"block-traffic", "ip=192.0.2.1", "path=/a"},
		"not an address":              {"block-traffic", "ip=10.0.0.0/33"},
		"control character":           {"block-traffic", "user-agent=a\nshow info"},
		"it is empty":                 {"block-traffic", "user-agent="},
		"in quotes":                   {"block-traffic", "user-agent=Bad", "Bot"},
		"would match no request":      {"throttle", "path=search", "rate=5"},
		"did you mean blast-radius?":  {"degrade", "service=app", "--override", "blastradius"},
		"never expire":                {"degrade", "service=app", "--for", "0s"},
		"1s to 168h":                  {"degrade", "service=app", "--for", "-5m"},
	} {
		result := o.do(slices.Concat([]string{"run", "--yes", "--reason", "x"}, args)...).Want(2, want)
		if strings.Count(result.Stderr, "\n") != 1 {
			t.Errorf("want one line: %s", result)
		}
	}
	wantEmptyMaps(t, h)
}

func TestUsersOwnRunbook(t *testing.T) {
	o, h := withHAProxy(t)
	o.WriteFile("config/spillway/runbooks/broken.yaml", "steps:\n  - set: drop\n    amounts: 5\n")
	o.WriteFile("config/spillway/runbooks/brownout.yaml", `
arguments:
  - {name: percent, type: percent, default: 20}
steps:
  - {set: degrade, service: app}
  - {set: drop, service: app, amount: "{percent}"}
`)
	o.do("run", "broken", "--dry-run").Want(2, "broken.yaml:3", "did you mean amount?")
	o.wantRefusal("blast-radius", "brownout", "percent=95")
	o.wantRefusal("read-only", "brownout", "--read-only")
	wantEmptyMaps(t, h)

	id := o.apply("brownout")
	if entries := h.Map("levers.map"); !strings.Contains(entries, "app/degrade") || !strings.Contains(entries, "|"+id+"|20|") {
		t.Errorf("levers.map holds %q", entries)
	}
	o.do("undo", id, "--yes").Want(0)
	wantEmptyMaps(t, h)
}
