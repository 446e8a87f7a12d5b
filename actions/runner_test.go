package actions

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
)

// withDrop runs a test from the moment that 60% of app is dropped for ten minutes.
func withDrop(t *testing.T, test func(t *testing.T, b *bench, lever *fakeLever, id string)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "lb")
		defer b.close()
		run, err := b.drop("app", "60", 10*time.Minute)
		if err != nil || run.State != wire.Done {
			t.Fatalf("got %+v, %v", run, err)
		}
		test(t, b, b.levers["lb"], run.ID)
	})
}

func wantDropping(t *testing.T, lever *fakeLever, want int) {
	t.Helper()
	hold := lever.held()[appDrop]
	if hold.Amount != want || want > 0 && hold.Deadline <= time.Now().Unix() {
		t.Fatalf("at %s the lever holds %+v, want a live drop of %d", time.Now().Format(time.TimeOnly), hold, want)
	}
}

func TestExpiryLiftsInStepsEvenWithoutData(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, _ string) {
		b.turn(fleet.Unknown)
		pass(10*time.Minute - time.Millisecond)
		wantDropping(t, lever, 60)
		pass(time.Millisecond)
		wantDropping(t, lever, 40)
		pass(10 * time.Second)
		wantDropping(t, lever, 20)
		pass(10 * time.Second)
		wantDropping(t, lever, 0)
		if active := b.active(); len(active) > 0 || b.runner.Idle() {
			t.Errorf("active lists %+v and idle is %t, want nothing listed but a watch kept", active, b.runner.Idle())
		}
		pass(2*time.Minute + 2*time.Second)
		if !b.runner.Idle() || OpenJournal(b.dir).Unfinished() {
			t.Error("there is still work after the watch")
		}
	})
}

func TestRelapseIsPutBackUntilAPersonActs(t *testing.T) {
	for name, after := range map[string]time.Duration{"during the lift": 5 * time.Second, "during the watch": 2 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, id string) {
				pass(10*time.Minute + after)
				b.turn(fleet.Critical)
				pass(2 * time.Second)
				wantDropping(t, lever, 60)

				b.turn(fleet.OK)
				pass(time.Hour)
				wantDropping(t, lever, 60)
				if active := b.active(); len(active) != 1 || active[0].State != wire.Overdue {
					t.Fatalf("active lists %+v, want it overdue", active)
				}
				if run, err := b.runner.Undo(t.Context(), b.caller(), id, "", "key"); err != nil || run.State != wire.Done {
					t.Fatalf("got %+v, %v", run, err)
				}
				b.turn(fleet.Critical)
				pass(time.Minute)
				wantDropping(t, lever, 0)
			})
		})
	}
}

func TestTroubleThatTheLiftDidNotCausePutsNothingBack(t *testing.T) {
	for name, from := range map[string]time.Duration{"from before": 9*time.Minute + 50*time.Second, "after the watch": 12*time.Minute + 21*time.Second} {
		t.Run(name, func(t *testing.T) {
			withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, _ string) {
				pass(from)
				b.turn(fleet.Critical)
				pass(5 * time.Minute)
				wantDropping(t, lever, 0)
			})
		})
	}
}

func TestExtendingDuringTheLiftRestoresTheFullAmount(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, id string) {
		pass(10*time.Minute + 15*time.Second)
		for range 2 { // the same call, sent twice
			run, err := b.runner.Extend(t.Context(), b.caller(), id, time.Hour, "", "key")
			if err != nil || time.Until(run.Expires) != time.Hour {
				t.Fatalf("got %+v, %v; want an hour left", run, err)
			}
		}
		wantDropping(t, lever, 60)
	})
}

func TestAgentThatWakesLongAfterTheExpiryDoesNotApplyItAgain(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, _ string) {
		b.kill()
		pass(8 * time.Hour)
		lever.reload()
		b.start()
		pass(2 * time.Second)
		if !slices.Equal(lever.amounts, []int{60}) || !b.runner.Idle() {
			t.Errorf("the writes were %v and idle is %t, want only the first and no more work", lever.amounts, b.runner.Idle())
		}
	})
}

func TestLeverThatNeverReturnsIsLeftToItsDeadline(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, _ string) {
		lever.edit(func() { lever.down = true })
		pass(14 * time.Minute)
		if active := b.active(); len(active) != 1 || active[0].State != wire.Lifting {
			t.Fatalf("active lists %+v, want it lifting", active)
		}
		pass(2 * time.Minute)
		if !b.runner.Idle() {
			t.Error("it is still tended after its deadline")
		}
	})
}

func TestLostReplyIsReadBackAndNotSentAgain(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, _ string) {
		lever.edit(func() { lever.loseReply = true })
		if run, err := b.drop("app", "30", time.Hour); err != nil || run.State != wire.Running {
			t.Fatalf("got %+v, %v; want an unknown outcome", run, err)
		}
		b.kill()
		b.start()
		if active := b.active(); len(active) != 1 || active[0].State != wire.InForce || !slices.Equal(lever.amounts, []int{60, 30}) {
			t.Errorf("active lists %+v after the writes %v", active, lever.amounts)
		}
	})
}

func TestOverrideWaitsForItsPredecessorToLeaveALeverThatWasAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "one", "two")
		defer b.close()
		two := b.levers["two"]
		for range 20 { // either override may be the first to see the lever again
			first, _ := b.drop("app", "60", time.Hour)
			two.edit(func() { two.down = true })
			_, _ = b.runner.Undo(t.Context(), b.caller(), first.ID, "", NewID())
			second, _ := b.drop("app", "20", time.Hour)
			two.edit(func() { two.down = false })
			pass(15 * time.Second)
			wantDropping(t, two, 20)
			_, _ = b.runner.Undo(t.Context(), b.caller(), second.ID, "", NewID())
		}
	})
}

func TestExtensionReachesALeverThatWasAwayAtTheExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "one", "two")
		defer b.close()
		two := b.levers["two"]
		two.edit(func() { two.down = true })
		run, _ := b.drop("app", "60", 10*time.Minute)
		pass(10*time.Minute + 19*time.Second)
		b.levers["one"].edit(func() { b.levers["one"].down = true })
		pass(time.Minute)
		if _, err := b.runner.Extend(t.Context(), b.caller(), run.ID, time.Hour, "", "key"); err != nil {
			t.Fatal(err)
		}
		two.edit(func() { two.down = false })
		pass(10 * time.Second)
		wantDropping(t, two, 60)
	})
}

func TestConfirmAppliesOnlyThePlanThatWasSeen(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, _ string) {
		book, request := dropRequest("app", "10", time.Hour)
		plan, _ := b.runner.Plan(t.Context(), b.caller(), book, request, NewID())
		if _, err := b.drop("app", "70", time.Hour); err != nil {
			t.Fatal(err)
		}
		run, err := b.runner.Confirm(t.Context(), b.caller(), book, request, plan.ID, plan.Hash, "key")
		if err != nil || run.State != wire.Failed {
			t.Errorf("got %+v, %v; want a failure", run, err)
		}
		wantDropping(t, lever, 70)
	})
}

func TestAdjustingKeepsALongerExpiry(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, _ *fakeLever, _ string) {
		long, _ := b.drop("app", "50", time.Hour)
		if run, err := b.drop("app", "40", 0); err != nil || !run.Expires.Equal(long.Expires) {
			t.Errorf("got %+v, %v; want it to end at %s", run, err, long.Expires)
		}
	})
}

func TestViewerMayChangeNothing(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, lever *fakeLever, id string) {
		viewer := b.caller()
		viewer.Viewer = true
		book, request := dropRequest("api", "10", time.Hour)
		request.Pass = []string{"permission"}
		plan, _ := b.runner.Plan(t.Context(), viewer, book, request, NewID())
		undo, _ := b.runner.Undo(t.Context(), viewer, id, "", "key")
		if plan.Guard != "permission" || undo.Guard != "permission" || len(lever.amounts) != 1 {
			t.Errorf("got %+v and %+v", plan, undo)
		}
	})
}

func TestDamagedJournalCostsOnlyWhatIsDamaged(t *testing.T) {
	withDrop(t, func(t *testing.T, b *bench, _ *fakeLever, id string) {
		b.kill()
		trail, _ := os.ReadFile(filepath.Join(b.dir, "audit.jsonl"))
		for name, text := range map[string]string{
			"audit.jsonl":          string(trail) + `{"version":1,"time":"20`,
			"overrides/cut.json":   `{"version":1,"id":"cu`,
			"overrides/later.json": `{"version":2}`,
		} {
			if err := os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		b.start()
		active := Active(t.Context(), OpenJournal(b.dir), b.open(), nil, "")
		if silent := strings.Join(active.Silent, "\n"); len(active.Overrides) != 1 || !strings.Contains(silent, "damaged") || !strings.Contains(silent, "upgrade") {
			t.Errorf("got %+v", active)
		}
		if _, err := b.runner.Undo(t.Context(), b.caller(), id, "", "key"); err != nil {
			t.Fatal(err)
		}
		if entries, err := OpenJournal(b.dir).Audit(); len(entries) != 4 || err == nil {
			t.Errorf("got %d entries and %v, want 4 and word of the damage", len(entries), err)
		}
	})
}
