package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

// statusReport holds the lists of `status --json`.
type statusReport map[string]any

func readStatus(u *testbed.User, args ...string) statusReport {
	var report statusReport
	u.Run(append([]string{"status", "--json"}, args...)...).JSON(&report)
	return report
}

// A statusFigure is a key of the entry with some name in one of the lists.
type statusFigure struct{ list, name, key string }

// aboutRate is a rate, which may be off by a tenth.
type aboutRate float64

func (r statusReport) has(want map[statusFigure]any) error {
	for figure, value := range want {
		var got any = "missing"
		for _, entry := range r[figure.list].([]any) {
			if found, ok := entry.(map[string]any)[figure.key]; ok && entry.(map[string]any)["name"] == figure.name {
				got = found
			}
		}
		rate, isRate := value.(aboutRate)
		n, isNumber := got.(float64)
		if isRate && isNumber && math.Abs(n-float64(rate)) <= float64(rate)/10 || fmt.Sprint(got) == fmt.Sprint(value) {
			continue
		}
		return fmt.Errorf("%v is %v, want %v, in %v", figure, got, value, r)
	}
	return nil
}

func overloadedMetrics(open int) string {
	return fmt.Sprintf(`resilience4j_circuitbreaker_state{name="bank",state="open"} %d
resilience4j_circuitbreaker_state{name="bank",state="closed"} %d
resilience4j_circuitbreaker_not_permitted_calls_total{name="bank"} 900+%d/s
hikaricp_connections_active{pool="db"} 10
hikaricp_connections_max{pool="db"} 10
hikaricp_connections_pending{pool="db"} 7
executor_queued_tasks{name="jobs"} 100+2/s
executor_queue_remaining_tasks{name="jobs"} 2.147483E9
http_server_requests_seconds_count{uri="/",status="200"} 900+45/s
http_server_requests_seconds_count{uri="/",status="500"} 900+5/s
`, open, 1-open, 20*open)
}

func TestStatusShowsAnOverloadByPrometheusAndByScrape(t *testing.T) {
	t.Parallel()
	u, job := testbed.NewUser(t, "oncall"), testbed.Job{Name: "checkout"}
	var exporters []*testbed.Exporter
	var scrapes []string
	for _, open := range []int{1, 1, 0} {
		e := testbed.StartExporter(t, overloadedMetrics(open))
		exporters, job.Targets, scrapes = append(exporters, e), append(job.Targets, e.Address), append(scrapes, "--scrape", "checkout="+e.URL)
	}
	server := []string{"--prometheus", testbed.StartPrometheus(t, testbed.PrometheusOptions{Jobs: []testbed.Job{job}}).URL}
	await := func(want map[statusFigure]any) {
		t.Helper()
		for _, source := range [][]string{server, scrapes} {
			testbed.Eventually(t, func() error { return readStatus(u, source...).has(want) })
		}
	}
	overload := map[statusFigure]any{
		{"services", "checkout", "state"}: "critical", {"services", "checkout", "requests_per_second"}: aboutRate(150),
		{"services", "checkout", "error_ratio"}: aboutRate(0.1),
		{"breakers", "bank", "state"}:           "open", {"breakers", "bank", "open"}: 2, {"breakers", "bank", "instances"}: 3,
		{"pools", "db", "service"}: "checkout", {"pools", "db", "in_use"}: 30, {"pools", "db", "limit"}: 30, {"pools", "db", "waiters"}: 21,
		{"queues", "jobs", "growth_per_second"}: aboutRate(6), {"queues", "jobs", "limit"}: nil, {"queues", "jobs", "health"}: "degraded",
		{"shedding", "bank", "per_second"}: aboutRate(40),
	}
	await(overload)
	u.Run(append([]string{"status"}, server...)...).Want(0, "critical", "2/3", "30/30", "pool db: full, 21 waiting")
	u.Run(append([]string{"status", "--check"}, server...)...).Want(1)

	for _, e := range exporters {
		e.Kill()
	}
	await(map[statusFigure]any{{"services", "checkout", "state"}: "unknown", {"services", "checkout", "requests_per_second"}: nil})
	for _, e := range exporters {
		e.Start()
	}
	await(overload)
}

func TestStatusExitCodes(t *testing.T) {
	t.Parallel()
	u, dead := testbed.NewUser(t, "oncall"), "http://"+testbed.FreeAddress(t)
	calm := u.WriteFile("calm.prom", "hikaricp_connections_active{pool=\"db\"} 1\n")
	u.Run("status", "--check", "--json", "--scrape", calm).Want(0, `"findings": []`, `"breakers": []`, `"limit": null`, `"error": null`)
	u.Run("status", "--scrape", calm, "--prometheus", dead).Want(0, "connection refused")
	u.Run("status", "--scrape", calm, "--prometheus", dead, "--check").Want(1)
	u.Run("status", "--json", "--prometheus", dead).Want(1, `"state": "down"`, `"services": []`)
	u.Run("status", "--check", "--scrape", u.WriteFile("other.prom", "node_load1 1\n")).Want(1, "no metrics that a pack recognises")
	u.Run("status").Want(2, "no source to read")
}

func TestStatusAnswersWhileASourceHangs(t *testing.T) {
	t.Parallel()
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hung.Close()
	calm := testbed.StartExporter(t, "hikaricp_connections_active{pool=\"db\"} 1\n")
	report := readStatus(testbed.NewUser(t, "oncall"), "--prometheus", hung.URL, "--scrape", "web="+calm.URL)
	if err := report.has(map[statusFigure]any{{"sources", hung.URL, "state"}: "down", {"services", "web", "state"}: "ok"}); err != nil {
		t.Error(err)
	}
}
