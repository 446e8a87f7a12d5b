package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

func TestDoctorsLinesMakeEveryLeverWork(t *testing.T) {
	t.Parallel()
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{Bare: true})
	o := newOperator(t, "oncall", h)
	printed := o.do("doctor").Want(0, "recognised haproxy", "services 2", "no rule that uses levers.map").Stdout

	// Follow the advice as a person would: each block goes where its comment says.
	blocks := map[string]string{}
	for _, block := range strings.Split(strings.ReplaceAll(printed, "/etc/haproxy", h.Dir), "\n# ")[1:] {
		comment, lines, _ := strings.Cut(block, "\n")
		blocks[strings.Join(strings.Fields(comment)[:3], " ")] = lines + "\n"
	}
	config, _ := os.ReadFile(filepath.Join(h.Dir, "haproxy.cfg"))
	h.WriteFile("haproxy.cfg", strings.NewReplacer(
		"use_backend", blocks["In each frontend,"]+"use_backend",
		"option httpchk", blocks["In each backend."]+"option httpchk",
	).Replace(string(config))+blocks["As a section"])
	h.Reload()

	if again := o.do("doctor").Want(0, "on api, app").Stdout; strings.Contains(again, "Missing") {
		t.Errorf("doctor still asks for more:\n%s", again)
	}
	o.apply("block-traffic", "ip=127.0.9.9")
	o.apply("drop-traffic", "service=app", "percent=100", "--override", "blast-radius")
	wantReply(t, h, testbed.Visit{From: "127.0.9.9"}, 403)
	wantReply(t, h, testbed.Visit{}, 503)
}

func TestDoctorNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	o := newOperator(t, "oncall")
	o.Run("doctor").Want(0, "--prometheus URL", o.StateDir())
	o.Run("doctor", "--prometheus", "http://"+testbed.FreeAddress(t), "--logs", "none/*.log").Want(1, "connection refused", "matches no file")
	o.WriteFile("config/spillway/config.yaml", "environments:\n  prod:\n    sorces: []\n")
	o.Run("doctor").Want(2, "config.yaml:3", "did you mean sources?")
}

func TestServiceThatTurnsCriticalGetsItsOverrideBack(t *testing.T) {
	t.Parallel()
	var sick atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{Backends: map[string][]string{"app": {server.Listener.Addr().String()}}})
	o := newOperator(t, "oncall", h)
	id := blockBot(o, "--for", "6s")
	o.awaitOutcomes(id, "started", "applied", "lifting", "expired")
	sick.Store(true)
	testbed.Eventually(t, func() error {
		if got, _ := h.Send(bot); got != http.StatusForbidden {
			return fmt.Errorf("the bot got %d", got)
		}
		return nil
	})
	o.awaitState(id, "overdue")
}

func TestDropShowsAsSheddingNotErrors(t *testing.T) {
	o, h := withHAProxy(t)
	o.apply("drop-traffic", "service=app", "percent=50")
	var status struct {
		Services []struct {
			Name, State string
			ErrorRatio  *float64 `json:"error_ratio"`
		}
		Shedding []struct {
			Service   string
			PerSecond float64 `json:"per_second"`
		}
	}
	done := make(chan testbed.Result)
	go func() { done <- o.do("status", "--json") }()
	for reading := true; reading; {
		select {
		case result := <-done:
			result.Want(0).JSON(&status)
			reading = false
		default:
			h.Send(testbed.Visit{})
			h.Send(testbed.Visit{Backend: "api"})
		}
	}
	for _, service := range status.Services {
		if service.State == "critical" || service.ErrorRatio == nil || *service.ErrorRatio > 0.02 {
			t.Errorf("got %+v, want no errors", service)
		}
	}
	shed := map[string]float64{}
	for _, row := range status.Shedding {
		shed[row.Service] += row.PerSecond
	}
	if len(status.Services) != 2 || shed["app"] == 0 || shed["api"] != 0 {
		t.Errorf("got %+v, want shedding on app alone", status)
	}
}
