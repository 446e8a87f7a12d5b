package actions

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
)

func withPool(t *testing.T, test func(t *testing.T, b *bench, lever *fakeLever)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "lb")
		defer b.close()
		test(t, b, b.levers["lb"])
	})
}

const restartAll = "restart servers=all hold=3s"

func wantEnd(t *testing.T, b *bench, id string, state wire.RunState, restarts, places string) wire.Run {
	t.Helper()
	run := b.await(id, atEnd)
	if got := b.levers["lb"].places(); run.State != state || b.restarts() != restarts || got != places {
		t.Fatalf("it is %s, restarted %q and left %q; want %s, %q and %q\n%s", run.State, b.restarts(), got, state, restarts, places, b.story())
	}
	return run
}

func TestServersThatAreDownGoFirst(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		lever.edit(func() {
			lever.server("s2").upAt, lever.server("s3").upAt = time.Now().Add(time.Hour), time.Now().Add(time.Hour)
		})
		if run := b.runbook("restart servers=s1"); run.State == wire.Running {
			t.Fatalf("the only healthy server may be restarted: %+v", run)
		}
		wantEnd(t, b, b.runbook(restartAll).ID, wire.Done, "s2 s3 s1", "1 1 1")
		if run := b.runbook("restart servers=s1"); run.State == wire.Running {
			t.Errorf("a server may be restarted again at once: %+v", run)
		}
	})
}

func TestRestartHoldsAtTheCapacityFloor(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		id := b.runbook("restart servers=s1,s2 hold=3s").ID
		b.await(id, saying("s1 at 100%"))
		lever.edit(func() { lever.server("s3").upAt = time.Now().Add(time.Minute) })
		if run := b.await(id, saying("would leave 1 of 3")); !run.HeldUp {
			t.Errorf("it is not marked as held up: %+v", run)
		}
		pass(30 * time.Second)
		if b.restarts() != "s1" {
			t.Errorf("it restarted %q", b.restarts())
		}
		wantEnd(t, b, id, wire.Done, "s1 s2", "1 1 1")
	})
}

func TestErrorSpikeInMidHoldStepsBack(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		id := b.runbook("restart servers=s1 hold=3s").ID
		b.await(id, saying("s1 at 50%"))
		pass(time.Second)
		lever.edit(func() { lever.server("s1").errors = 10 })
		pass(100 * time.Millisecond)
		lever.edit(func() { lever.server("s1").errors = 0 })
		pass(500 * time.Millisecond)
		if got := lever.places(); got != "25 100 100" {
			t.Errorf("the weights are %q, want a step back", got)
		}
		verdicts := strings.Join(wantEnd(t, b, id, wire.Done, "s1", "1 1 1").Steps[0].Verdicts, "\n")
		if !strings.Contains(verdicts, "50% failed: too many errors") || !strings.Contains(b.story(), "(limit 2.0%)") {
			t.Errorf("the failure and its figures are not on the record:\n%s", verdicts)
		}
	})
}

func TestSlowServerFailsButAFewSlowRequestsDoNot(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		lever.edit(func() { lever.server("s2").Slowest = 2 * time.Second })
		id := b.runbook("restart servers=s1 hold=3s").ID
		b.await(id, saying("s1 at 10%"))
		lever.edit(func() { lever.server("s1").Active = 2 })
		pass(2 * time.Second)
		lever.edit(func() { lever.server("s1").Active = 0 })
		if run := b.await(id, saying("s1 at 25%")); len(run.Steps[0].Verdicts) != 1 {
			t.Fatalf("two slow requests gave %q", run.Steps[0].Verdicts)
		}
		lever.edit(func() { lever.server("s1").Active = 5 })
		if run := wantEnd(t, b, id, wire.Stopped, "s1", "1/drain 1 1"); !strings.Contains(run.Message, "too slow") {
			t.Errorf("it says %q", run.Message)
		}
	})
}

func TestNoDataHoldsButNoTrafficDoesNot(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		id := b.runbook("restart servers=s1 hold=3s").ID
		b.await(id, saying("s1 at 25%"))
		lever.edit(func() { lever.down = true })
		pass(time.Minute)
		b.await(id, saying("s1 at 25%; it holds, for want of data"))
		lever.edit(func() {
			lever.down = false
			for i := range lever.servers {
				lever.servers[i].idle = true
			}
		})
		if verdicts := wantEnd(t, b, id, wire.Done, "s1", "1 1 1").Steps[0].Verdicts; !strings.Contains(verdicts[3], "too little traffic") {
			t.Errorf("the verdicts are %q", verdicts)
		}
	})
}

func TestAbortNeverGivesAColdServerFullLoad(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		id := b.runbook(restartAll).ID
		b.await(id, saying("s1 at 25%"))
		b.steer(wire.MethodPause, id)
		pass(time.Minute)
		if got := lever.places(); got != "25 100 100" {
			t.Errorf("paused, the weights are %q", got)
		}
		b.steer(wire.MethodAbort, id)
		wantEnd(t, b, id, wire.Stopped, "s1", "1/drain 1 1")
		lever.reload()
		pass(24 * time.Hour / 100)
		if active := b.active(); len(active) != 1 || active[0].State != "stopped" || lever.places() != "1/drain 1 1" {
			t.Fatalf("active lists %+v, and the weights are %q", active, lever.places())
		}
		b.steer(wire.MethodUndo, id)
		b.await(id, saying("s1 at 10%"))
		wantEnd(t, b, id, wire.Done, "s1", "1 1 1")
	})
}

func TestAbortBeforeTheRestartPutsTheServerBack(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		lever.edit(func() { lever.server("s1").Active = 1 })
		id := b.runbook(restartAll).ID
		b.await(id, saying("s1 draining"))
		pass(time.Second)
		b.steer(wire.MethodAbort, id)
		wantEnd(t, b, id, wire.Stopped, "", "1 1 1")
		if active := b.active(); len(active) > 0 {
			t.Errorf("active lists %+v", active)
		}
	})
}

func TestStoppedRunIsResumedOrTakenOver(t *testing.T) {
	for _, how := range []string{"resume", "take over"} {
		t.Run(how, func(t *testing.T) {
			withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
				lever.edit(func() { lever.server("s1").errors = 10 })
				id := b.runbook(restartAll).ID
				wantEnd(t, b, id, wire.Stopped, "s1", "1/drain 1 1")
				lever.edit(func() { lever.server("s1").errors = 0 })
				if pass(time.Minute); how == "resume" {
					b.steer(wire.MethodResume, id)
					wantEnd(t, b, id, wire.Done, "s1 s2 s3", "1 1 1")
				} else {
					wantEnd(t, b, b.runbook(restartAll).ID, wire.Done, "s1 s1 s2 s3", "1 1 1")
				}
				if active := b.active(); len(active) > 0 {
					t.Errorf("active lists %+v", active)
				}
			})
		})
	}
}

func TestReloadInMidRampKeepsTheStep(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		id := b.runbook(restartAll).ID
		b.await(id, saying("s2 at 25%"))
		lever.reload()
		pass(1500 * time.Millisecond)
		if got := lever.places(); got != "100 25 100" || len(lever.held()) != 1 {
			t.Errorf("the weights are %q and the holds %v, want the step and the lock back", got, lever.held())
		}
		wantEnd(t, b, id, wire.Done, "s1 s2 s3", "1 1 1")
	})
}

func TestWeightThatAPersonChangesIsTheirs(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		id := b.runbook(restartAll).ID
		b.await(id, saying("s1 at 25%"))
		pass(time.Second)
		lever.edit(func() { lever.server("s3").Weight = 7 })
		wantEnd(t, b, id, wire.Done, "s1 s2", "1 1 7")
	})
}

func TestRecoverLetsTrafficBackOnlyWhileTheServiceIsWell(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		b.env.Overrides.ExpireAfter = new(5 * time.Second) // far shorter than the run
		id := b.runbook("recover hold=3s percent=60").ID
		b.await(id, saying("drop 40%"))
		b.turn(fleet.Unknown)
		pass(20 * time.Minute)
		wantDropping(t, lever, 40)
		b.turn(fleet.Critical)
		b.await(id, saying("drop 60%"))
		b.turn(fleet.OK)
		wantEnd(t, b, id, wire.Done, "s1 s2 s3", "1 1 1")
		wantDropping(t, lever, 0)
	})
}

func TestFailedRestartUnwindsTheDropBeforeIt(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		lever.edit(func() { lever.server("s1").errors = 10 })
		id := b.runbook("recover hold=3s").ID
		b.await(id, saying("s1"))
		wantDropping(t, lever, 75)
		if run := b.await(id, saying("letting traffic back by steps")); !run.Stopping {
			t.Errorf("it is not marked as stopping: %+v", run)
		}
		if amount := lever.held()[appDrop].Amount; amount != 50 && amount != 25 {
			t.Errorf("the drop is at %d, want it eased", amount)
		}
		wantEnd(t, b, id, wire.Stopped, "s1", "1/drain 1 1")
		wantDropping(t, lever, 0)
	})
}

func TestBareOverridesUndoInAnyOrderButLeaveAnAutoscalerAlone(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		replicas := Setting{Control: "scale", Service: "app"}
		undo := func(id, want string) {
			t.Helper()
			_, err := b.runner.Undo(t.Context(), b.caller(), id, "", NewID())
			if pass(time.Minute); err != nil || lever.values[replicas] != want {
				t.Fatalf("undo left %v, %v; want %s", lever.values, err, want)
			}
		}
		older := b.runbook("scale replicas=4").ID
		b.owner, b.pass = "second", []string{"conflict"}
		newer := b.runbook("scale replicas=6").ID
		undo(older, "6")
		undo(newer, "2")

		id := b.runbook("scale replicas=4").ID
		lever.edit(func() { lever.values[replicas] = "7" })
		undo(id, "7")
		lever.edit(func() { lever.values[replicas] = "4" })
		if pass(time.Minute); lever.values[replicas] != "4" {
			t.Errorf("the autoscaler's 4 became %s", lever.values[replicas])
		}
	})
}

func TestAddedCapacityGoesOverdue(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		for replicas, guard := range map[string]wire.Guard{"9": "blast-radius", "0": "capacity"} {
			if run := b.runbook("scale replicas=" + replicas); run.Guard != guard {
				t.Errorf("%s replicas from 2: got %+v", replicas, run)
			}
		}
		id := b.runbook("scale replicas=4").ID
		if again := b.runbook("scale replicas=8").ID; again != id {
			t.Errorf("running it again made %s, want %s adjusted", again, id)
		}
		pass(time.Hour)
		if active := b.active(); len(active) != 1 || active[0].State != wire.Overdue || lever.values[Setting{Control: "scale", Service: "app"}] != "8" {
			t.Fatalf("active lists %+v, and the values are %v", active, lever.values)
		}
		if _, err := b.runner.Undo(t.Context(), b.caller(), id, "", "key"); err != nil || lever.values[Setting{Control: "scale", Service: "app"}] != "2" {
			t.Errorf("undo left %v, %v; want the first value", lever.values, err)
		}
	})
}

func TestServerIsKeptOutUntilEveryBalancerHasItBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "lb", "other")
		defer b.close()
		id := b.runbook(restartAll).ID
		b.await(id, saying("s1 at 25%"))
		b.steer(wire.MethodAbort, id)
		b.await(id, atEnd)
		for _, name := range []string{"lb", "other"} {
			if len(b.active()) != 1 {
				t.Fatalf("it is forgotten while %s keeps it out", name)
			}
			b.levers[name].edit(func() { b.levers[name].server("s1").Mode = Ready })
			pass(time.Minute)
		}
		if active := b.active(); len(active) > 0 || b.levers["lb"].places() != "1 1 1" {
			t.Errorf("active lists %+v, and the weights are %q", active, b.levers["lb"].places())
		}
	})
}

func TestUndoThatCannotSucceedCanBeGivenUp(t *testing.T) {
	withPool(t, func(t *testing.T, b *bench, lever *fakeLever) {
		id := b.runbook("scale replicas=4").ID
		if run := b.runbook("scale replicas=9"); run.Guard != "blast-radius" {
			t.Errorf("9 replicas from 2, by way of 4: got %+v", run)
		}
		lever.edit(func() { lever.down = true })
		_, _ = b.runner.Undo(t.Context(), b.caller(), id, "", NewID())
		if pass(time.Hour); len(b.active()) != 1 {
			t.Fatal("it was forgotten by itself")
		}
		b.steer(wire.MethodAbort, id)
		if !b.runner.Idle() || !strings.Contains(b.story(), "may still have it") {
			t.Errorf("after the abort:\n%s", b.story())
		}
	})
}
