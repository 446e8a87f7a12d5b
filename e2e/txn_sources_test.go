package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

// withLogSettings returns a user whose one environment has these lines.
func withLogSettings(t *testing.T, lines ...string) *testbed.User {
	t.Helper()
	user := testbed.NewUser(t, "oncall")
	user.WriteFile("config/spillway/config.yaml", "environments:\n  prod:\n    "+strings.Join(lines, "\n    ")+"\n")
	return user
}

func wantRecords(t *testing.T, got testbed.Result, want ...string) {
	t.Helper()
	var reply txnReply
	got.Want(0).JSON(&reply)
	var summaries []string
	for _, r := range reply.Records {
		summaries = append(summaries, r.Service+"|"+r.Level+"|"+r.Message)
	}
	if !slices.Equal(summaries, want) {
		t.Errorf("got %q, want %q: %s", summaries, want, got)
	}
}

func TestTxnAsksARealOpenSearch(t *testing.T) {
	t.Parallel()
	engine := testbed.StartOpenSearch(t)
	const odd = `a" OR *:* \ (b`
	began := time.Now().Add(-time.Minute)
	document := func(second int, service, rest string) string {
		return fmt.Sprintf(`{"@timestamp":%q,"service":{"name":%q},%s}`, began.Add(time.Duration(second)*time.Second).Format(time.RFC3339), service, rest)
	}
	engine.Add("logs-a",
		document(3, "db", `"message":"lost id_`+txnTrace+`"`),
		document(2, "payments", `"log":{"level":"ERROR"},"message":"charge failed","trace":{"id":"`+txnTrace+`"}`),
		document(4, "payments", `"message":"not x`+txnTrace+`"`),
		document(5, "payments", `"message":"late","request_id":"req-12","duration_ms":2500`),
		document(6, "payments", `"message":"req 12 and req-123"`),
		document(7, "payments", `"message":"odd","user":`+strconv.Quote(odd)))
	engine.Add("logs-b", document(1, "checkout", `"message":"placed `+strings.ToUpper(txnTrace)+`"`))

	user := withLogSettings(t, "log_sources: [{opensearch: '"+engine.URL+"', index: 'logs-*'}]")
	wantRecords(t, user.Run("txn", txnTrace, "--json"), "checkout||placed "+strings.ToUpper(txnTrace), "payments|ERROR|charge failed", "db||lost id_"+txnTrace)
	wantRecords(t, user.Run("txn", "req-12", "--json"), "payments||late")
	wantRecords(t, user.Run("txn", odd, "--json"), "payments||odd")
	user.Run("txn", "absent").Want(1, "absent not found")
	user.Run("txn", txnTrace, "--since", "10s").Want(1, "searched back to")
	user.Run("txn").Want(0, "slow", "req-12", "failed", txnTrace)
	for index, want := range map[string]string{"lgos-*": "no index matches lgos-*", "lgos": "no such index [lgos]"} {
		withLogSettings(t, "log_sources: [{elasticsearch: '"+engine.URL+"', index: '"+index+"'}]").Run("txn", txnTrace).Want(1, "was not searched in full", want)
	}
}

// Loki cannot be installed for the tests. This mock answers query_range as its API reference describes.
func TestTxnAsksAMockOfLoki(t *testing.T) {
	t.Parallel()
	query := regexp.MustCompile(`^\{env="prod"\} (\|=|\|~|\| trace_id=~|\| detected_level=~) ?("(?:[^"\\]|\\.)*")(?: or \w+=~"(?:[^"\\]|\\.)*")*$`)
	began := time.Now().Add(-time.Minute)
	lines := []struct{ service, trace, text string }{
		{"checkout", txnTrace, "level=info msg=placed trace_id=" + txnTrace}, {"payments", txnTrace, "ERROR charge failed"}, {"payments", "", `user a"} |= "b came`},
	}
	loki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m := query.FindStringSubmatch(r.FormValue("query"))
		start, _ := strconv.ParseInt(r.FormValue("start"), 10, 64)
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.Header.Get("X-Scope-OrgID") != "shop" {
			http.Error(w, "no org id", http.StatusUnauthorized)
			return
		} else if m == nil || r.URL.Path != "/loki/api/v1/query_range" || start == 0 {
			http.Error(w, "parse error", http.StatusBadRequest)
			return
		}
		wanted, _ := strconv.Unquote(m[2])
		if m[1] == "|=" {
			wanted = regexp.QuoteMeta(wanted)
		}
		streams := []any{}
		for i, line := range lines {
			subject := map[string]string{"|=": line.text, "|~": line.text, "| trace_id=~": line.trace}[m[1]]
			if at := began.UnixNano() + int64(i); at >= start && regexp.MustCompile(wanted).MatchString(subject) {
				streams = append(streams, map[string]any{"stream": map[string]string{"service_name": line.service, "trace_id": line.trace}, "values": [][]string{{fmt.Sprint(at), line.text}}})
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"status": "success", "data": map[string]any{"resultType": "streams", "result": streams, "stats": map[string]any{}}})
	}))
	defer loki.Close()
	as := func(password string) *testbed.User {
		address := strings.Replace(loki.URL, "//", "//me:"+password+"@", 1)
		return withLogSettings(t, "log_sources: [{loki: '"+address+`', selector: '{env="prod"}', http_headers: {X-Scope-OrgID: {values: [shop]}}}]`)
	}
	user := as("hunter2")
	wantRecords(t, user.Run("txn", txnTrace, "--json"), "checkout|INFO|placed", "payments|ERROR|charge failed trace_id="+txnTrace)
	wantRecords(t, user.Run("txn", `a"} |= "b`, "--json"), `payments||user a"} |= "b came`)
	user.Run("txn").Want(0, "charge failed")
	if got := as("hunter3").Run("txn", txnTrace).Want(1, "the login was refused"); strings.Contains(got.Stderr, "hunter3") {
		t.Error(got)
	}
}

func TestTxnReadsARealJournal(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "journalctl")
	dir, began := t.TempDir(), time.Now().Add(-time.Minute)
	var export strings.Builder
	for i, fields := range []string{
		"_SYSTEMD_UNIT=checkout.service\nPRIORITY=6\nMESSAGE=placed\nTRACE_ID=" + txnTrace,
		"_SYSTEMD_UNIT=payments.service\nPRIORITY=3\nMESSAGE=\x1b[31mcharge failed\x1b[0m",
		"_SYSTEMD_UNIT=payments.service\nPRIORITY=3\nMESSAGE=java.sql.SQLException: " + txnTrace,
		"_SYSTEMD_UNIT=other.service\nPRIORITY=6\nMESSAGE=" + txnTrace,
	} {
		fmt.Fprintf(&export, "__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n_BOOT_ID=%s\n_HOSTNAME=web1\n%s\n\n", began.UnixMicro()+int64(i), i+1, strings.Repeat("ab", 16), fields)
	}
	write := exec.Command(testbed.Need(t, "/lib/systemd/systemd-journal-remote"), "--output", filepath.Join(dir, "test.journal"), "-")
	write.Stdin = strings.NewReader(export.String())
	if out, err := write.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	user := withLogSettings(t, "log_sources: [{journald: [checkout, 'pay*'], directory: '"+dir+"'}]")
	wantRecords(t, user.Run("txn", txnTrace, "--json"), `checkout|INFO|placed TRACE_ID="`+txnTrace+`"`, "payments|ERROR|charge failed")
	user.Run("txn").Want(0, "charge failed (java.sql.SQLException)")
	withLogSettings(t, "log_sources: [{journald: ['*'], directory: '"+t.TempDir()+"'}]").Run("txn", txnTrace).Want(1, "no entries at all")
}

// Like ssh, the script joins its arguments into one line for a shell.
func TestTxnKeepsTheIDDataInACommand(t *testing.T) {
	t.Parallel()
	user := withLogSettings(t, "log_sources: [{command: [sh, far.sh, grep, -F, '{id}', far.log], service: web}]")
	user.WriteFile("config/spillway/far.sh", `exec sh -c "$*"`)
	ids := []string{"req-12", "x; touch made", "$(touch made)", "--version", "a'b"}
	user.WriteFile("config/spillway/far.log", "req-123\nsaw "+strings.Join(ids, "\nsaw ")+"\n")
	for _, id := range ids {
		wantRecords(t, user.Run("txn", "--json", "--", id), "web||saw "+id)
	}
	if _, err := os.Stat(filepath.Join(user.Home, "config/spillway/made")); err == nil {
		t.Error("an ID was run")
	}
	user.Run("txn", "absent").Want(1, "absent not found")
	user.Run("txn").Want(1, "its command needs an ID")
}

func TestTxnNamesACommandThatFailed(t *testing.T) {
	t.Parallel()
	user := withLogSettings(t, "log_sources:",
		"  - {name: web1, command: [sh, -c, 'echo saw req-12; echo no route >&2; exit 255']}",
		"  - {command: [sleep, '600'], timeout: 100ms}",
		"  - command: [no-such-program]")
	user.Run("txn", "req-12").Want(0, "saw req-12", "web1 was not searched in full: exit status 255: no route", "sleep 600 was not searched in full: it did not end within 100ms", "check that it is installed")
}

func TestTxnAsksAgentsAndNamesTheSilent(t *testing.T) {
	t.Parallel()
	dir, host, user := testbed.InitAgentDir(t), testbed.NewUser(t, "host"), testbed.NewUser(t, "oncall")
	var agents []*testbed.Agent
	for i, service := range []string{"payments", "checkout"} {
		line := fmt.Sprintf("%s ERROR failed request_id=req-12\n\tpassword=hunter2\n", time.Now().Add(-time.Duration(i+1)*time.Second).Format(time.RFC3339))
		agents = append(agents, testbed.StartAgent(t, dir, "--logs", host.WriteFile(service+".log", line)))
	}
	ask := func(args ...string) testbed.Result {
		return user.Run(append(append([]string{"txn"}, args...), testbed.AgentFlags("viewer", agents...)...)...)
	}
	wantRecords(t, ask("req-12", "--json").Want(0, agents[0].URL), "checkout|ERROR|failed request_id=req-12", "payments|ERROR|failed request_id=req-12")
	ask("--json").Want(0, `"count": 2`, `"example_id": "req-12"`)
	ask().Want(0, "HOST")
	ask("--service", "nosuch").Want(0, "no such service was seen")
	if raw := ask("req-12", "--raw").Want(0, "password="); strings.Contains(raw.Stdout, "hunter2") {
		t.Errorf("a viewer was sent a password: %s", raw)
	}
	user.Run(append([]string{"txn", "req-12", "--raw"}, testbed.AgentFlags("operator", agents...)...)...).Want(0, "hunter2")
	ask("absent").Want(1, "absent not found in 2 files")
	user.Run("txn", "req-12", "--agent", agents[0].URL, "--ca-file", filepath.Join(dir, "cert.pem")).Want(1, "401")

	agents[1].Process.Kill()
	ask("req-12").Want(0, "1 record", "the logs of agent "+agents[1].URL+" were not searched")
	ask("absent").Want(1, "the search was incomplete")
}

func TestAgentTakesNoPathToSearch(t *testing.T) {
	t.Parallel()
	host, address := testbed.NewUser(t, "host"), testbed.FreeAddress(t)
	testbed.Start(t, host.Command("agent", "--listen", address, "--logs", host.WriteFile("app.log", "req-12\n")))
	for body, want := range map[string]int{`{"id":"req-12"}`: 200, `{"id":"req-12","logs":["other.log"]}`: 400} {
		testbed.Eventually(t, func() error {
			response, err := http.Post("http://"+address+"/v1/search", "application/json", strings.NewReader(body))
			if err != nil {
				return err
			}
			if response.StatusCode != want {
				t.Errorf("%s: got %s", body, response.Status)
			}
			return response.Body.Close()
		})
	}
}

func TestTxnRefusesBadLogSettings(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"log_zone: Mars/Olympus":                           "not a known zone",
		"log_patterns: [{match: '(?P<tmie>.*)'}]":          `unknown group "tmie"`,
		"log_patterns: [{match: '(?P<time>'}]":             "RE2",
		"log_sources: [{loki: 'http://127.0.0.1:1'}]":      "add selector",
		"log_sources: [{command: [cat, '{server}']}]":      "only {id}",
		"log_sources: [{files: a.log, journald: [nginx]}]": "exactly one",
	} {
		withLogSettings(t, line).Run("txn", "req-12").Want(2, "config.yaml:3", want)
	}
}
