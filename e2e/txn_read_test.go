package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

func TestTxnFollowsLinksAndExportsMasked(t *testing.T) {
	t.Parallel()
	user := txnUser(t)
	user.WriteFile("logs/proxy.log", `{"time":"2026-03-20T12:00:02Z","msg":"GET /pay?token=s3cr3t","request_id":"req-12","trace_id":"`+txnTrace+`"}`+"\n")
	user.Run("txn", "req-12", "--logs", "logs").Want(0, "1 record", "Linked IDs: "+txnTrace)
	shown := user.Run("txn", "req-12", "--logs", "logs", "--linked", "--export", "out.txt").Want(0, "4 records in 4 services", "Saved 4 records")
	saved, _ := os.ReadFile(filepath.Join(user.Home, "out.txt"))
	for _, text := range []string{shown.Stdout, string(saved), user.Run("txn", "req-12", "--logs", "logs", "--json").Stdout} {
		if strings.Contains(text, "s3cr3t") || !strings.Contains(text, "/pay?token=[masked]") {
			t.Errorf("got %s", text)
		}
	}
	user.Run("txn", "req-12", "--logs", "logs", "--export", "logs/proxy.log").Want(1, "was not saved")
	user.Run("txn", "req-12", "--logs", "logs", "--raw").Want(0, "s3cr3t")
}

func TestTxnShowsTheActionsOfItsMoment(t *testing.T) {
	t.Parallel()
	h, user := testbed.StartHAProxy(t, testbed.HAProxyOptions{}), txnUser(t)
	user.Run("run", "degrade", "service=app", "--haproxy", h.Socket, "--yes", "--reason", "slow database").Want(0)
	user.WriteFile("logs/app.log", time.Now().Format(time.RFC3339Nano)+" ERROR req-12\n")
	user.Run("txn", "req-12", "--logs", "logs").Want(0, "degrade", "applied", "slow database")
	user.Run("txn", txnTrace, "--logs", "logs", "--json").Want(0, `"actions": []`)
}

func TestTxnUsesPatternsAndZones(t *testing.T) {
	t.Parallel()
	user := withLogSettings(t, "logs: [own.log]", "log_zone: '+09:00'",
		"log_sources: [{files: west.log, zone: '-05:00', service: cart}]",
		`log_patterns: [{match: '^(?P<service>\w+)~(?P<time>\d{14})~(?P<level>\w)~(?P<duration_ms>\d+)~(?P<id>\S+)~(?P<message>.*)', time_layout: '20060102150405'}]`)
	user.WriteFile("config/spillway/own.log", "ledger~20260320210002~E~40~req-12~posting failed\nand why\nledger~20260320210003~I~1~req-13~ok\n")
	user.WriteFile("config/spillway/west.log", "2026-03-20 07:00:01 INFO req-12\n")
	wantRecords(t, user.Run("txn", "req-12", "--json").Want(0, "T12:00:01Z", "T12:00:02Z", `failed\nand why"`, `"duration_seconds": 0.04`), "cart|INFO|req-12", "ledger|ERROR|posting failed")
	user.Run("txn", "req-12", "--json", "--zone", "UTC").Want(0, "T21:00:02Z", "T12:00:01Z")
	user.Run("txn").Want(0, "req-12", "posting failed")
}

func TestTxnBrowses(t *testing.T) {
	t.Parallel()
	user := testbed.NewUser(t, "oncall")
	user.WriteFile("pay.log", `time=2026-03-20T10:00:00Z level=error msg="long ago" request_id=req-0
time=2026-03-20T12:00:01Z level=error msg="no connection after 3 tries" request_id=req-1
time=2026-03-20T12:00:02Z level=info msg=paid request_id=req-2 duration=2.5s
time=2026-03-20T12:00:03Z level=warn msg=refused request_id=req-3 status=429 service=edge
time=2026-03-20T12:00:04Z level=error msg="no connection after 12 tries" request_id=req-4
time=2026-03-20T12:00:05Z level=info msg=paid request_id=req-5 duration=20ms
`)
	want := `Failed, shed and slow transactions in 1 file since 2026-03-20 11:00:05 (UTC), newest first

TIME          KIND    SERVICE  TOOK    ID     MESSAGE
12:00:04.000  failed  pay              req-4  no connection after 12 tries
12:00:03.000  shed    edge             req-3  refused
12:00:02.000  slow    pay      2.500s  req-2  paid
12:00:01.000  failed  pay              req-1  no connection after 3 tries

ERRORS  FIRST         LAST          SERVICES  EXAMPLE  PATTERN
2       12:00:01.000  12:00:04.000  pay       req-4    no connection after * tries
`
	if got := user.Run("txn", "--logs", "pay.log").Want(0); got.Stdout != want {
		t.Errorf("got\n%s\nwant\n%s", got.Stdout, want)
	}
	for flags, want := range map[string]string{"--service edge": "[{req-3}]", "--since 2026-03-20 --until 2026-03-20T12:00:01Z": "[{req-1} {req-0}]", "--slow 3s --service pay": "[{req-4} {req-1}]"} {
		var reply struct{ Transactions []struct{ ID string } }
		if user.Run(strings.Fields("txn --json --logs pay.log " + flags)...).Want(0).JSON(&reply); fmt.Sprint(reply.Transactions) != want {
			t.Errorf("%s: got %v, want %s", flags, reply.Transactions, want)
		}
	}
	user.Run("txn", "--logs", "pay.log", "--service", "other").Want(0, "No failed, shed or slow transaction of other")
	user.Run("txn", "--logs", "lgos/*").Want(1, "matches no file")
}

func awaitOutput(t *testing.T, p *testbed.Process, text string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if output := p.Output(); !strings.Contains(output, text) {
			return fmt.Errorf("want %q in %q", text, output)
		}
		return nil
	})
}

func TestTxnReadsStandardInput(t *testing.T) {
	t.Parallel()
	user := withLogSettings(t, "logs: [absent.log]")
	cmd := user.Command("txn", "req-12", "--logs", "-")
	cmd.Stdin = strings.NewReader("2026-03-20T12:00:01Z ERROR failed\n\tat req-12")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "stdin    ERROR  failed") || strings.Contains(string(out), "absent") {
		t.Errorf("%v: %s", err, out)
	}
	for _, follow := range []string{"--follow", "--follow=false"} {
		cmd = user.Command("txn", "req-12", "--logs", "-", follow)
		pipe, _ := cmd.StdinPipe()
		p := testbed.Start(t, cmd)
		// More than a pipe holds, so that it is running once this returns.
		_, _ = io.WriteString(pipe, strings.Repeat("2026-03-20T12:00:01Z INFO other\n", 10_000)+"2026-03-20T12:00:01Z INFO live req-12\n")
		want := "interrupted"
		if follow == "--follow" {
			want = "live req-12"
			awaitOutput(t, p, want)
		}
		_ = cmd.Process.Signal(os.Interrupt)
		<-p.Exited()
		awaitOutput(t, p, want)
	}
}

func TestTxnTailSurvivesRotation(t *testing.T) {
	t.Parallel()
	for _, glob := range []string{"app.log", "app.log*"} {
		t.Run(glob, func(t *testing.T) {
			t.Parallel()
			user := testbed.NewUser(t, "oncall")
			line := func(n int) string { return fmt.Sprintf("2026-03-20T12:00:0%dZ INFO req-12 step%d\n", n, n) }
			path := user.WriteFile("app.log", line(1))
			old, _ := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
			defer old.Close()
			p := testbed.Start(t, user.Command("txn", "req-12", "--follow", "--logs", glob))
			awaitOutput(t, p, "Following")
			for i, step := range []func(string){
				func(text string) { _, _ = old.WriteString(text + "\tat Pool.get\n") },
				func(text string) { _ = os.Rename(path, path+".1"); user.WriteFile("app.log", text) },
				func(text string) { _, _ = old.WriteString(text) },
				func(text string) { user.WriteFile("app.log.2", line(3)); user.WriteFile("app.log", text) }, // copied, then filled to the same size
				func(text string) { user.WriteFile("app.log.3", text); user.WriteFile("app.log", text+line(7)) },
			} {
				step(line(i + 2))
				awaitOutput(t, p, fmt.Sprint("step", i+2))
			}
			awaitOutput(t, p, "step7")
			if got := p.Output(); strings.Count(got, "step") != 7 || !strings.Contains(got, "at Pool.get") {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestTxnIndexes(t *testing.T) {
	t.Parallel()
	user := testbed.NewUser(t, "oncall")
	filler := strings.Repeat("2026-03-20T12:00:00Z INFO "+strings.Repeat("x", 200)+"\n", 5000)
	user.WriteFile("app.log", filler+"2026-03-20T12:00:01Z INFO "+txnTrace+"\n"+filler)
	terminal := user.Open(testbed.TerminalOptions{}, "txn", "--index", "--logs", "app.log")
	if terminal.WantExit(0); !strings.Contains(terminal.Output(), "Indexing [####") {
		t.Errorf("got %q", terminal.Output())
	}
	var summary struct {
		Logs  int `json:"log_bytes"`
		Index int `json:"index_bytes"`
	}
	if user.Run("txn", "--index", "--json", "--logs", "app.log").Want(0).JSON(&summary); summary.Index == 0 || summary.Index > summary.Logs*3/100 {
		t.Errorf("got %+v", summary)
	}
	user.Run("txn", txnTrace, "--logs", "app.log").Want(0, "1 record")
}
