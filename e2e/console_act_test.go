package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

func (o operator) openConsole(flags ...string) *testbed.Terminal {
	o.t.Helper()
	term := o.Open(testbed.TerminalOptions{Width: 80, Height: 24}, slices.Concat(o.flags, flags)...)
	term.Want(`haproxy ok`, `[▸ ]app `)
	return term
}

// steadily sends a round of requests twenty times a second, for a few minutes at most.
func steadily(t *testing.T, h *testbed.HAProxy, visits ...testbed.Visit) {
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for round := 0; round < 3000 && t.Context().Err() == nil; round++ {
			for _, visit := range visits {
				h.Send(visit)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}()
}

func TestConsoleBlocksTheTopTalkerAndUndoesItInFewKeys(t *testing.T) {
	o, h := withHAProxy(t)
	flood, customer := testbed.Visit{From: "127.0.0.66"}, testbed.Visit{From: "127.0.0.2"}
	h.Count(60, flood)
	h.Count(20, customer)
	steadily(t, h, flood, flood, flood, customer)
	term := o.openConsole()

	term.Press("r")
	term.Want(`block-traffic +ready`)
	term.Choose("block-traffic")
	term.Want(`▸ip +127.0.0.66 +\S+/s +7\d%`, `ip +127.0.0.2 +\S+/s +2\d%`)
	term.Press(testbed.Enter)
	term.Want(`Preview: block-traffic 127.0.0.66`, `matches 7\d% of recent traffic`, `send +add map`)
	term.Type("scraper")
	term.Press(testbed.Enter, testbed.Right)
	term.Want(`▸\[ Apply \]`)
	wantEmptyMaps(t, h)
	term.Press(testbed.Enter)
	term.Want(`Done: block-traffic 127.0.0.66`, `read back`)
	wantReply(t, h, flood, http.StatusForbidden)
	wantReply(t, h, customer, http.StatusOK)
	term.Press(testbed.Enter)
	term.Want(`IN FORCE +block-traffic 127.0.0.66 · oncall · 30m left`)
	listed := o.active()[0]

	term.Press("u")
	term.Want(`Reason +scraper`)
	term.Press(testbed.Enter, testbed.Right, testbed.Enter)
	term.Want(`Done: block-traffic 127.0.0.66`)
	term.Press(testbed.Enter)
	term.WantNo(`IN FORCE`)
	wantReply(t, h, flood, http.StatusOK)
	wantEmptyMaps(t, h)
	if t.Logf("%d keystrokes", term.Keystrokes); term.Keystrokes > 30 {
		t.Errorf("it took %d keystrokes, want at most 30", term.Keystrokes)
	}

	o.awaitOutcomes(listed.ID, "started", "applied", "undoing", "undone")
	term.Press("8")
	term.Want(`(?s)▲ undone.*▲ applied +oncall · scraper`)
}

func TestConsoleDropShowsAsSheddingAndIsLeftInForceOnQuitting(t *testing.T) {
	o, h := withHAProxy(t)
	steadily(t, h, testbed.Visit{}, testbed.Visit{}, testbed.Visit{Backend: "api"})
	term := o.openConsole()
	term.Type("/^app\rr")
	term.Choose("drop-traffic")
	term.Want(`service +app`)
	term.Type("80\r")
	term.Want(`Preview: drop-traffic app 80%`, `Type app`)
	term.Type("overload\rapp\r" + testbed.Right + "\r")
	term.Want(`Done: drop-traffic`)
	term.Type("\r" + testbed.Esc)
	term.Want(`app +DEGRADED .* 0% .*\d/s`, `api +ok`, `IN FORCE +drop-traffic app 80% · oncall · 30m left · \S+ hits?`)
	if counts := h.Count(20, testbed.Visit{Backend: "api"}); counts[http.StatusOK] != 20 {
		t.Errorf("api got %v", counts)
	}

	term.Type("e1h\r\r" + testbed.Right + "\r")
	term.Want(`Done: drop-traffic`, `1h\d+m left`)
	term.Type("\r:q\r")
	term.WantExit(0)
	term.Want(`Still in force`, `drop-traffic app 80%.* in the care of`)
	if len(o.active()) != 1 {
		t.Errorf("after quitting, active lists %+v", o.active())
	}
}

func TestConsoleShowsRefusalsAndPassesAGuardOnlyOnPurpose(t *testing.T) {
	o, h := withHAProxy(t)
	watching := o.openConsole("--read-only")
	watching.Type(":run degrade service=app\r")
	watching.Want(`spillway +READ-ONLY`, `Refused by the read-only guard`)

	term := o.openConsole()
	term.Type(":run block-traffic ip=10.0.0.0/8\r")
	term.Want(`Refused by the blast-radius guard`)
	term.Press("o")
	term.Want(`OVERRIDES +the blast-radius guard`, `Type 10.0.0.0/8`)
	term.Paste("botnet\n10.0.0.0/8\n\n")
	term.Want(`Reason +› botnet 10.0.0.0/8`)
	term.Type("\r10.0.0.0/8\r" + testbed.Right)
	term.Want(`▸\[ Apply \]`)
	term.Paste("\r")
	term.Want(`▸\[ Cancel \]`)
	wantEmptyMaps(t, h)
	term.Press(testbed.Right, testbed.Enter)
	term.Want(`Done: block-traffic 10.0.0.0/8`)
	watching.Want(`IN FORCE +block-traffic 10.0.0.0/8 · oncall`)
	term.Type("\r:timeline applied\r\r")
	term.Want(`Overrode +blast-radius`, `Reason +botnet`)
}

func TestConsoleWarnsOfAColleaguesExpiryAndSeesItLift(t *testing.T) {
	o, h := withHAProxy(t)
	term := o.openConsole()
	colleague := newOperator(t, "second", h)
	id := colleague.apply("degrade", "service=api", "--for", "110s")
	term.Want(`IN FORCE +degrade api · second · +EXPIRES in \d+s`)
	colleague.do("undo", id, "--yes").Want(0)
	term.WantNo(`IN FORCE`)
}
