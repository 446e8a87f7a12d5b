package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

func TestStatusKeepsHAProxysRefusalsApartFromErrors(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/fail" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer upstream.Close()
	servers := []string{upstream.Listener.Addr().String()}
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{Backends: map[string][]string{"app": servers, "api": servers, "idle": servers}, ServerOptions: "maxconn 7"})
	job := testbed.Job{Name: "edge", Targets: []string{strings.TrimPrefix(h.URL, "http://")}}
	prometheus := testbed.StartPrometheus(t, testbed.PrometheusOptions{Jobs: []testbed.Job{job}})
	for _, entry := range []string{"levers.map app/drop %d|oncall|1|100", "levers.map api/stop-batch %d|oncall|2|0", "block_path.map /blocked %d|oncall|3|0"} {
		h.Ask("add map " + h.Dir + string(filepath.Separator) + fmt.Sprintf(entry, time.Now().Add(time.Hour).Unix()))
	}

	// Each kind of visit comes twenty times a second.
	stop := make(chan struct{})
	var load sync.WaitGroup
	defer load.Wait()
	defer close(stop)
	for _, visit := range []testbed.Visit{
		{Backend: "app"}, {Backend: "app", Path: "/healthz"}, {Path: "/blocked"},
		{Backend: "api"}, {Backend: "api", Path: "/fail"}, {Backend: "api", Header: http.Header{"X-Class": {"batch"}}},
	} {
		load.Go(func() {
			for next := time.Now(); ; next = next.Add(50 * time.Millisecond) {
				select {
				case <-stop:
					return
				case <-time.After(time.Until(next)):
					h.Send(visit)
				}
			}
		})
	}

	u := testbed.NewUser(t, "oncall")
	for _, source := range [][]string{{"--haproxy", h.Socket}, {"--scrape", h.URL + "/metrics"}, {"--prometheus", prometheus.URL}} {
		testbed.Eventually(t, func() error {
			report := readStatus(u, source...)
			if services := report["services"].([]any); len(services) != 3 {
				return fmt.Errorf("services: %v", services)
			}
			return report.has(map[statusFigure]any{
				{"services", "app", "state"}: "degraded", {"services", "app", "error_ratio"}: 0,
				{"services", "app", "requests_per_second"}: aboutRate(20), {"services", "app", "shed_per_second"}: aboutRate(20),
				{"services", "api", "state"}: "critical", {"services", "api", "error_ratio"}: aboutRate(0.5),
				{"services", "api", "shed_per_second"}: aboutRate(20),
				{"services", "idle", "state"}:          "ok", {"services", "idle", "error_ratio"}: nil,
				{"shedding", "frontends", "per_second"}: aboutRate(20), {"pools", "servers", "limit"}: 7,
			})
		})
	}
}
