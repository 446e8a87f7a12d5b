package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

// strainedInstance has a full pool, a queue that grows by 5 a second and, if
// open, a breaker that refuses 10 calls a second.
func strainedInstance(open bool) string {
	state, refused := map[bool]int{true: 1}, map[bool]int{true: 10}
	return fmt.Sprintf(`resilience4j_circuitbreaker_state{name="bank",state="open"} %d
resilience4j_circuitbreaker_state{name="bank",state="closed"} %d
resilience4j_circuitbreaker_state{name="bank",state="half_open"} 0
resilience4j_circuitbreaker_not_permitted_calls_total{name="bank",kind="not_permitted"} 0+%d/s
hikaricp_connections_active{pool="db"} 10
hikaricp_connections_max{pool="db"} 10
hikaricp_connections_pending{pool="db"} 4
executor_queued_tasks{name="jobs"} 100+5/s
executor_queue_remaining_tasks{name="jobs"} 2147483647
`, state[open], state[!open], refused[open])
}

func TestConsoleShowsAnOverloadAndLosesSightOfItHonestly(t *testing.T) {
	for _, through := range []string{"prometheus", "scrape"} {
		t.Run(through, func(t *testing.T) {
			t.Parallel()
			var exporters []*testbed.Exporter
			var flags []string
			job := testbed.Job{Name: "payments"}
			for _, open := range []bool{true, true, false} {
				e := testbed.StartExporter(t, strainedInstance(open))
				exporters, job.Targets, flags = append(exporters, e), append(job.Targets, e.Address), append(flags, "--scrape", "payments="+e.URL)
			}
			if through == "prometheus" {
				flags = []string{"--prometheus", testbed.StartPrometheus(t, testbed.PrometheusOptions{Jobs: []testbed.Job{job}}).URL}
			}
			term := testbed.NewUser(t, "oncall").Open(testbed.TerminalOptions{Width: 80, Height: 24}, flags...)
			const overload = `▸payments +CRITICAL .* OPEN 2/3 .*30/30 +↑\d{3,} +20/s`
			term.Want(overload, through+` (3/3 )?ok`)
			for _, tab := range [][2]string{
				{"2", `payments +bank +OPEN 2/3 .* 20/s`},
				{"4", `payments +jobs +DEGRADED +\d{3,} +↑ 15/s`},
				{"5", `payments +bank +DEGRADED +20/s`},
				{"3", `payments +db +CRITICAL .*30/30 +12`},
			} {
				term.Press(tab[0])
				term.Want(tab[1])
			}
			term.Press(testbed.Enter)
			term.Want(`in use 30/30`, `30┤.*─`, exporters[2].Address+` +CRITICAL .*10/10 +4`)
			term.Press("G")
			term.Want(`hikaricp_connections_pending`)

			for _, e := range exporters {
				e.Kill()
			}
			term.Press("1")
			term.Want(`▸payments +NO DATA \d+s`, `pool +db +NO DATA`, `breaker +bank +NO DATA`)
			for _, e := range exporters {
				e.Start()
			}
			term.Want(overload)

			term.Type(":timeline pool db\r")
			if history := term.Want(`critical → unknown`, `unknown → critical`); strings.Contains(history, "→ ok") {
				t.Errorf("the pool passed for healthy:\n%s", history)
			}
		})
	}
}

func TestConsoleFillsChartsFromPrometheusHistory(t *testing.T) {
	t.Parallel()
	const pool = "hikaricp_connections_max{pool=\"db\"} 10\nhikaricp_connections_active{pool=\"db\"} 1\nhikaricp_connections_pending{pool=\"db\"} %d\n"
	e := testbed.StartExporter(t, fmt.Sprintf(pool, 77))
	p := testbed.StartPrometheus(t, testbed.PrometheusOptions{Jobs: []testbed.Job{{Name: "payments", Targets: []string{e.Address}}}})
	await := func(query string) {
		testbed.Eventually(t, func() error {
			response, err := http.PostForm(p.URL+"/api/v1/query", url.Values{"query": {query}})
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if reply, _ := io.ReadAll(response.Body); !strings.Contains(string(reply), `"value"`) {
				return fmt.Errorf("%s gives %s", query, reply)
			}
			return nil
		})
	}
	await(`count_over_time(hikaricp_connections_pending[1m]) > 17`) // longer than a step of the history
	e.Set(fmt.Sprintf(pool, 0))
	await(`hikaricp_connections_pending offset 2s == 0`)
	term := testbed.NewUser(t, "oncall").Open(testbed.TerminalOptions{}, "--prometheus", p.URL, "--view", "pools")
	term.Want(`waiting 0`, `77┤`)
}

func TestConsoleStaysUpWhileItsSourcesAreDown(t *testing.T) {
	t.Parallel()
	login := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, "<html>\x1b]0;gotcha\aSign in</html>")
	}))
	defer login.Close()
	e := testbed.StartExporter(t, strainedInstance(true))
	e.Kill()
	term := testbed.NewUser(t, "oncall").Open(testbed.TerminalOptions{},
		"--prometheus", strings.Replace(login.URL, "//", "//reader:hunter2@", 1), "--scrape", "payments="+e.URL)
	term.Want(`prometheus DOWN`, `scrape DOWN`, `2 sources fail`)
	term.Press("i")
	term.Want(`never answered`, `web page`, `connection refused`)
	e.Start()
	term.Press("3")
	term.Want(`scrape ok`, `prometheus DOWN`, `payments +db +CRITICAL`)
	if sent := term.Output(); strings.Contains(sent, "hunter2") || strings.Contains(sent, "\x1b]0;gotcha") {
		t.Errorf("it sent %q", sent)
	}
}
