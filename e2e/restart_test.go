package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

// A site is three servers under supervisord, behind real HAProxy nodes.
type site struct {
	operator
	app   *testbed.App
	nodes []*testbed.HAProxy
}

func newSite(t *testing.T, nodes, weight int, moreConfig string) site {
	t.Parallel()
	s := site{app: testbed.StartApp(t)}
	for range nodes {
		s.nodes = append(s.nodes, testbed.StartHAProxy(t, testbed.HAProxyOptions{
			Backends: map[string][]string{"app": s.app.Addresses}, ServerOptions: fmt.Sprint("downinter 300ms maxconn 100 weight ", weight),
		}))
	}
	s.operator = newOperator(t, "oncall", s.nodes...)
	control := func(verb string) []byte {
		list, _ := json.Marshal(append(slices.Clone(s.app.Control), verb, "{server}"))
		return list
	}
	s.WriteFile("config/spillway/config.yaml", fmt.Sprintf("environments:\n  prod:\n    services:\n      app:\n        restart: %s\n        check: %s\n%s",
		control("restart"), control("status"), moreConfig))
	return s
}

// wantServers checks each server's weight and administrative state on every node: "100 100 100/8".
func (s site) wantServers(want string) {
	s.t.Helper()
	for _, h := range s.nodes {
		var got []string
		for _, line := range strings.Split(h.Ask("show servers state app"), "\n")[2:] {
			const adminState, weight = 6, 7
			cells := strings.Fields(line)
			got = append(got, strings.TrimSuffix(cells[weight]+"/"+cells[adminState], "/0"))
		}
		if strings.Join(got, " ") != want {
			s.t.Errorf("%s has %q, want %q", h.Socket, got, want)
		}
	}
}

func (s site) wantRestarts(want [3]int) {
	s.t.Helper()
	if got := s.app.Restarts(); got != want {
		s.t.Errorf("the servers were restarted %v times, want %v", got, want)
	}
}

func (o operator) awaitNote(id, text string) {
	o.t.Helper()
	testbed.Eventually(o.t, func() error {
		active := o.active()
		if !slices.ContainsFunc(active, func(listed overrideJSON) bool {
			return listed.ID == id && strings.Contains(listed.State+": "+listed.Note, text)
		}) {
			return fmt.Errorf("active lists %+v, want %s with %q", active, id, text)
		}
		return nil
	})
}

type served struct {
	sent   time.Time
	server string
	failed bool
}

// load offers 200 requests a second, one in thirty of them slow, until it is stopped or four minutes are up.
func (s site) load() (stop func() []served) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 4*time.Minute)
	client := &http.Client{Timeout: testbed.Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	var (
		mu       sync.Mutex
		all      []served
		requests sync.WaitGroup
	)
	requests.Go(func() {
		dice := rand.New(rand.NewPCG(1, 2))
		for tick := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-tick {
			url := s.nodes[dice.IntN(len(s.nodes))].URL
			if dice.IntN(30) == 0 {
				url += "/slow"
			}
			requests.Go(func() {
				one := served{sent: time.Now(), failed: true}
				if response, err := client.Post(url, "", nil); err == nil { // a GET would be retried
					one.server, one.failed = response.Header.Get("X-Server"), response.StatusCode != http.StatusOK
					_ = response.Body.Close()
				}
				mu.Lock()
				defer mu.Unlock()
				all = append(all, one)
			})
		}
	})
	return func() []served {
		cancel()
		requests.Wait()
		return all
	}
}

func failures(all []served) int {
	return len(slices.DeleteFunc(slices.Clone(all), func(one served) bool { return !one.failed }))
}

func TestRestartUnderLoadFailsNoRequest(t *testing.T) {
	for _, weight := range []int{100, 1} {
		t.Run(fmt.Sprint("weight ", weight), func(t *testing.T) {
			s := newSite(t, 2, weight, "")
			s.do("run", "restart", "servers=all", "--dry-run").Want(0, "takes about 7m", "set server app/s1 state drain", "restart s3")
			stop := s.load()
			run := s.try(0, "restart", "servers=all", "hold=2s")
			all := stop()
			if run.State != "done" || failures(all) > 0 {
				t.Errorf("%d of %d requests failed, and the run is %+v", failures(all), len(all), run)
			}
			s.wantRestarts([3]int{1, 1, 1})
			s.wantServers(fmt.Sprint(weight, weight, weight))
			s.wantNothingActive()
			wantEmptyMaps(t, s.nodes[0])

			shares := map[string][]float64{}
			for _, e := range s.audit(run.ID) {
				if e.Outcome == "step_passed" {
					during := slices.DeleteFunc(slices.Clone(all), func(one served) bool { return one.sent.After(e.Time) || e.Time.Sub(one.sent) > 2*time.Second })
					total := len(during)
					own := len(slices.DeleteFunc(during, func(one served) bool { return one.server != e.Server }))
					shares[e.Server] = append(shares[e.Server], float64(own)/float64(total))
				}
			}
			for _, server := range []string{"s1", "s2", "s3"} {
				if got := shares[server]; len(got) < 4 || got[0] > 0.1 || got[len(got)-2] > 0.26 || got[len(got)-2] < 0.14 || got[len(got)-1] < 0.27 {
					t.Errorf("%s had the shares %.2f, want about 0.05, 0.11, 0.2 and 0.33", server, got)
				}
			}
			t.Logf("%d requests, with the shares %v", len(all), shares)
		})
	}
}

func TestPlainRestartUnderLoadFailsRequests(t *testing.T) {
	s := newSite(t, 2, 100, "")
	stop := s.load()
	for _, server := range []string{"s1", "s2", "s3"} {
		time.Sleep(2 * time.Second) // so that requests are under way
		if out, err := exec.Command(s.app.Control[0], append(s.app.Control[1:], "restart", server)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		s.app.Await()
	}
	all := stop()
	if t.Logf("%d of %d failed", failures(all), len(all)); failures(all) == 0 {
		t.Error("none failed, so this load cannot tell a careful restart from a plain one")
	}
}

func TestServerThatComesBackBrokenStopsTheRun(t *testing.T) {
	s := newSite(t, 2, 1, "")
	s.app.Break("s1")
	defer s.load()()
	run := s.try(1, "restart", "servers=all", "hold=1s")
	if run.State != "stopped" || !strings.Contains(run.Message, "too many errors") {
		t.Errorf("got %+v", run)
	}
	s.wantRestarts([3]int{1, 0, 0})
	s.wantServers("1/8 1 1")
	s.awaitNote(run.ID, "s1 kept out")
	s.do("undo", run.ID, "--yes").Want(1, "s1 kept out")
	s.wantServers("1/8 1 1")
}

func TestKilledAgentResumesARestartAndSendsItOnce(t *testing.T) {
	s := newSite(t, 1, 1, "")
	stop := s.load()
	id := s.try(0, "restart", "servers=s1,s2", "ramp=50", "hold=1s", "--detach").ID
	for _, entries := range []int{2, 3, 5} { // s1's restart, its first step, and s2's restart
		testbed.Eventually(t, func() error {
			if got := s.audit(id); len(got) < entries {
				return fmt.Errorf("the audit has %+v", got)
			}
			return nil
		})
		s.KillAgent()
		s.Run("active").Want(0)
	}
	s.Run("wait", id).Want(0, "done")
	if all := stop(); failures(all) > 0 {
		t.Errorf("%d of %d requests failed", failures(all), len(all))
	}
	s.wantServers("1 1 1")
	if got := s.app.Restarts(); got[0] > 1 || got[1] > 1 || got[2] > 0 {
		t.Errorf("the servers were restarted %v times", got)
	}
}

func TestColleagueSeesPausesAndAbortsARestart(t *testing.T) {
	s := newSite(t, 1, 100, "")
	colleague := newOperator(t, "second", s.nodes...)
	colleague.flags = append(colleague.flags, "--config", s.Home+"/config/spillway/config.yaml")
	id := s.try(0, "restart", "servers=all", "hold=1h", "--detach").ID
	s.awaitNote(id, "s1 at 10%")
	if seen := colleague.awaitState(id, "running"); seen.Owner != "oncall" || !seen.Expires.IsZero() {
		t.Errorf("the colleague sees %+v", seen)
	}
	for _, o := range []operator{s.operator, colleague} {
		o.wantRefusal("conflict", "restart", "servers=s3", "--override", "conflict", "--override", "capacity")
		o.wantRefusal("conflict", "hold-health-checks")
		o.do("pause", id, "--read-only").Want(3, "read-only")
	}
	colleague.do("pause", id).Want(0)
	s.awaitState(id, "paused")
	s.do("resume", id, "--read-only").Want(3, "read-only")
	s.do("resume", id).Want(0, "running")
	colleague.do("abort", id).Want(0)
	s.do("wait", id).Want(1, "aborted by a colleague")
	s.wantServers("100/8 100 100")

	s.nodes[0].Ask("set server app/s1 state ready")
	testbed.Eventually(t, func() error {
		if active := s.active(); len(active) > 0 {
			return fmt.Errorf("active lists %+v after a person took the server back", active)
		}
		return nil
	})
}

func TestRestartIsGuardedAndCheckedFirst(t *testing.T) {
	s := newSite(t, 1, 100, "")
	s.wantRefusal("capacity", "restart", "servers=all", "batch=2")
	s.wantRefusal("targets", "restart", "servers=s4")
	s.wantRefusal("fresh-data", "restart", "servers=all", "--haproxy", s.Home+"/away.sock", "--override", "fresh-data")
	newOperator(t, "second", s.nodes...).wantRefusal("targets", "restart", "servers=all")

	for config, want := range map[string]string{
		"restart: [no-such-program]":                                 "cannot run",
		`restart: [sleep, "0"], check: [test, "{server}", "!=", s3]`: "nothing was restarted",
	} {
		s.WriteFile("config/spillway/config.yaml", "environments: {prod: {services: {app: {"+config+"}}}}")
		if result := s.do("run", "restart", "servers=all", "--yes", "--reason", "x"); result.Code == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("want %q: %s", want, result)
		}
		s.wantServers("100 100 100")
	}
	s.wantNothingActive()
	s.WriteFile("config/spillway/config.yaml", "environments: {prod: {services: {app: {restart: systemctl restart app}}}}")
	s.do("run", "restart", "servers=all").Want(2, "config.yaml:1", "no shell reads this line")
}

func TestRestartNeedsAnAgentThatReachesEveryBalancer(t *testing.T) {
	s, dir := newSite(t, 2, 100, ""), testbed.InitAgentDir(t)
	start := func(nodes ...*testbed.HAProxy) *testbed.Agent {
		return testbed.StartAgent(t, dir, append(newOperator(t, "admin", nodes...).flags, "--config", s.Home+"/config/spillway/config.yaml")...)
	}
	first, second, both := start(s.nodes[0]), start(s.nodes[1]), start(s.nodes...)
	if run := throughAgents(t, "operator", first, second).wantRefusal("targets", "restart", "servers=s1"); !strings.Contains(run.Message, "would not be drained") {
		t.Errorf("the refusal is %q", run.Message)
	}
	o := throughAgents(t, "operator", first, second, both)
	o.apply("restart", "servers=s1", "ramp=100", "hold=1s")
	s.wantRestarts([3]int{1, 0, 0})
}

func TestRecoverWarmsUpAndEndsWithNothingInForce(t *testing.T) {
	warmUps := make(chan string, 100)
	counter := startJSONServer(t, func(r *http.Request) any { warmUps <- r.URL.RawQuery; return nil })
	s := newSite(t, 1, 100, "        warm_up: [{url: '"+counter+"/?of={server}'}]\n        warm_up_times: 3\n")
	defer s.load()()
	id := s.try(0, "recover", "servers=s2", "ramp=50", "hold=1s", "percent=40", "--detach").ID
	s.awaitNote(id, "s2")
	if entries := s.nodes[0].Map("levers.map"); !strings.Contains(entries, "|"+id+"-1|40|") {
		t.Errorf("during the restart levers.map holds %q", entries)
	}
	s.do("wait", id).Want(0)
	s.wantRestarts([3]int{0, 1, 0})
	wantEmptyMaps(t, s.nodes[0])
	if len(warmUps) != 3 || <-warmUps != "of=s2" {
		t.Errorf("there were %d warm-up requests, want 3 for s2", len(warmUps))
	}
}
