package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/testbed"
)

var bot = testbed.Visit{UserAgent: badBot}

func blockBot(o operator, flags ...string) string {
	o.t.Helper()
	return o.apply(append([]string{"block-traffic", "user-agent=" + badBot}, flags...)...)
}

func TestExpiryOutlivesTheCommandAndThenTheAgentExits(t *testing.T) {
	o, h := withHAProxy(t)
	o.WriteFile("config/spillway/config.yaml", "environments: {prod: {overrides: {watch_for: 1s}}}")
	id := blockBot(o, "--for", "5s")
	testbed.Eventually(t, func() error {
		if o.AgentRunning() {
			return errors.New("the agent still runs")
		}
		return nil
	})
	wantEmptyMaps(t, h)
	o.awaitOutcomes(id, "started", "applied", "lifting", "expired")
	if entries := o.audit(id); entries[2].Time.Sub(entries[0].Time) < 4*time.Second {
		t.Errorf("it was lifted early: %+v", entries)
	}
	o.wantNothingActive()
}

func TestReloadDoesNotEraseAnOverride(t *testing.T) {
	o, h := withHAProxy(t)
	id := blockBot(o)
	before := o.awaitState(id, "in_force")
	h.Reload()
	awaitReply(t, h, bot, 403)
	o.awaitOutcomes(id, "started", "applied", "reapplied")
	if after := o.awaitState(id, "in_force"); !after.Expires.Equal(before.Expires) {
		t.Errorf("its expiry moved from %s to %s", before.Expires, after.Expires)
	}
}

func TestKilledAgentIsSucceeded(t *testing.T) {
	for _, command := range []string{"status", "active"} {
		t.Run(command, func(t *testing.T) {
			o, h := withHAProxy(t)
			id := blockBot(o, "--for", "8s")
			o.KillAgent()
			if h.Map("block_ua.map") == "" {
				t.Fatal("it expired before the agent was killed")
			}
			o.do(command, "--read-only").Want(0)
			o.wantRefusal("read-only", "degrade", "service=app", "--read-only")
			o.KillAgent()
			o.awaitOutcomes(id, "started", "applied")

			o.do(command).Want(0)
			awaitReply(t, h, bot, 200)
			o.awaitOutcomes(id, "started", "applied", "lifting", "expired")
			wantEmptyMaps(t, h)
		})
	}
}

func TestReloadWhileNoAgentRuns(t *testing.T) {
	o, h := withHAProxy(t)
	id := blockBot(o)
	o.KillAgent()
	h.Reload()
	o.do("active", "--read-only").Want(0, id, "not in force")
	wantReply(t, h, bot, 200)
	o.Run("active").Want(0, id)
	wantReply(t, h, bot, 403)
}

func TestColleagueSeesExtendsAndUndoes(t *testing.T) {
	o, h := withHAProxy(t)
	colleague := newOperator(t, "second", h)
	id := blockBot(o, "--for", "10m")
	seen := colleague.awaitState(id, "in_force")
	if seen.Owner != "oncall" || seen.Reason != "overload" || seen.Runbook != "block-traffic" {
		t.Errorf("the colleague sees %+v", seen)
	}
	colleague.wantRefusal("conflict", "block-traffic", "user-agent="+badBot)
	colleague.do("undo", "--all", "--yes").Want(0, "Nothing of yours")

	colleague.do("extend", id, "--for", "1h").Want(0)
	o.awaitOutcomes(id, "started", "applied", "extended")
	if got := o.awaitState(id, "in_force"); got.Expires.Sub(seen.Expires) != time.Hour || got.Owner != "oncall" {
		t.Errorf("after the extension its owner sees %+v, want an hour after %s", got, seen.Expires)
	}

	colleague.do("undo", id, "--yes").Want(0)
	o.awaitOutcomes(id, "started", "applied", "extended", "displaced")
	h.Reload()
	o.KillAgent()
	o.awaitState(id, "not_in_force") // by a new agent, which has looked at the new process
	wantEmptyMaps(t, h)
	if entries := colleague.audit(id); entries[len(entries)-1].Owner != "second" {
		t.Errorf("the colleague's audit is %+v, want the undo under their name", entries)
	}
}

func TestChangeByHandIsNotFought(t *testing.T) {
	o, h := withHAProxy(t)
	id := o.apply("drop-traffic", "service=app", "percent=30")
	h.Ask("set map " + h.Dir + "/levers.map app/drop 9999999999|x|x|60")
	o.awaitOutcomes(id, "started", "applied", "displaced")
	o.awaitState(id, "not_in_force")
	o.do("extend", id).Want(1, "no longer in force")
	o.do("undo", id, "--yes").Want(0, "left alone")
	if entries := h.Map("levers.map"); !strings.HasSuffix(entries, " app/drop 9999999999|x|x|60") {
		t.Errorf("levers.map holds %q, want the entry made by hand", entries)
	}

	o.wantRefusal("conflict", "drop-traffic", "service=app", "percent=5")
	o.do("undo", o.apply("drop-traffic", "service=app", "percent=5", "--override", "conflict"), "--yes").Want(0)
	if entries := h.Map("levers.map"); !strings.HasSuffix(entries, " app/drop 9999999999|x|x|60") {
		t.Errorf("levers.map holds %q, want the entry made by hand put back", entries)
	}
}

func TestOverlappingOverridesUndoInAnyOrder(t *testing.T) {
	for _, order := range []string{"older first", "newer first"} {
		t.Run(order, func(t *testing.T) {
			o, h := withHAProxy(t)
			colleague := newOperator(t, "second", h)
			older := o.apply("drop-traffic", "service=app", "percent=30")
			newer := colleague.apply("drop-traffic", "service=app", "percent=60", "--override", "conflict")
			undos := []func() string{
				func() string { o.do("undo", older, "--yes").Want(0); return newer + "|60|" },
				func() string { colleague.do("undo", newer, "--yes").Want(0); return older + "|30|" },
			}
			if order == "newer first" {
				slices.Reverse(undos)
			}
			if want, got := undos[0](), h.Map("levers.map"); !strings.Contains(got, want) {
				t.Fatalf("levers.map holds %q, want %q", got, want)
			}
			undos[1]()
			testbed.Eventually(t, func() error {
				if entries := h.Map("levers.map"); entries != "" {
					return fmt.Errorf("levers.map holds %q", entries)
				}
				return nil
			})
		})
	}
}

func TestRacingOperatorsLeaveOneEntry(t *testing.T) {
	_, h := withHAProxy(t)
	var race sync.WaitGroup
	codes := make([]int, 4)
	for i := range codes {
		o := newOperator(t, fmt.Sprint("user", i), h)
		race.Go(func() { codes[i] = o.do("run", "degrade", "service=app", "--yes", "--reason", "x").Code })
	}
	race.Wait()
	entries, winner := h.Map("levers.map"), slices.Index(codes, 0)
	if slices.Contains(codes[winner+1:], 0) || strings.Contains(entries, "\n") || !strings.Contains(entries, fmt.Sprintf("|user%d|", winner)) {
		t.Errorf("the exit codes are %v and levers.map holds %q, want one winner and their entry", codes, entries)
	}
}

func TestCommandsAtOnceShareOneAgent(t *testing.T) {
	o, h := withHAProxy(t)
	var race sync.WaitGroup
	results := make([]testbed.Result, 6)
	for i := range results {
		race.Go(func() { results[i] = o.do("run", "block-traffic", fmt.Sprint("path=/p", i), "--yes", "--reason", "x") })
	}
	race.Wait()
	for _, result := range results {
		result.Want(0)
	}
	o.do("undo", "--all", "--yes").Want(0)
	wantEmptyMaps(t, h)
}

func TestTierWithOneBalancerDown(t *testing.T) {
	t.Parallel()
	one, two := testbed.StartHAProxy(t, testbed.HAProxyOptions{}), testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	o := newOperator(t, "oncall", one, two)
	two.Process.Kill()
	run := o.try(1, "block-traffic", "user-agent="+badBot)
	if run.State != "running" || !strings.Contains(run.Message, "1 of 2") {
		t.Fatalf("got %+v, want it running on 1 of 2", run)
	}
	wantReply(t, one, bot, 403)
	o.do("active").Want(1, "on 1 of 2", two.Socket)

	two.Start()
	awaitReply(t, two, bot, 403)
	o.awaitState(run.ID, "in_force")

	one.Process.Kill()
	o.do("undo", run.ID, "--yes").Want(1, "1 of 2", "keeps trying")
	wantReply(t, two, bot, 200)
	one.Start()
	o.awaitOutcomes(run.ID, "started", "partial", "applied", "undoing", "undone")
	wantEmptyMaps(t, one)
}

func TestLiftedEntryThatAReloadBringsBackIsFlagged(t *testing.T) {
	o, h := withHAProxy(t)
	id := o.apply("block-traffic", "path=/search")
	_, saved, _ := strings.Cut(h.Map("block_path.map"), " ")
	h.WriteFile("block_path.map", saved+"\n")
	o.do("undo", id, "--yes").Want(0)
	h.Reload()
	if listed := o.awaitState(id, "returned"); !strings.Contains(listed.Note, "map file") {
		t.Errorf("the note is %q, want it to name the map file", listed.Note)
	}
	o.do("undo", id, "--yes").Want(0)
	wantEmptyMaps(t, h)
}

func TestDeadEntryDoesNotHideAWiderBlock(t *testing.T) {
	o, h := withHAProxy(t)
	h.Ask("add map " + h.Dir + "/block_ip.map 127.0.9.9 1700000300|gone|abc|0|1700000000|old")
	o.wantNothingActive()
	o.apply("block-traffic", "ip=127.0.9.0/24")
	wantReply(t, h, testbed.Visit{From: "127.0.9.9"}, 403)
}

func TestNothingIsSentThatCannotBeJournalledButUndoGoesOn(t *testing.T) {
	o, h := withHAProxy(t)
	id := blockBot(o)
	trail := filepath.Join(o.StateDir(), "audit.jsonl")
	if err := errors.Join(os.Remove(trail), os.Symlink("/dev/full", trail)); err != nil {
		t.Fatal(err)
	}
	if run := o.try(1, "degrade", "service=app"); !strings.Contains(run.Message, "nothing was sent") {
		t.Errorf("got %+v", run)
	}
	o.do("undo", id, "--yes").Want(0)
	wantEmptyMaps(t, h)
}

func TestStateIsPrivateAndHoldsNoSecret(t *testing.T) {
	o, _ := withHAProxy(t)
	state := filepath.Join(o.Home, strings.Repeat("deep/", 30))
	o.Env = append(o.Env, "XDG_STATE_HOME="+state)
	o.flags = append(o.flags, "--prometheus", "http://me:hunter2@"+testbed.FreeAddress(t)+"/?key=hunter2")
	id := blockBot(o)
	files := 0
	err := filepath.Walk(filepath.Join(state, "spillway"), func(path string, info os.FileInfo, err error) error {
		if err != nil {
			return err
		}
		text, _ := os.ReadFile(path)
		if files++; strings.Contains(string(text), "hunter2") || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s and holds %q", path, info.Mode(), text)
		}
		return nil
	})
	if err != nil || files < 5 {
		t.Errorf("walked %d files: %v", files, err)
	}
	o.Run("undo", id, "--yes").Want(0)
}

func TestNewerBinaryTakesOver(t *testing.T) {
	o, h := withHAProxy(t)
	id := blockBot(o)
	pidFile := filepath.Join(o.StateDir(), "agent.pid")
	oldPID, _ := os.ReadFile(pidFile)
	program, err := os.ReadFile(testbed.Binary(t))
	upgrade := o.Command("active")
	upgrade.Path = filepath.Join(o.Home, "spillway")
	if err := errors.Join(err, os.WriteFile(upgrade.Path, program, 0o700)); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, func() error { // the copy is busy while a parallel test forks
		cmd := o.Command("active")
		cmd.Path = upgrade.Path
		return cmd.Run()
	})
	if newPID, _ := os.ReadFile(pidFile); string(newPID) == string(oldPID) {
		t.Errorf("the old agent, %s, still runs", oldPID)
	}
	h.Reload()
	awaitReply(t, h, bot, 403)
	o.do("undo", id, "--yes").Want(0)
}
