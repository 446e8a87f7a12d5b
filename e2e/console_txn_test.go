package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

func TestConsoleFollowsADemoRequestFromItsRedRowToItsCauseInTwoKeys(t *testing.T) {
	t.Parallel()
	user, untouched := poisonedUser(t)
	term := user.Open(testbed.TerminalOptions{Width: 80, Height: 24}, "demo")
	term.Want(`▸payments +CRITICAL`, `checkout .*OPEN`)
	term.Press("t")
	term.Want(`Transactions · payments`, `▸\S+ +payments +failed`)
	term.Press(testbed.Enter)
	term.Want(`payments .*■.* ● first error`, `(?s)─ ● first error[^\n]*\n timed out .*FROM\s+loyalty`)
	term.Signal(syscall.SIGHUP)
	term.WantExit(0)
	untouched()
}

const orderTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

// openOnOrders opens the console on saved logs, and returns the path of the payments log.
func openOnOrders(t *testing.T, flags ...string) (*testbed.User, *testbed.Terminal, string) {
	t.Helper()
	u := testbed.NewUser(t, "oncall")
	line := func(at, level, service, id, message, more string) string {
		return fmt.Sprintf(`{"time":"2024-03-20T%sZ","level":%q,"service":%q,"request_id":%q,"msg":%q%s}`+"\n", at, level, service, id, message, more)
	}
	u.WriteFile("logs/edge.log", line("09:00:00.000", "error", "edge", "req-0", "long ago", "")+
		line("12:00:01.400", "error", "edge", "req-1", "order failed", `,"duration_ms":400`)+
		line("12:00:03.000", "warn", "edge", "req-3", "refused", `,"status":429`)+
		line("12:00:04.000", "info", "edge", "req-4", "browsed", `,"duration_ms":2500`))
	payments := u.WriteFile("logs/payments.log",
		line("11:50:00.000", "error", "payments", "req-2", "no connection after 12 tries", "")+
			line("12:00:01.350", "error", "payments", "req-1", "no connection after 3 tries", `,"duration_ms":250,"password":"hunter2","trace_id":"`+orderTrace+`"`))
	u.WriteFile("logs/bank.log", `time=2024-03-20T12:00:01.2Z level=info service=bank trace_id=`+orderTrace+` msg="card seen"`+"\r\n")
	u.WriteFile("logs/cron.log", "2024-03-20 12:00:02 ERROR disk full token=hunter2\n")
	return u, u.Open(testbed.TerminalOptions{Width: 130, Height: 40}, append(flags, "--logs", "logs/*")...), payments
}

func TestConsoleBrowsesByServiceAndTime(t *testing.T) {
	t.Parallel()
	_, term, _ := openOnOrders(t)
	term.Want(`2 +payments +Mar 20 11:50:00 +Mar 20 12:00:01 +`+orderTrace+` +no connection after \* tries`,
		`(?s)failed .*disk full.* shed +req-3 .* slow +2.5s +req-4`, `Note: .*cron.log.*UTC`)
	term.WantNo(`long ago`)
	term.Press(testbed.Enter) // it has no ID
	term.Want(`─ \S*cron.log ─+\n.*ERROR disk full token=\[masked\]`)
	term.Press(testbed.Esc, ">")
	term.Want(`req-0 +long ago`)
	term.Type(":since 2024-03-20 11:45 to 2024-03-20 11:55\r")
	term.Want(`1 of 1 `, `req-2 +no connection after 12`)
	term.Type(":since teatime\r")
	term.Want(`teatime names no time`)
	term.Type(":since\r]]")
	term.Want(`Transactions · edge`, `req-3`)
	term.WantNo(`payments`)
	term.Type(":service billing\r")
	term.Want(`No failed, shed or slow transaction in 4 files`)
	term.Press(testbed.Esc, "v")
	term.Want(`Errors · all services`, `▸ +2 +payments`)
	term.Press(testbed.Enter)
	term.Want(orderTrace+` · 2024-03-20 · 2 records`, `bank .*card seen`)
	if strings.Contains(term.Output(), "hunter2") {
		t.Error("a secret reached the terminal")
	}
}

func TestConsoleReadsSharesAndTailsATransaction(t *testing.T) {
	t.Parallel()
	u, term, payments := openOnOrders(t)
	term.Want(`Transactions`)
	term.Type("Treq-1\r")
	term.Want(`2 records over 400ms · 4 files searched`, `edge +\+0ms +400ms +■+ failed`, `payments +\+100ms +250ms +·+■+·+ ● first error`, `▸12:00:01.350`)

	term.Press("v")
	term.Want(`Raw records`, `"password":"\[masked\]"`, `order failed`)
	term.Press("c")
	term.Want(`Offered to your terminal's clipboard`)
	testbed.Eventually(t, func() error {
		_, sent, _ := strings.Cut(regexp.MustCompile(`\x1b\]52;c;[\w+/=]+`).FindString(term.Output()), ";c;")
		if copied, _ := base64.StdEncoding.DecodeString(sent); !strings.Contains(string(copied), "order failed") || strings.Contains(string(copied), "hunter2") {
			return fmt.Errorf("copied %q", copied)
		}
		return nil
	})
	term.Press(testbed.Esc, testbed.Esc, "x", testbed.Enter)
	term.Want(`Saved 2 records, masked`)
	if saved, err := os.ReadFile(filepath.Join(u.Home, "txn-req-1.log")); err != nil || !strings.Contains(string(saved), "after 3 tries") || strings.Contains(string(saved), "hunter2") {
		t.Fatalf("exported %q, %v", saved, err)
	}
	term.Press("x", testbed.Enter)
	term.Want(`was not saved`)

	term.Want(`l follows ` + orderTrace)
	term.Press("l")
	term.Want(`bank .*card seen`)
	term.Press(testbed.Esc, "f")
	term.Want(`TAILING +· req-1`)
	if err := os.Rename(payments, payments+".1"); err != nil {
		t.Fatal(err)
	}
	u.WriteFile("logs/payments.log", `time=2024-03-20T12:00:09Z level=info service=payments request_id=req-1 msg="refunded with token=hunter2"`+"\n")
	term.Want(`3 records`, `▸12:00:09.000 .*refunded`)
	term.Press("f")
	if term.WantNo(`TAILING`); strings.Contains(term.Output(), "hunter2") {
		t.Error("a secret reached the terminal")
	}
}

func TestConsoleNamesWhatItCouldNotSearch(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t, "oncall")
	u.WriteFile("old.log.gz", "\x1f\x8b\x08\x00cut off")
	config := u.WriteFile("spillway.yaml", "environments:\n  prod:\n    log_sources:\n      - files: old.log.gz\n      - {name: archive, command: [sh, -c, 'exit 3']}\n")
	u.Run("doctor", "--config", config).Want(0, "files to search: 1", "not tried now: archive")
	term := u.Open(testbed.TerminalOptions{}, "--config", config)
	term.Want(`▲ .*old.log.gz`, `▲ .*archive`, `not everything could be searched`)
	term.Type("treq-1\r")
	term.Want(`▲ .*old.log.gz`, `▲ .*archive`, `No record so far`)
	term.WantNo(`Not found`)
}
