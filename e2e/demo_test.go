package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

// A demoFleet is spillway demo --headless, and someone who watches it.
type demoFleet struct {
	t           *testing.T
	user        *testbed.User
	process     *testbed.Process
	dir, config string
}

func startDemo(t *testing.T, host *testbed.User, scenario string) *demoFleet {
	t.Helper()
	dir := filepath.Join(host.Home, "my demo", "fleet")
	d := &demoFleet{t: t, user: testbed.NewUser(t, "oncall"), dir: dir, config: filepath.Join(dir, "spillway.yaml")}
	d.process = testbed.Start(t, host.Command("demo", "--headless", "--dir", dir, "--scenario", scenario))
	testbed.Eventually(t, func() error {
		if output := d.process.Output(); !strings.Contains(output, d.config) {
			return fmt.Errorf("the demo printed %q", output)
		}
		return nil
	})
	return d
}

func (d *demoFleet) spillway(args ...string) testbed.Result {
	d.t.Helper()
	return d.user.Run(append(args, "--config", d.config)...)
}

func (d *demoFleet) run(line string) testbed.Result {
	d.t.Helper()
	return d.spillway(append(strings.Fields("run "+line), "--yes", "--reason", "a test")...)
}

// states gives a line for each service and breaker: "payments critical: its cause".
func (d *demoFleet) states() string {
	d.t.Helper()
	time.Sleep(time.Second) // the agent has no newer figures before that
	var status struct {
		Services, Breakers []struct{ Service, Name, State, Why string }
		Shedding           []struct {
			Service   string
			PerSecond float64 `json:"per_second"`
		}
	}
	d.spillway("status", "--json").JSON(&status)
	var lines strings.Builder
	for _, s := range status.Services {
		fmt.Fprintf(&lines, "%s %s: %s\n", s.Name, s.State, s.Why)
	}
	for _, b := range status.Breakers {
		fmt.Fprintf(&lines, "breaker %s>%s %s\n", b.Service, b.Name, b.State)
	}
	for _, s := range status.Shedding {
		if s.PerSecond > 0 {
			fmt.Fprintf(&lines, "shed by %s\n", s.Service)
		}
	}
	return lines.String()
}

func (d *demoFleet) await(pattern string) {
	d.t.Helper()
	testbed.Eventually(d.t, func() error {
		if states := d.states(); !regexp.MustCompile("(?m)" + pattern).MatchString(states) {
			return fmt.Errorf("want %q:\n%s", pattern, states)
		}
		return nil
	})
}

var demoTrouble = regexp.MustCompile(`(?m)critical|unknown|errors|open$|rejecting$`)

// recovered lets the gates before the origin go on trying their limits, as they do on a busy machine.
func (d *demoFleet) recovered(origin string) (states string, ok bool) {
	d.t.Helper()
	states = d.states()
	return states, strings.Contains(states, origin+" ok:") && !demoTrouble.MatchString(states)
}

func (d *demoFleet) awaitRecovery(origin string) {
	d.t.Helper()
	testbed.Eventually(d.t, func() error {
		if states, ok := d.recovered(origin); !ok {
			return fmt.Errorf("it has not recovered:\n%s", states)
		}
		return nil
	})
}

// edgeFull is trouble too: the edge's gate can spare the origin for a while, by refusing customers.
const edgeFull = "edge degraded: (pool|queue) gate"

// staysInTrouble watches for about as long as a right runbook needs, and then wants the trouble there still.
func (d *demoFleet) staysInTrouble(origin string) {
	d.t.Helper()
	for end := time.Now().Add(10 * time.Second); time.Now().Before(end); {
		if states, ok := d.recovered(origin); ok && !regexp.MustCompile(edgeFull+"|shed by edge").MatchString(states) {
			d.t.Fatalf("it recovered without the right runbook:\n%s", states)
		}
	}
	d.await("^" + origin + " critical|^" + edgeFull)
}

func TestDemoScenariosEndOnlyWithTheRightRunbook(t *testing.T) {
	scenarios := []struct {
		name, origin, symptom string
		wrong, right          string
	}{
		{"chain-reaction", "catalog", "^catalog critical: no healthy server", "restart service=catalog servers=all batch=3 ramp=100 hold=20s start-timeout=8s", "recover service=catalog"},
		{"cold-start", "catalog", "^catalog critical: pool db", "restart service=catalog servers=catalog-2 ramp=100 hold=20s", "restart service=catalog servers=catalog-2"},
		{"retry-storm", "payments", "^breaker checkout>payments open", "degrade service=payments", "throttle service=payments path=/webhooks rate=10"},
		{"bad-bot", "catalog", "^catalog critical", "stop-batch service=catalog", "block-traffic service=edge ip=203.0.113.66"},
		{"cascade", "payments", `^payments critical: pool db: full(?s:.*)^breaker checkout>payments open`, "stop-batch service=payments", "degrade service=payments"},
		{"batch-flood", "payments", "^payments critical", "degrade service=payments", "stop-batch service=payments"},
	}
	// They mostly wait, so more of them run at once than there are cores.
	var playing sync.WaitGroup
	defer playing.Wait()
	stages := make(chan struct{}, 3)
	for _, s := range scenarios {
		stages <- struct{}{}
		playing.Go(func() {
			defer func() { <-stages }()
			t.Run(s.name, func(t *testing.T) {
				d := startDemo(t, testbed.NewUser(t, "host"), s.name)
				d.await(s.symptom)
				if strings.HasPrefix(s.wrong, "restart") {
					d.run(s.wrong).Want(1, "kept out")
					d.await("^" + s.origin + " (critical|degraded)")
				} else {
					d.run(s.wrong).Want(0)
					d.staysInTrouble(s.origin)
					d.spillway("undo", "--all", "--yes").Want(0)
				}
				d.run(s.right).Want(0)
				d.awaitRecovery(s.origin)
			})
		})
	}
}

// poisonedUser has config that no command could read without failing.
func poisonedUser(t *testing.T) (user *testbed.User, untouched func()) {
	t.Helper()
	user = testbed.NewUser(t, "host")
	user.Env = append(user.Env, "TMPDIR="+user.Home)
	for _, name := range []string{"config.yaml", "packs/gate.yaml", "runbooks/degrade.yaml", "themes/dark.yaml"} {
		user.WriteFile("config/spillway/"+name, "{ this is not YAML")
	}
	list := func() (paths []string) {
		_ = filepath.WalkDir(user.Home, func(path string, _ os.DirEntry, _ error) error {
			paths = append(paths, path)
			return nil
		})
		return paths
	}
	before := list()
	return user, func() {
		t.Helper()
		if after := list(); !slices.Equal(before, after) {
			t.Fatalf("the user's files were\n%s\nand are now\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
		}
	}
}

func (d *demoFleet) end(signal os.Signal) {
	d.t.Helper()
	if err := d.process.Cmd.Process.Signal(signal); err != nil {
		d.t.Fatal(err)
	}
	testbed.Eventually(d.t, func() error {
		select {
		case <-d.process.Exited():
			return nil
		default:
			return errors.New("the demo still runs")
		}
	})
	if code := d.process.Cmd.ProcessState.ExitCode(); code != 0 && signal != os.Kill {
		d.t.Fatalf("the demo exited %d after %s", code, signal)
	}
}

func (d *demoFleet) wantAnOrderInTheLogsOnce() {
	d.t.Helper()
	var order [][]byte
	testbed.Eventually(d.t, func() error {
		text, err := os.ReadFile(filepath.Join(d.dir, "spillway-demo", "fleet", "logs", "edge.log"))
		if order = regexp.MustCompile(`POST /orders.*"status":200.*"request_id":"(\w+)"`).FindSubmatch(text); order == nil {
			return errors.Join(errors.New("no order is in the edge's log"), err)
		}
		return nil
	})
	var story struct {
		Records []struct{ Service, Level string }
	}
	d.spillway("txn", string(order[1]), "--json").Want(0).JSON(&story)
	var services []string
	for _, record := range story.Records {
		if strings.EqualFold(record.Level, "info") {
			services = append(services, record.Service)
		}
	}
	if slices.Sort(services); !slices.Equal(services, []string{"catalog", "checkout", "edge", "payments"}) {
		d.t.Fatalf("an order's records are %v", story.Records)
	}
}

func TestDemoIsCalmAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	host, untouched := poisonedUser(t)
	d := startDemo(t, host, "calm")
	d.await(`\Abatch ok: \ncatalog ok: \ncheckout ok: \nedge ok: \npayments ok: \n(breaker \S+ closed\n)+\z`)
	host.Run("demo", "--headless", "--dir", d.dir).Want(2, "another demo is running")
	d.run("degrade service=payments").Want(0)
	d.wantAnOrderInTheLogsOnce()
	d.end(syscall.SIGTERM)
	untouched()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		startDemo(t, host, "calm").end(signal)
		untouched()
	}

	startDemo(t, host, "calm").end(os.Kill)
	startDemo(t, host, "calm").end(os.Interrupt)
	if left, err := os.ReadDir(d.dir); err != nil || len(left) > 0 {
		t.Fatalf("a demo left what a killed one had: %v, %v", left, err)
	}
}

func TestDemoExplainsBadUsage(t *testing.T) {
	t.Parallel()
	user := testbed.NewUser(t, "oncall")
	user.Run("demo", "--list").Want(0, "calm", "cascade", "batch-flood", "bad-bot", "retry-storm", "chain-reaction", "cold-start")
	user.Run("demo", "--scenario", "cascde").Want(2, "cascade")
	user.Run("demo", "bad-bot").Want(2, "--scenario bad-bot")
	user.Run("demo", "--headless").Want(2, "--dir")
	user.Run("demo").Want(2, "needs a terminal")
	for _, name := range []string{"a/spillway.yaml", "b/spillway-demo/notes"} {
		path := user.WriteFile(name, "mine")
		user.Run("demo", "--headless", "--dir", name[:1]).Want(2, "is not a demo's")
		if text, err := os.ReadFile(path); string(text) != "mine" {
			t.Fatalf("%s is now %q: %v", name, text, err)
		}
	}
	user.Run("demo", "--headless", "--dir", "a/spillway.yaml").Want(2, "give another --dir")
}
