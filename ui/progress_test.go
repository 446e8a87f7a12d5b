package ui

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/wire"
)

func during(run func() wire.Run) func() Console {
	return func() Console {
		desk := busyDesk()
		desk.set(run())
		return fakeConsole(incident(), desk)
	}
}

func TestARestartIsPreviewedAndFollowedToItsEnd(t *testing.T) {
	operate(t, withBlock, func(o *operator) {
		o.press("r", "#restart")
		o.sees(`servers +› all`, `service +payments`, `ramp +10,25,50,100`, `drain-timeout +30s +how long to wait`)
		o.seesNo(`│ for `)
		o.press("enter")
		if got := o.desk.planned[0].Arguments; !maps.Equal(got, map[string]string{"servers": "all", "service": "payments"}) {
			o.t.Fatalf("planned %v", got)
		}
		o.sees(`Takes +about 13m`, `restart s1, s2, s3, s4, s5, s6: drain`, `send +set server payments/s1 state drain`, `↓ \d+ more`)
		o.seesNo(`Lifts|takes about`)
		o.press("pgdown", "pgdown", "pgdown", "pgdown", "pgdown")
		o.sees(`systemctl restart s6`)
		o.press("wedged", "enter", "payments", "enter", "right", "enter")
		o.sees(`RUNNING · 0/6 servers done`, `▸restart s1 +draining +▱{10} +0% +7 requests are still running`)

		run := halfway()
		run.ID = "run1"
		o.desk.set(run)
		o.wait(time.Second)
		o.sees(`restart s2 +done +▰{10} 100%`, `▸restart s3 +ramping +▰{2,3}▱+ +25%`, `25% so far +41 requests in 9s`, `10% passed +84 requests in 30s, errors 0.0% \(limit 2.0%\)`,
			`IN FORCE +restart payments 2/6 · ramp 25% ▰▰▱▱▱▱ · oncall`)

		o.desk.progressErr = errors.New("the agent is away")
		o.wait(time.Second)
		o.sees(`may be out of date: the agent is away`)
		o.desk.progressErr = nil
		o.desk.set(restartOf("run1", wire.Done, "done", "done"))
		o.wait(2 * time.Second)
		o.sees(`DONE · 2/2 servers done`, `▸restart s1`)
		o.seesNo(`out of date|IN FORCE +restart`)
		o.press("u") // the block is the only override, yet this page is not about it
		o.sees(`This run has ended`)
	})
}

func TestTypedServersReplaceAllAndACommandNeverAssumesIt(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press("r", "#restart", "s2,s3", "tab", "tab", "50,10", "tab", "enter")
		o.sees(`ramp +› 50,10`, `▲ ramp: .*rising percentages`)
		o.press("ctrl+u", "50", "enter")
		if got := o.desk.planned[0].Arguments; got["servers"] != "s2,s3" || got["ramp"] != "50" {
			o.t.Fatalf("planned %v", got)
		}
		o.press("esc", "esc", ":run restart hold=5s", "enter")
		o.sees(`servers is missing`)
	})
}

func TestAChoiceIsChosenAndABreakerComesFromItsRow(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press("2", "/checkout", "enter", "r", "#force-breaker")
		o.sees(`name +› payments`, `\(●\) open +\( \) closed`, `service +checkout`)
		o.press("tab", "right")
		o.sees(`\(●\) closed`)
		o.press("o", "x")
		o.sees(`\(●\) open`)
		o.press("left", "enter")
		if got := o.desk.planned[0].Arguments; !maps.Equal(got, map[string]string{"name": "payments", "state": "closed", "service": "checkout"}) {
			o.t.Fatalf("planned %v", got)
		}
	})
}

func TestARunIsSteeredOnlyOnPurpose(t *testing.T) {
	operate(t, during(halfway), func(o *operator) {
		o.press("R")
		o.sees(`No run is paused`)
		o.press("P", "enter", "A", "enter", "enter")
		o.changed()
		o.press("w", "e")
		o.sees(`Cannot extend .* does not expire`)
		o.press("p", "right", "enter")
		o.sees(`PAUSED +restart payments 2/6 .* R resume`)
		o.seesNo(`VIEW PAUSED`)
		o.press("1", ":resume", "enter", "right", "enter")
		o.sees(`RUNNING · 2/6`)
		o.press("u")
		o.sees(`Abort`, `still cold stays out`)
		o.press("wrong pool", "enter", "right", "enter")
		o.changed("pause r4mp", "resume r4mp", "abort r4mp wrong pool")
		o.sees(`STOPPED`)
	})
}

func TestWhatWaitsForAPersonStaysInSight(t *testing.T) {
	operate(t, during(func() wire.Run { return restartOf("r4mp", wire.Stopped, "kept_out", "skipped") }), func(o *operator) {
		o.sees(`KEPT OUT +restart payments 0/2 · out: s1`)
		o.press("6", "enter")
		o.sees(`▸restart s1 +KEPT OUT`, `10% FAILED +too many errors; 9 requests`)
		o.press("u")
		o.sees(`ramps s1 back in`)
		o.press("esc", "1")

		o.desk.set(wire.Run{ID: "r4mp", Runbook: "drain", State: wire.Paused, Procedure: true, Checkpoint: "tell the batch team", Steps: []wire.Step{
			{Change: "stop batch", State: wire.StepDone}, {Change: "wait for a person: tell the batch team", State: wire.StepRunning},
		}})
		pinned := override("r4mp-1", "10.0.0.1", 0)
		pinned.Expires = time.Time{}
		o.desk.active.Overrides = append([]wire.Override{pinned, pinned}, o.desk.active.Overrides...)
		o.wait(2 * time.Second)
		o.sees(`CHECKPOINT +drain payments 1/2 · tell the batch team · oncall · R resume`, `10.0.0.1 · oncall · no expiry .* \+2 more`)
		o.seesNo(`overdue|EXPIRES`)
		o.press("R")
		o.sees(`only once this is done: tell the batch team`)
	})
}

func TestAColleaguesRestartIsSteeredThroughItsLock(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.desk.active.Overrides = []wire.Override{{ID: "l0ck", Env: "prod", Runbook: "restart", Target: "payments", Owner: "second", State: "running"}}
		o.wait(2 * time.Second)
		o.press("w")
		o.sees(`IN FORCE +restart payments · second`, `A colleague's agent runs this restart`)
		o.press("P", "right", "enter", "enter", "R", "right", "enter")
		o.sees(`asked to resume`)
		o.changed("pause l0ck", "resume l0ck")
		o.desk.active.Overrides = nil
		o.press("enter")
		o.wait(2 * time.Second)
		o.sees(`ENDED`, `Only its owner's agent knows how`)
	})
}

func TestApprovalShowsThePlanAndTakesItsPhrase(t *testing.T) {
	operate(t, withRuns, func(o *operator) {
		o.sees(`APPROVE\? +drop-traffic payments 80% · second · lapses in 10m · a review`)
		o.press("a")
		o.sees(`Asked by +second: wedged threads`, `would refuse about 672`, `send +add map levers.map payments/drop 80`)
		o.seesNo(`Lifts`)
		swapped := askedFor()
		swapped.Hashes = map[string]string{"agent lb1": "h2"}
		o.desk.set(swapped)
		o.wait(2 * time.Second)
		o.press("agreed", "enter", "enter", "right", "enter")
		o.changed()
		o.press("payments", "enter", "right", "enter")
		o.changed("approve a5k h1 agreed")
	})
}

func TestTheRequesterWaitsAndCanWithdraw(t *testing.T) {
	operate(t, during(askedFor), func(o *operator) {
		o.desk.active.Overrides[0].Mine = true
		o.wait(time.Second)
		o.sees(`AWAITS APPROVAL +drop-traffic payments 80% .* A withdraw`)
		o.press("w", "a")
		o.sees(`Nothing has changed yet`, `Cannot approve`)
		o.press("A", "enter", "right")
		o.sees(`▸\[ Withdraw \]`)
		o.press("enter")
		o.changed("abort a5k")
	})
}

func TestTheTimelineWordsARunAndTellsOfItsEnd(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.wait(time.Second)
		stopped := restartOf("r4mp", wire.Stopped, "kept_out")
		stopped.Message = "3 steps failed"
		for _, e := range []wire.AuditEntry{
			{Outcome: wire.OutcomeRequested},
			{Outcome: wire.OutcomeRestarting, Server: "s1"},
			{Outcome: wire.OutcomePaused},
			{Outcome: wire.OutcomeStepFailed, Server: "s1"},
			{Outcome: wire.OutcomeStopped, Run: &stopped},
		} {
			e.Time, e.ID, e.Env, e.Runbook, e.Target, e.Services = time.Now(), "r4mp", "prod", "restart", "payments", []string{"payments"}
			o.desk.audit = append(o.desk.audit, e)
		}
		o.desk.set(stopped)
		o.wait(2 * time.Second)
		o.sees(`restart payments has ended: 3 steps failed`)
		o.publish(incident())
		o.resize(160, 45)
		o.press("enter")
		o.sees(`┊`, `restarting s1`, `s1 failed a step`, `payments stopped`)
		o.seesNo(`paused|approval`)
		o.press("8")
		o.sees(`(?s)▲ stopped.*▲ s1 failed a step.*▲ paused.*▲ restarting s1.*▲ asked for approval`)
		o.press("enter")
		o.sees(`restart s1 +KEPT OUT`)
	})
}

func TestTheStripsKeysWorkWhateverIsSelected(t *testing.T) {
	operate(t, withRuns, func(o *operator) {
		o.press("6jj")
		o.sees(`▸ +block-traffic`)
		o.press("P")
		o.sees(`Pause`, `Run +restart payments`)
		o.press("esc", "k", "enter", "a")
		o.sees(`Approve: drop-traffic`)
		o.press("esc", "R")
		o.sees(`Cannot resume restart payments 6 servers: it is running`)
	})
}
