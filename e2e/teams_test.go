package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

// startJSONServer answers each request with what handle returns: a status, or else JSON.
func startJSONServer(t *testing.T, handle func(*http.Request) any) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := handle(r)
		if status, ok := answer.(int); ok {
			w.WriteHeader(status)
		} else {
			_ = json.NewEncoder(w).Encode(answer)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSecondPersonApproves(t *testing.T) {
	admin, h := withHAProxy(t)
	dir := testbed.InitAgentDir(t)
	admin.Run("agent", "grant", "second", "--role", "operator", "--dir", dir).Want(0)
	config := admin.WriteFile("config/spillway/config.yaml", "environments: {prod: {approval: {runbooks: [drop-traffic]}}}")
	admin.wantRefusal("approval", "drop-traffic", "service=app", "percent=10", "--override", "approval")
	a := testbed.StartAgent(t, dir, "--haproxy", h.Socket, "--config", config)
	o, second := throughAgents(t, "operator", a), throughAgents(t, "second", a)

	ask := func(service string) string {
		run := o.try(0, "drop-traffic", "service="+service, "percent=10", "--detach")
		if run.State != "awaiting_approval" {
			t.Fatalf("got %+v", run)
		}
		return run.ID
	}
	id := ask("app")
	second.awaitState(id, "awaiting_approval")
	o.do("approve", id, "--yes").Want(3, "second person")
	throughAgents(t, "viewer", a).do("approve", id, "--yes").Want(3, "permission")
	o.do("resume", id).Want(1, "not been approved")
	a.Process.Kill()
	a.Start()
	wantEmptyMaps(t, h)
	second.do("approve", id, "--yes").Want(0, "in force")
	o.do("wait", id).Want(0)
	if listed := o.awaitState(id, "in_force"); listed.Owner != "operator" {
		t.Errorf("active lists %+v", listed)
	}
	o.do("audit", id).Want(0, "approval requested", "second", "approved")
	o.do("extend", id).Want(3, "have a colleague extend it")
	second.do("extend", id).Want(0)

	adjustment := ask("app")
	if active := o.active(); adjustment == id || len(active) != 2 {
		t.Errorf("with an adjustment waiting, active lists %+v", active)
	}
	second.do("approve", adjustment, "--yes").Want(0)
	o.do("wait", adjustment).Want(0)
	o.awaitState(id, "in_force")
	o.do("undo", id, "--yes").Want(0)
	wantEmptyMaps(t, h)

	id = ask("api")
	h.Ask("add map " + h.Dir + "/levers.map api/drop 9999999999|x|x|60")
	second.do("approve", id, "--yes").Want(3, "conflict")
	o.do("wait", id).Want(1, "approved, but then")
	second.do("abort", ask("app")).Want(0, "withdrawn by second")
	o.wantNothingActive()
}

func TestApprovalWithAnAgentAwayIsPartial(t *testing.T) {
	admin, h := withHAProxy(t)
	dir := testbed.InitAgentDir(t)
	admin.Run("agent", "grant", "second", "--role", "operator", "--dir", dir).Want(0)
	config := admin.WriteFile("agent.yaml", "environments: {prod: {approval: {runbooks: [degrade]}}}")
	one := testbed.StartAgent(t, dir, "--haproxy", h.Socket, "--config", config)
	two := testbed.StartAgent(t, dir, "--haproxy", testbed.StartHAProxy(t, testbed.HAProxyOptions{}).Socket, "--config", config)
	o, second := throughAgents(t, "operator", one, two), throughAgents(t, "second", one, two)
	id := o.try(0, "degrade", "service=app", "--detach").ID
	two.Process.Kill()
	second.do("approve", id, "--yes").Want(1, "1 of 2", two.URL)
	two.Start()
	o.awaitState(id, "partial")
	o.do("undo", id, "--yes").Want(0, "2 of 2")
	o.wantNothingActive()
}

func TestApprovalHasATimeLimit(t *testing.T) {
	admin, h := withHAProxy(t)
	config := admin.WriteFile("agent.yaml", "environments: {prod: {approval: {runbooks: [degrade], within: 1s}}}")
	o := throughAgents(t, "operator", testbed.StartAgent(t, testbed.InitAgentDir(t), "--haproxy", h.Socket, "--config", config))
	if run := o.try(1, "degrade", "service=app"); !strings.Contains(run.Message, "nobody approved") {
		t.Errorf("got %+v", run)
	}
	wantEmptyMaps(t, h)
}

func TestWebhooksAnnounceAndBlockNothing(t *testing.T) {
	o, h := withHAProxy(t)
	heard, release := make(chan string, 100), make(chan struct{})
	hook := startJSONServer(t, func(r *http.Request) any {
		if r.URL.Path == "/hangs" {
			<-release
		}
		var message struct{ Text, Outcome string }
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &message)
		heard <- fmt.Sprint(r.URL.Path, " ", message.Outcome, " ", message.Text)
		return http.StatusOK
	})
	defer close(release)
	o.WriteFile("config/spillway/config.yaml", fmt.Sprintf(
		"environments: {prod: {webhooks: [{url: '%s/hangs'}, {url: 'http://%s/hunter2'}, {url: '%[1]s/slack', format: slack}, {url: '%[1]s/json'}]}}", hook, testbed.FreeAddress(t)))
	id := blockBot(o, "--for", "1s", "--reason", "<!channel> bot")
	awaitReply(t, h, bot, 200)
	var lines []string
	for range 4 {
		select {
		case line := <-heard:
			lines = append(lines, line)
		case <-time.After(testbed.Patience):
			t.Fatalf("heard only %q", lines)
		}
	}
	for _, want := range []string{"/json started prod: block-traffic", "/json expired ", "started (oncall, " + id + "). &lt;!channel&gt; bot", "/slack  prod: block-traffic " + badBot + " has expired"} {
		if all := strings.Join(lines, "\n"); !strings.Contains(all, want) {
			t.Errorf("want %q in:\n%s", want, all)
		}
	}
}

func TestOwnRunbookWaitsStopsAtACheckpointAndUnwinds(t *testing.T) {
	o, h := withHAProxy(t)
	exporter := testbed.StartExporter(t, `backlog{queue="a\"b"} 50`+"\nratio NaN\n")
	server := testbed.StartPrometheus(t, testbed.PrometheusOptions{Jobs: []testbed.Job{{Name: "app", Targets: []string{exporter.Address}}}})
	o.WriteFile("config/spillway/runbooks/drain.yaml", `
arguments: [{name: queue, type: text}]
steps:
  - {call: stop-batch, with: {service: app}}
  - wait: {until: 'backlog{queue="{queue}"} < 10', for: 1s}
  - checkpoint: tell the batch team
  - {set: degrade, service: app}
  - wait: {until: ratio, timeout: 1s}
`)
	o.Run("runbooks", "check").Want(0)
	o.Run("runbooks", "list").Want(0, "drain.yaml", "built in")
	o.Run("runbooks", "show", "recover").Want(0, "call: restart")
	o.Run("runbooks", "check", o.WriteFile("loop.yaml", "steps:\n  - checkpoint: x\n  - call: loop\n")).Want(2, "loop.yaml:3", "break the loop")
	o.wantRefusal("targets", "drain", "queue=a")

	o.flags = append(o.flags, "--prometheus", server.URL)
	id := o.try(0, "drain", "queue=misspelt", "--detach").ID
	o.awaitNote(id, "there is no data for")
	o.do("abort", id).Want(0)
	id = o.try(0, "drain", `queue=a"b`, "--detach").ID
	o.awaitNote(id, "does not hold yet")
	exporter.Set(`backlog{queue="a\"b"} 5` + "\nratio NaN\n")
	o.awaitNote(id, "paused: wait for a person: tell the batch team")
	if entries := h.Map("levers.map"); !strings.Contains(entries, "app/stop-batch") || strings.Contains(entries, "degrade") {
		t.Errorf("at the checkpoint levers.map holds %q", entries)
	}
	o.do("resume", id).Want(0)
	o.do("wait", id).Want(1, "failed", "NaN")
	wantEmptyMaps(t, h)
	if first, second := o.audit(id+"-1"), o.audit(id+"-4"); second[len(second)-1].Time.After(first[len(first)-1].Time) {
		t.Errorf("they were not undone in reverse: %+v, %+v", first, second)
	}
}
