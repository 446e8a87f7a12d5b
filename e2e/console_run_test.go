package e2e

import (
	"net/http"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

// confirmKeys takes a confirmation with no field left to fill from Cancel to its other button.
const confirmKeys = testbed.Right + testbed.Enter

func TestConsoleStartsPausesResumesAndFinishesARestart(t *testing.T) {
	s := newSite(t, 1, 1, "")
	stop := s.load()
	term := s.openConsole()
	term.Press("r")
	term.Choose("restart")
	term.Want(`servers +› all`, `service +app`)
	term.Type("\t\t50\t3s\r")
	term.Want(`Preview: restart app s1,s2,s3`, `Takes +about 48s`, `restart s1, s2, s3: drain`)
	term.Type("wedged\rapp\r" + confirmKeys)
	term.Want(`RUNNING · \d/3 servers done`, `▸restart s\d +ramping +▰+▱+ +50%`, `IN FORCE +restart app \d/3 · ramp 50% [▰▱]{6}`)

	term.Type("P" + confirmKeys)
	term.Want(`PAUSED +restart app \d/3`, `R resume`)
	id := s.active()[0].ID
	s.awaitState(id, "paused")
	term.Type("1:resume\r" + confirmKeys)
	term.Want(`DONE · 3/3 servers done`, `restart s3 +done +▰{10} 100%`, `100% passed +\d+ requests in \S+, errors 0.0% \(limit 2.0%\)`)
	term.WantNo(`IN FORCE`)
	if all := stop(); failures(all) > 0 {
		t.Errorf("%d of %d requests failed", failures(all), len(all))
	}
	s.wantRestarts([3]int{1, 1, 1})
	s.wantServers("1 1 1")
	term.Press("8")
	term.Want(`▲ done`, `▲ s3 passed a step`, `▲ restarting s3`)
}

func TestConsoleAbortsAColleaguesRestartAndItsOwnerUndoesIt(t *testing.T) {
	s := newSite(t, 1, 100, "")
	term, colleague := s.openConsole(), newOperator(t, "second", s.nodes...).openConsole()
	term.Type(":run restart servers=s1 ramp=50 hold=4s\r")
	term.Want(`Preview`)
	term.Type("wedged\rapp\r" + confirmKeys)
	term.Want(`restart s1 +(restarting|starting|ramping)`)
	term.Type("P" + confirmKeys) // so that the ramp cannot pass before the colleague has acted
	term.Want(`PAUSED +restart`)

	colleague.Want(`IN FORCE +restart app · oncall`)
	colleague.Type("A")
	colleague.Want(`Abort`, `Owner +oncall`)
	colleague.Type("\r" + confirmKeys)
	colleague.Want(`asked to abort`)
	term.Want(`KEPT OUT +restart app 0/1 · out: s1`, `aborted by a colleague`)
	s.wantServers("100/8 100 100")

	term.Type("u\r" + confirmKeys)
	term.Want(`DONE · 1/1 server done`, `no server is kept out`)
	s.wantServers("100 100 100")
	s.wantRestarts([3]int{1, 0, 0})
}

func TestConsoleWaitsAtACheckpointForAPerson(t *testing.T) {
	o, h := withHAProxy(t)
	o.WriteFile("config/spillway/runbooks/drain.yaml", "steps:\n  - {set: degrade, service: app}\n  - checkpoint: tell the batch team\n")
	term := o.openConsole()
	term.Type(":run drain\r\r")
	term.Want(`Preview: drain`, `wait for a person: tell the batch team`)
	term.Type("backlog\r" + confirmKeys)
	term.Want(`CHECKPOINT +drain app 1/2 · tell the batch team`, `IN FORCE +drain app · oncall · no expiry`)
	term.Type("A\r" + confirmKeys)
	term.Want(`STOPPED`, `aborted by oncall`)
	wantEmptyMaps(t, h)
}

// applyAndUndo runs a runbook from the selected row, with typed as its form's input, and undoes it.
func applyAndUndo(term *testbed.Terminal, runbook, typed string, inForce, undone func()) {
	term.Press("r")
	term.Want(runbook + ` +ready`)
	term.Choose(runbook)
	term.Type(typed + "\r")
	term.Want(`Preview: ` + runbook)
	term.Type("overload\r" + confirmKeys)
	term.Want(`Done: `+runbook, `IN FORCE +`+runbook)
	inForce()
	term.Type("\ru\r" + confirmKeys)
	term.Want(`Done: `+runbook, `Result +undone`)
	term.Press(testbed.Enter)
	term.WantNo(`IN FORCE`)
	undone()
}

func TestConsoleAppliesAndUndoesEachTrafficRunbookOnHAProxy(t *testing.T) {
	o, h := withHAProxy(t)
	term := o.openConsole()
	term.Type("/^app\r")
	for _, c := range []struct {
		runbook, typed string
		visit          testbed.Visit
		status         int
	}{
		{"degrade", "", testbed.Visit{}, http.StatusOK},
		{"stop-batch", "", testbed.Visit{Header: http.Header{"X-Class": {"batch"}}}, http.StatusTooManyRequests},
		{"block-traffic", "127.0.0.66", testbed.Visit{From: "127.0.0.66"}, http.StatusForbidden},
		{"drop-traffic", "40", testbed.Visit{}, http.StatusServiceUnavailable},
		{"throttle", "/report\t1", testbed.Visit{Path: "/report"}, http.StatusTooManyRequests},
	} {
		applyAndUndo(term, c.runbook, c.typed, func() {
			awaitReply(t, h, c.visit, c.status)
			if _, header := h.Send(c.visit); (header.Get("X-Was-Degraded") == "1") != (c.runbook == "degrade") {
				t.Errorf("under %s the server got X-Degraded %q", c.runbook, header.Get("X-Was-Degraded"))
			}
		}, func() {
			wantReply(t, h, c.visit, http.StatusOK)
			wantEmptyMaps(t, h)
		})
	}

	term.Type("5/frontends\r\r")
	term.Want(`haproxy shed frontends · `, `haproxy_frontend_requests_denied_total`)
}

func TestConsoleAppliesAndUndoesEachRunbookOnAGate(t *testing.T) {
	t.Parallel()
	g := startGateLever(t)
	term := g.Open(testbed.TerminalOptions{Width: 80, Height: 24}, g.flags...)
	term.Want(`▸app `)
	for _, c := range []struct {
		runbook, typed, path string
		status               int
	}{
		{"degrade", "", "/", http.StatusPartialContent},
		{"stop-batch", "", "/export/1", http.StatusTooManyRequests},
		{"block-traffic", "x\t\t/search", "/search", http.StatusForbidden},
		{"drop-traffic", "40", "/", http.StatusServiceUnavailable},
		{"throttle", "/report\t1", "/report", http.StatusTooManyRequests},
		{"force-breaker", "/", "/", http.StatusServiceUnavailable},
	} {
		applyAndUndo(term, c.runbook, c.typed, func() { g.await(c.path, c.status) }, func() { g.await(c.path, http.StatusOK) })
	}
	g.wantNothingActive()
}
