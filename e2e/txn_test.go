package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

const txnTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

type txnReply struct {
	ID      string `json:"id"`
	Records []struct {
		Time                                *time.Time
		Service, File, Level, Message, Text string
	} `json:"records"`
	Problems []string `json:"problems"`
}

func txnUser(t *testing.T) *testbed.User {
	t.Helper()
	user := testbed.NewUser(t, "oncall")
	user.WriteFile("logs/edge.log", `{"time":"2026-03-20T14:00:01+02:00","level":"info","service":"checkout","msg":"order placed","trace":"`+txnTrace+`"}`+"\n")
	user.WriteFile("logs/payments.log", "2026-03-20 12:00:01.250 ERROR charge failed\njava.sql.SQLException: no connection for "+txnTrace+"\n\tat Pool.get(Pool.java:9)\n2026-03-20 12:00:02.000 INFO other\n")
	user.WriteFile("logs/notes.log", "saw "+txnTrace+"\n")
	return user
}

func TestTxnShowsRecordsInTimeOrder(t *testing.T) {
	t.Parallel()
	user := txnUser(t)
	got := user.Run("txn", "00-"+txnTrace+"-00f067aa0ba902b7-01", "--logs", "logs/*.log").Want(0, "payments.log: times have no clear zone, and were read as UTC")
	want := txnTrace + `: 3 records in 3 services over 250ms, on 2026-03-20 (UTC)

SERVICE   START   TOOK  WATERFALL
checkout  +0ms          #.......................................
payments  +250ms        .......................................#  first error

TIME          AFTER   SERVICE   LEVEL  MESSAGE
12:00:01.000  +0ms    checkout  INFO   order placed
12:00:01.250  +250ms  payments  ERROR  charge failed  <- first error
                                         java.sql.SQLException: no connection for ` + txnTrace + `
                                           at Pool.get(Pool.java:9)
unknown               notes            saw ` + txnTrace + "\n"
	if got.Stdout != want {
		t.Errorf("got\n%s\nwant\n%s", got.Stdout, want)
	}
	user.Run("txn", txnTrace, "--logs", "logs", "--raw").Want(0, `"msg":"order placed"`, "2026-03-20 12:00:01.250 ERROR charge failed\n")
}

func TestTxnJSON(t *testing.T) {
	t.Parallel()
	user := txnUser(t)
	user.WriteFile("config/spillway/config.yaml", "environments:\n  prod:\n    logs: [~/logs/*.log]\n")
	user.Env = append(user.Env, "TZ=Asia/Tokyo")
	var reply txnReply
	user.Run("txn", txnTrace, "--json").Want(0, `"time": "2026-03-20T03:00:01.25Z"`, `"time": null`, `"problems": []`).JSON(&reply)
	if reply.ID != txnTrace || len(reply.Records) != 3 {
		t.Fatalf("got %+v", reply)
	}
	if first := reply.Records[0]; first.Service != "payments" || !strings.HasSuffix(first.File, "payments.log") || strings.Count(first.Text, "\n") != 2 {
		t.Errorf("got %+v", first)
	}
	user.Run("txn", "absent", "--json").Want(1, `"records": []`, "absent not found in 3 files")
}

func TestTxnTakesAGlobThatTheShellExpanded(t *testing.T) {
	t.Parallel()
	user := txnUser(t)
	user.Run("txn", txnTrace, "--logs", "logs/edge.log", "logs/payments.log").Want(0, "2 records")
	user.Run("txn", "--logs", "logs/edge.log", "logs/payments.log", txnTrace).Want(0, "2 records")
}

func TestTxnBadUsage(t *testing.T) {
	t.Parallel()
	user := txnUser(t)
	user.Run("txn", "--logs", "logs", "--follow").Want(2, "needs an ID")
	user.Run("txn", "--logs", "logs", "--since", "soon").Want(2, "how long ago")
	user.Run("txn", "", "--logs", "logs").Want(2, "it is empty")
	user.Run("txn", "a", "b", "--logs", "logs").Want(2, "takes one ID")
	user.Run("txn", txnTrace).Want(2, "give --logs GLOB")
}

func TestTxnSaysNotFoundOnlyAfterAFullSearch(t *testing.T) {
	t.Parallel()
	user := txnUser(t)
	user.WriteFile("logs/old.log.gz", "\x1f\x8b\x08")
	for glob, problem := range map[string]string{"logs": "old.log.gz is cut off", "lgos/*": "matches no file"} {
		if got := user.Run("txn", "absent", "--logs", glob).Want(1, problem); strings.Contains(got.Stderr, "not found") {
			t.Error(got)
		}
	}
	user.Run("txn", txnTrace, "--logs", "logs").Want(0, "3 records", "old.log.gz is cut off")
}

func TestTxnPassesNoEscapeSequence(t *testing.T) {
	t.Parallel()
	user := testbed.NewUser(t, "oncall")
	user.WriteFile("logs/a\x1b[2J.log", "r-1 \x1b]0;title\a \u009b2J \x9b2J\n\tat \x1b[2J\n"+`{"service":"\u001b[2J","msg":"r-1 \u001b[2J\u202e","stack":"\u001b[2J"}`)
	for _, form := range []string{"--json=false", "--json", "--raw"} {
		got := user.Run("txn", "r-1", "--logs", "logs", form).Want(0, "r-1")
		if all := got.Stdout + got.Stderr; strings.ContainsAny(all, "\x1b\a\u009b\u202e") || strings.Contains(all, "\x9b") {
			t.Errorf("%s printed %q", form, all)
		}
	}
}

func TestTxnReadsARealHAProxysLog(t *testing.T) {
	t.Parallel()
	user := testbed.NewUser(t, "oncall")
	address := testbed.FreeAddress(t)
	settings := user.WriteFile("haproxy.cfg", `defaults
  mode http
  timeout client 1m
  timeout server 1m
  timeout connect 1m
frontend www
  bind `+address+`
  log stdout format rfc3164 local0
  log stdout format rfc5424 local0
  log stdout format raw local0
  option httplog
  capture request header X-Request-ID len 40
  default_backend app
backend app
`)
	cmd := exec.Command(testbed.Need(t, "haproxy"), "-db", "-f", settings)
	cmd.Env = []string{"TZ=UTC"}
	haproxy := testbed.Start(t, cmd)
	before := time.Now().Truncate(time.Second)
	testbed.Eventually(t, func() error {
		request, _ := http.NewRequest(http.MethodGet, "http://"+address+"/pay", nil)
		request.Header.Set("X-Request-ID", "req-12")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	testbed.Eventually(t, func() error {
		if n := strings.Count(haproxy.Output(), "HTTP/1.1\"\n"); n < 3 {
			return fmt.Errorf("%d lines logged", n)
		}
		return nil
	})
	var reply txnReply
	user.Run("txn", "req-12", "--json", "--logs", user.WriteFile("haproxy.log", haproxy.Output())).Want(0).JSON(&reply)
	if len(reply.Records) != 3 {
		t.Fatalf("got %+v", reply)
	}
	for _, r := range reply.Records {
		timely := r.Time != nil && !r.Time.Before(before.Add(-time.Second)) && r.Time.Before(time.Now())
		if !timely || r.Service != "haproxy" || r.Level != "ERROR" || !strings.HasPrefix(r.Message, "GET /pay 503 app/<NOSRV>") {
			t.Errorf("got %+v", r)
		}
	}
}
