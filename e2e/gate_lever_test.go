package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

// A runningGate is `spillway gate` in front of a server that says whether it was asked to degrade.
type runningGate struct {
	operator
	url, admin string
	process    *testbed.Process
	args       []string
}

func startGateLever(t *testing.T) *runningGate {
	g := &runningGate{operator: newOperator(t, "oncall"), url: testbed.FreeAddress(t), admin: testbed.FreeAddress(t)}
	upstream := startJSONServer(t, func(r *http.Request) any {
		return map[string]int{"": http.StatusOK, "1": http.StatusPartialContent}[r.Header.Get("X-Degraded")]
	})
	token := g.WriteFile("token", "secret\n")
	g.args = []string{"gate", "--listen", g.url, "--admin", g.admin, "--upstream", upstream, "--service", "app", "--batch", "/export", "--token-file", token}
	g.flags = []string{"--gate", "http://" + g.admin, "--token-file", token}
	g.process = testbed.Start(t, g.Command(g.args...))
	g.await("/", http.StatusOK)
	return g
}

// await asks for a path as the bad bot until it gets the status.
func (g *runningGate) await(path string, want int) {
	g.t.Helper()
	testbed.Eventually(g.t, func() error {
		request, _ := http.NewRequest(http.MethodGet, "http://"+g.url+path, nil)
		request.Header.Set("User-Agent", badBot)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if _ = response.Body.Close(); response.StatusCode != want {
			return fmt.Errorf("%s got %d, want %d", path, response.StatusCode, want)
		}
		return nil
	})
}

func TestEachRunbookAppliesToAGateAndIsUndone(t *testing.T) {
	t.Parallel()
	g := startGateLever(t)
	g.wantRefusal("blast-radius", "block-traffic", "ip=127.0.0.1")
	g.wantRefusal("targets", "force-breaker", "name=none")
	for _, c := range []struct {
		args   []string
		path   string
		status int
	}{
		{[]string{"degrade"}, "/", http.StatusPartialContent},
		{[]string{"stop-batch"}, "/export/1", http.StatusTooManyRequests},
		{[]string{"block-traffic", "user-agent=" + badBot}, "/", http.StatusForbidden},
		{[]string{"block-traffic", "path=/search"}, "/%73earch", http.StatusForbidden},
		{[]string{"block-traffic", "ip=127.0.0.1", "--override", "blast-radius"}, "/", http.StatusForbidden},
		{[]string{"throttle", "path=/report", "rate=1"}, "/report", http.StatusTooManyRequests},
		{[]string{"drop-traffic", "percent=90"}, "/", http.StatusServiceUnavailable},
		{[]string{"force-breaker", "name=/"}, "/", http.StatusServiceUnavailable},
	} {
		id := g.apply(c.args...)
		g.await(c.path, c.status)
		if listed := g.awaitState(id, "in_force"); listed.Hits == nil || *listed.Hits == 0 {
			t.Errorf("%q: active lists %+v, want its hits", c.args, listed)
		}
		g.do("undo", id, "--yes").Want(0)
		g.await(c.path, http.StatusOK)
	}
	g.wantNothingActive()
	g.do("status", "--json").Want(0, `"name": "app"`, `"name": "gate"`, `"state": "closed"`, "blocked")
}

func TestGateLeversNeedItsTokenAndSurviveItsRestart(t *testing.T) {
	t.Parallel()
	g := startGateLever(t)
	stranger := newOperator(t, "second")
	stranger.flags = g.flags[:2]
	if run := stranger.wantRefusal("targets", "degrade"); !strings.Contains(run.Message, "--token-file") {
		t.Errorf("the refusal is %q", run.Message)
	}
	id := g.apply("degrade")
	before := stranger.awaitState(id, "in_force")
	g.process.Kill()
	testbed.Start(t, g.Command(g.args...))
	g.await("/", http.StatusPartialContent)
	g.awaitOutcomes(id, "started", "applied", "reapplied")
	if after := g.awaitState(id, "in_force"); !after.Expires.Equal(before.Expires) {
		t.Errorf("its expiry moved from %s to %s", before.Expires, after.Expires)
	}
}

func TestBalancerAndGateOfOneServiceDropOnlyOnce(t *testing.T) {
	t.Parallel()
	g, h := startGateLever(t), testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	g.flags = append(g.flags, "--haproxy", h.Socket)
	for args, lever := range map[string]string{
		"drop-traffic service=app percent=30": "haproxy", "block-traffic path=/a": "haproxy", "block-traffic path=/b service=app": "gate",
	} {
		if steps := g.try(0, strings.Fields(args)...).Steps; len(steps) != 1 || !strings.HasPrefix(steps[0].Lever, lever) {
			t.Errorf("%s went to %+v, want only the %s", args, steps, lever)
		}
	}
}
