package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

func TestBlastRadius(t *testing.T) {
	o, h := withHAProxy(t)
	h.Count(5, testbed.Visit{From: "127.0.9.9"})
	for _, args := range [][]string{
		{"block-traffic", "ip=0.0.0.0/0"},
		{"block-traffic", "ip=10.0.0.0/15"},
		{"block-traffic", "ip=::ffff:10.0.0.0/104"},
		{"block-traffic", "ip=::/64"},
		{"block-traffic", "ip=2001:db8::/31"},
		{"block-traffic", "ip=127.0.9.0/24"}, // the only client
		{"block-traffic", "path=/"},
		{"block-traffic", "user-agent=Mozilla/5.0"},
		{"block-traffic", "user-agent=Chrome/199"},
		{"throttle", "path=/", "rate=10"},
		{"throttle", "path=/a", "rate=0"},
		{"drop-traffic", "service=app", "percent=100"},
		{"drop-traffic", "service=app", "percent=91"},
	} {
		run := o.wantRefusal("blast-radius", args...)
		if entries := o.audit(run.ID); len(entries) != 1 || entries[0].Outcome != "refused" || *entries[0].Guard != "blast-radius" || entries[0].Owner != "oncall" {
			t.Errorf("%q: the audit has %+v", args, entries)
		}
	}
	wantEmptyMaps(t, h)
	o.apply("block-traffic", "ip=10.0.0.0/16")
	o.apply("drop-traffic", "service=api", "percent=90")
}

func TestOverridePassesOneGuardOnTheRecord(t *testing.T) {
	o, h := withHAProxy(t)
	o.wantRefusal("blast-radius", "drop-traffic", "service=app", "percent=100", "--override", "fresh-data")
	id := o.apply("drop-traffic", "service=app", "percent=100", "--override", "blast-radius")
	wantReply(t, h, testbed.Visit{}, 503)
	if got := o.audit(id)[0].Passed; !slices.Equal(got, []string{"blast-radius"}) {
		t.Errorf("the audit says that %q were overridden", got)
	}
}

func TestReadOnlyRefusesEveryChange(t *testing.T) {
	o, h := withHAProxy(t)
	o.wantRefusal("read-only", "degrade", "service=app", "--read-only")
	o.wantRefusal("read-only", "degrade", "service=app", "--readonly", "--override", "read-only")
	wantEmptyMaps(t, h)

	id := o.apply("degrade", "service=app")
	before := h.Map("levers.map")
	for _, args := range [][]string{{"undo", id, "--yes"}, {"undo", "--all", "--yes"}, {"extend", id}} {
		o.do(append(args, "--read-only")...).Want(3, "read-only")
	}
	o.WriteFile("config/spillway/config.yaml", "environments:\n  prod:\n    read_only: true\n")
	o.wantRefusal("read-only", "stop-batch", "service=app")
	o.do("undo", id, "--yes").Want(3, "read-only")
	if after := h.Map("levers.map"); after != before {
		t.Errorf("levers.map went from %q to %q", before, after)
	}
}

func TestTargets(t *testing.T) {
	o, h := withHAProxy(t)
	for want, args := range map[string][]string{
		"api, app":           {"degrade"},
		"did you mean app?":  {"degrade", "service=appp"},
		"throttles":          {"degrade", "service=throttles"},
		"leave service= out": {"block-traffic", "path=/a", "service=app"},
	} {
		if run := o.wantRefusal("targets", args...); !strings.Contains(run.Message, want) {
			t.Errorf("%q: the refusal is %q, want %q in it", args, run.Message, want)
		}
	}
	o.wantRefusal("targets", "degrade", "service=none", "--override", "targets")
	newOperator(t, "second").wantRefusal("targets", "degrade")
	wantEmptyMaps(t, h)

	single := testbed.StartHAProxy(t, testbed.HAProxyOptions{Backends: map[string][]string{"app": {strings.TrimPrefix(h.URL, "http://")}}})
	alone := newOperator(t, "third", single)
	alone.apply("degrade")
	alone.apply("block-traffic", "path=/a", "service=app")
}

func TestSeveralEnvironmentsNeedOneNamed(t *testing.T) {
	t.Parallel()
	prod, staging := testbed.StartHAProxy(t, testbed.HAProxyOptions{}), testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	o := newOperator(t, "oncall")
	o.WriteFile("config/spillway/config.yaml", fmt.Sprintf(`
environments:
  prod: {sources: [{haproxy: %s}]}
  staging: {sources: [{haproxy: %s}]}
`, prod.Socket, staging.Socket))
	o.wantRefusal("targets", "degrade", "service=app")
	o.wantRefusal("targets", "degrade", "service=app", "--haproxy", prod.Socket, "--override", "targets")
	o.do("run", "degrade", "--env", "stagin").Want(2, "did you mean staging?")
	o.apply("degrade", "service=app", "--env", "staging")
	wantEmptyMaps(t, prod)

	kept := o.apply("degrade", "service=app", "--env", "prod")
	o.do("undo", "--all", "--yes", "--env", "staging").Want(0)
	wantEmptyMaps(t, staging)
	o.awaitState(kept, "in_force")
}

func TestProtectedAndConfiguredThresholds(t *testing.T) {
	o, h := withHAProxy(t)
	o.WriteFile("config/spillway/config.yaml", `
environments:
  prod:
    protected:
      addresses: [192.0.2.7]
      trusted_proxies: [198.51.100.0/24]
      paths: [/pay/]
    guards: {max_drop_percent: 20, widest_ipv4: 24}
`)
	o.wantRefusal("protected", "block-traffic", "ip=192.0.2.0/24")
	o.wantRefusal("protected", "block-traffic", "ip=::ffff:198.51.100.9")
	o.wantRefusal("protected", "block-traffic", "path=/pay")
	o.wantRefusal("protected", "throttle", "path=/pay/card", "rate=5")
	o.wantRefusal("blast-radius", "drop-traffic", "service=app", "percent=21")
	o.wantRefusal("blast-radius", "block-traffic", "ip=10.0.0.0/23")

	o.WriteFile("config/spillway/config.yaml", "environments: {prod: {protected: {services: [api]}}}")
	o.wantRefusal("protected", "degrade", "service=api")
	o.wantRefusal("protected", "block-traffic", "path=/a")
	wantEmptyMaps(t, h)
	o.apply("degrade", "service=app")
}

func TestUnknownTrafficPassesNoGuard(t *testing.T) {
	t.Parallel()
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{Level: "user"})
	o := newOperator(t, "oncall", h)
	o.wantRefusal("fresh-data", "block-traffic", "ip=127.0.9.9")
	o.apply("block-traffic", "ip=127.0.9.9", "--override", "fresh-data")
	wantReply(t, h, testbed.Visit{From: "127.0.9.9"}, 403)
}

func TestLeversThatCannotWorkSayWhy(t *testing.T) {
	t.Parallel()
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{Bare: true})
	o := newOperator(t, "oncall", h)
	if run := o.wantRefusal("targets", "degrade", "service=app"); !strings.Contains(run.Message, "doctor") {
		t.Errorf("the refusal is %q, want it to point to doctor", run.Message)
	}
	for socket, want := range map[string]string{
		h.Dir + "/none.sock":                 "no such socket",
		testbed.FreeAddress(t):               "connection refused",
		strings.TrimPrefix(h.URL, "http://"): "speaks HTTP",
	} {
		o.Run("run", "degrade", "--dry-run", "--haproxy", socket).Want(1, socket, want)
	}
}

func TestProtectionSurvivesFlagsAndTypos(t *testing.T) {
	o, h := withHAProxy(t)
	o.WriteFile("config/spillway/config.yaml", fmt.Sprintf("environments: {staging: {}, prod: {read_only: true, sources: [{haproxy: %s}]}}", h.Socket))
	o.wantRefusal("read-only", "degrade", "service=app", "--env", "staging")

	o.configure("protected: {services: [apps]}")
	o.do("run", "degrade", "service=app", "--dry-run").Want(0, "if it means app")
	o.do("doctor").Want(0, `"apps"; did you mean app?`)
	o.configure("approval: {runbooks: [drop_traffic]}")
	o.do("run", "drop-traffic", "service=app", "percent=5", "--yes", "--reason", "x").Want(2, "config.yaml:1", "did you mean drop-traffic?")
	wantEmptyMaps(t, h)
}
