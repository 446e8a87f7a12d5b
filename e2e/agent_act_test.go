package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/testbed"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

func withAgent(t *testing.T) (*testbed.Agent, *testbed.HAProxy) {
	t.Parallel()
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	return testbed.StartAgent(t, testbed.InitAgentDir(t), "--haproxy", h.Socket), h
}

func throughAgents(t *testing.T, token string, agents ...*testbed.Agent) operator {
	o := newOperator(t, "claimed")
	o.flags = testbed.AgentFlags(token, agents...)
	return o
}

func TestAgentLetsInOnlyItsTokens(t *testing.T) {
	a, h := withAgent(t)
	admin := newOperator(t, "admin")
	certificate := filepath.Join(a.Dir, "cert.pem")
	degrade := []string{"run", "degrade", "service=app", "--yes", "--reason", "x", "--agent", a.URL}
	admin.Run(append(degrade, "--ca-file", certificate)...).Want(1, a.URL, "401", "--token-file")
	admin.Run(append(degrade, "--ca-file", certificate, "--token-file", admin.WriteFile("wrong", "spillway_WRONG"))...).Want(1, "401")
	admin.Run(append(degrade, "--token-file", filepath.Join(a.Dir, "operator.token"))...).Want(1, "not trusted", "--ca-file")

	viewer := throughAgents(t, "viewer", a)
	refused := viewer.wantRefusal("permission", "degrade", "service=app", "--override", "permission")
	viewer.do("audit").Want(0, refused.ID, "viewer", "permission guard")
	wantEmptyMaps(t, h)

	admin.Run("agent", "grant", "night-shift", "--role", "operator", "--dir", a.Dir).Want(0)
	o := throughAgents(t, "night-shift", a)
	o.wantRefusal("read-only", "degrade", "service=app", "--read-only")
	id := o.apply("degrade", "service=app")
	if listed := viewer.awaitState(id, "in_force"); listed.Owner != "night-shift" {
		t.Errorf("its owner is %q, want the token's name and not the client's", listed.Owner)
	}
	viewer.do("undo", id, "--yes").Want(3, "permission")
	o.do("undo", id, "--yes", "--read-only").Want(3, "read-only")
	throughAgents(t, "operator", a).do("undo", "--all", "--yes").Want(0, "Nothing of yours")

	token, _ := os.ReadFile(filepath.Join(a.Dir, "night-shift.token"))
	if stored, _ := os.ReadFile(filepath.Join(a.Dir, "access.yaml")); strings.Contains(string(stored), strings.TrimSpace(string(token))) {
		t.Errorf("the access list holds the token itself:\n%s", stored)
	}
	admin.Run("agent", "revoke", "night-shift", "--dir", a.Dir).Want(0)
	o.Run("undo", id, "--yes", "--agent", a.URL, "--ca-file", certificate, "--token-file", o.WriteFile("kept", string(token))).Want(1, "401")
	admin.Run("agent", "init", "--dir", a.Dir).Want(2, "already has")
}

func TestAgentKnowsAClientByItsCertificate(t *testing.T) {
	t.Parallel()
	o, dir := newOperator(t, "claimed"), testbed.InitAgentDir(t)
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "pager"}, NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, _ := x509.MarshalPKCS8PrivateKey(key)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	if err := os.WriteFile(filepath.Join(dir, "client-ca.pem"), certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	a := testbed.StartAgent(t, dir, "--haproxy", testbed.StartHAProxy(t, testbed.HAProxyOptions{}).Socket)
	o.WriteFile("config/spillway/config.yaml", fmt.Sprintf(
		"environments: {prod: {sources: [{agent: '%s', ca_file: %s/cert.pem, tls_config: {cert_file: %s, key_file: %s}}]}}", a.URL, dir,
		o.WriteFile("me.pem", string(certificate)), o.WriteFile("me.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))))

	o.do("active").Want(1, "401")
	o.Run("agent", "grant", "pager", "--certificate", "--role", "operator", "--dir", dir).Want(0)
	if listed := o.awaitState(o.apply("degrade", "service=app"), "in_force"); listed.Owner != "pager" {
		t.Errorf("its owner is %q, want the certificate's name", listed.Owner)
	}
}

func TestAgentIsSafeByDefault(t *testing.T) {
	o, h := withHAProxy(t)
	for _, listen := range []string{":0", "0.0.0.0:0"} {
		o.do("agent", "--listen", listen).Want(2, "agent init")
	}
	address := testbed.FreeAddress(t)
	testbed.Start(t, o.Command("agent", "--listen", address, "--haproxy", h.Socket))
	o.flags = []string{"--agent", "ws://" + address}
	testbed.Eventually(t, func() error {
		if result := o.do("active"); result.Code != 0 {
			return fmt.Errorf("%s", result)
		}
		return nil
	})
	o.wantRefusal("permission", "degrade", "service=app")
	wantEmptyMaps(t, h)

	request, _ := http.NewRequest(http.MethodGet, "http://"+address+wire.CallsPath, nil)
	request.Header.Set("Origin", "http://"+address)
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode != http.StatusForbidden {
		t.Fatalf("a browser got %v, %v; want 403", response, err)
	}
	defer response.Body.Close()
}

func dialAgent(t *testing.T, a *testbed.Agent) *wire.Client {
	t.Helper()
	via, err := config.Source{Agent: a.URL, CAFile: filepath.Join(a.Dir, "cert.pem"), TokenFile: filepath.Join(a.Dir, "operator.token")}.Client()
	if err != nil {
		t.Fatal(err)
	}
	client, err := wire.Dial(t.Context(), a.URL+wire.CallsPath, via)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestAgentUsesOnlyItsOwnLeversAndAppliesARepeatOnce(t *testing.T) {
	a, h := withAgent(t)
	other := testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	call := wire.Call{
		Method: wire.MethodPlan, ID: "once", Key: "key",
		Request: wire.Request{Runbook: "degrade", Arguments: map[string]string{"service": "app"}, Reason: "x"},
		Local: &wire.Local{
			Owner:        "claimed",
			Environments: []config.Environment{{Sources: []config.Source{{HAProxy: other.Socket}}}},
			Runbook:      runbooks.Runbook{Name: "degrade", Steps: []runbooks.Step{{Set: runbooks.StopBatch, Service: "api"}}},
		},
	}
	plan, err := dialAgent(t, a).Call(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	call.Method, call.Hash = wire.MethodConfirm, plan.Run.Hash
	extend := wire.Call{Method: wire.MethodExtend, ID: "once", Key: "another", Request: wire.Request{For: time.Hour}}
	var last wire.Reply
	for i, call := range []wire.Call{call, call, extend, extend, call} {
		if i == 3 {
			a.Process.Kill()
			a.Start()
		}
		if last, err = dialAgent(t, a).Call(t.Context(), call); err != nil || last.Run.State != wire.Done {
			t.Fatalf("call %d: got %+v, %v", i, last, err)
		}
	}
	if moved := last.Run.Expires.Sub(plan.Run.Expires); moved < time.Hour || moved > time.Hour+testbed.Patience {
		t.Errorf("the expiry moved by %s, want one hour", moved)
	}
	if entries := h.Map("levers.map"); strings.Contains(entries, "\n") || !strings.Contains(entries, " app/degrade ") || !strings.Contains(entries, "|operator|") {
		t.Errorf("levers.map holds %q", entries)
	}
	wantEmptyMaps(t, other)
}

func TestOneOverrideOnTwelveAgents(t *testing.T) {
	t.Parallel()
	dir := testbed.InitAgentDir(t)
	var agents []*testbed.Agent
	var balancers []*testbed.HAProxy
	for range 12 {
		h := testbed.StartHAProxy(t, testbed.HAProxyOptions{})
		agents, balancers = append(agents, testbed.StartAgent(t, dir, "--haproxy", h.Socket)), append(balancers, h)
	}
	o := throughAgents(t, "operator", agents...)
	run := o.try(0, "block-traffic", "user-agent="+badBot)
	if len(run.Steps) != 12 || !strings.Contains(run.Message, "12 of 12") {
		t.Fatalf("got %+v", run)
	}
	for _, h := range balancers {
		wantReply(t, h, bot, 403)
	}
	if listed := o.awaitState(run.ID, "in_force"); listed.Hits == nil || *listed.Hits != 12 {
		t.Errorf("active lists %+v, want 12 hits", listed)
	}

	away := agents[7]
	away.Process.Kill()
	o.do("active").Want(1, run.ID, away.URL)
	o.do("audit").Want(1, run.ID, away.URL)
	o.do("undo", run.ID, "--yes").Want(1, "11 of 12", away.URL)
	wantReply(t, balancers[7], bot, 403)
	partial := o.try(1, "degrade", "service=app")
	if !strings.Contains(partial.Message, "11 of 12") {
		t.Errorf("got %+v, want it on 11 of 12", partial)
	}

	away.Start()
	o.do("active").Want(0, "on 11 of 12 agents", "on 1 of 12 agents")
	if again := o.apply("degrade", "service=app"); again != partial.ID || !strings.Contains(balancers[7].Map("levers.map"), partial.ID) {
		t.Errorf("running it again made %s, want %s completed", again, partial.ID)
	}
	o.do("active").Want(0, run.ID, partial.ID)
	o.do("undo", "--all", "--yes").Want(0)
	for _, h := range balancers {
		wantEmptyMaps(t, h)
	}
}

func TestPlanGoesOnlyToTheAgentsOfItsService(t *testing.T) {
	t.Parallel()
	dir, nowhere := testbed.InitAgentDir(t), []string{testbed.FreeAddress(t)}
	shop := testbed.StartHAProxy(t, testbed.HAProxyOptions{Backends: map[string][]string{"shop": nowhere}})
	pay := testbed.StartHAProxy(t, testbed.HAProxyOptions{Backends: map[string][]string{"pay": nowhere}})
	o := throughAgents(t, "operator", testbed.StartAgent(t, dir, "--haproxy", shop.Socket), testbed.StartAgent(t, dir, "--haproxy", pay.Socket))
	refused := o.wantRefusal("targets", "degrade")
	o.do("audit").Want(0, refused.ID, "pay, shop")
	o.wantRefusal("targets", "degrade", "service=cart")
	o.wantRefusal("blast-radius", "block-traffic", "path=/")
	id := o.apply("degrade", "service=pay")
	wantEmptyMaps(t, shop)
	o.do("extend", id).Want(0)
	o.do("undo", id, "--yes").Want(0)
	wantEmptyMaps(t, pay)
}
