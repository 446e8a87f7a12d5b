package ui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
)

const someFigures = "84 requests in 30s, errors 0.0% (limit 2.0%), latency 12ms (limit 31ms), queue 0 to 0"

func restartPlan(run wire.Run, servers int) wire.Run {
	run.Procedure, run.Estimate, run.Expires, run.Phrase, run.Target = true, 13*time.Minute, time.Time{}, "payments", fmt.Sprint("payments ", servers, " servers")
	run.Reach = []string{"acts on payments: 840 requests a second now"}
	run.Notes = []string{"a restart cannot be undone; a server that fails its ramp is kept out until a person acts"}
	for i := range servers {
		name := fmt.Sprint("s", i+1)
		run.Steps = append(run.Steps, wire.Step{
			Lever: "haproxy /run/haproxy/admin.sock", Server: name, State: wire.StepPlanned,
			Change:   "restart " + name + ": drain, restart, check, ramp 10%, 25%, 50%, 100%",
			Commands: []string{"set server payments/" + name + " state drain", "systemctl restart " + name, "set server payments/" + name + " state ready"},
		})
	}
	return run
}

// restartOf is a restart of payments whose servers are in these phases.
func restartOf(id string, state wire.RunState, phases ...string) wire.Run {
	run := wire.Run{ID: id, Env: "prod", Runbook: "restart", Target: fmt.Sprint("payments ", len(phases), " servers"), State: state, Procedure: true, Message: string(state)}
	for i, phase := range phases {
		step := wire.Step{Server: fmt.Sprint("s", i+1), Change: fmt.Sprint("restart s", i+1), Phase: phase, State: wire.StepRunning}
		switch phase {
		case "waiting":
			step.State = wire.StepPending
		case "skipped":
			step.State = wire.StepSkipped
		case "draining":
			step.Detail = "7 requests are still running"
		case "ramping":
			step.Share, step.Detail, step.Verdicts = 25, "41 requests in 9s, errors 0.0% (limit 2.0%), latency 14ms (limit 30ms), queue 0 to 0", []string{"10% passed: " + someFigures}
		case "done":
			step.State, step.Verdicts = wire.StepDone, []string{"10% passed: " + someFigures, "100% passed: " + someFigures}
		case "kept_out":
			step.State, step.Verdicts = wire.StepFailed, []string{"10% failed: too many errors; 9 requests in 1s, errors 100.0% (limit 2.0%)"}
		}
		run.Steps = append(run.Steps, step)
	}
	return run
}

func halfway() wire.Run {
	return restartOf("r4mp", wire.Running, "done", "done", "ramping", "waiting", "waiting", "waiting")
}

func askedFor() wire.Run {
	return wire.Run{
		ID: "a5k", Env: "prod", Runbook: "drop-traffic", Target: "payments 80%", State: wire.AwaitingApproval, Procedure: true, Phrase: "payments",
		Expires: time.Now().Add(10 * time.Minute), Hashes: map[string]string{"agent lb1": "h1"}, Reach: []string{"would refuse about 672 of them a second"},
		Steps: []wire.Step{{Lever: "agent lb1: haproxy", Change: "drop 80% of payments", State: wire.StepPlanned, Commands: []string{"add map levers.map payments/drop 80"}}},
	}
}

func withRuns() Console {
	desk := busyDesk()
	desk.set(halfway())
	desk.set(askedFor())
	return fakeConsole(withAgents(incident(), 12, 1), desk)
}

func withAgents(s *fleet.Snapshot, n, missing int) *fleet.Snapshot {
	for i := range n {
		agent := fleet.Source{Env: "prod", Kind: "agent", Name: fmt.Sprintf("wss://lb%03d:7420", i), State: fleet.SourceOK, SeenAt: time.Now(), Interval: time.Second}
		if i >= n-missing {
			agent.State, agent.Error, agent.SeenAt = fleet.SourceDown, agent.Name+" refused the connection", time.Now().Add(-41*time.Second)
		}
		s.Sources = append(s.Sources, agent)
	}
	return s
}

func (d *fakeDesk) set(run wire.Run) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.list(run)
}

// list records a run's progress, and lists it for as long as an agent would. Only a plan that awaits approval is a colleague's.
func (d *fakeDesk) list(run wire.Run) wire.Run {
	if d.runs == nil {
		d.runs = map[string]wire.Run{}
	}
	d.runs[run.ID] = run
	others := slices.DeleteFunc(slices.Clone(d.active.Overrides), func(o wire.Override) bool { return o.ID == run.ID })
	if d.active.Overrides = others; run.State.UnderWay() || keptOut(run) != nil {
		o := wire.Override{
			ID: run.ID, Env: run.Env, Runbook: run.Runbook, Target: run.Target, Services: []string{"payments"}, Owner: "oncall", Reason: "wedged threads",
			State: wire.OverrideState(run.State), Note: run.Message, Expires: run.Expires, Run: &run, Mine: true,
		}
		if run.State == wire.AwaitingApproval {
			o.Owner, o.Mine = "second", false
		}
		d.active.Overrides = append([]wire.Override{o}, others...)
	}
	return run
}

func (d *fakeDesk) Progress(_ context.Context, id string) (wire.Run, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if run, ok := d.runs[id]; ok {
		return run, d.progressErr
	}
	return wire.Run{}, wire.NotFoundf("there is no run %q here", id)
}

func (d *fakeDesk) Steer(_ context.Context, method wire.Method, id, reason string) (wire.Run, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes = append(d.changes, words(string(method), id, reason))
	run, ok := d.runs[id]
	if !ok {
		return wire.Run{ID: id, State: wire.Done, Runbook: "restart", Message: "asked to " + string(method)}, nil
	}
	run.State = map[wire.Method]wire.RunState{wire.MethodPause: wire.Paused, wire.MethodResume: wire.Running, wire.MethodAbort: wire.Stopped}[method]
	return d.list(run), nil
}

func (d *fakeDesk) Approve(_ context.Context, plan wire.Run, reason string) (wire.Run, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes = append(d.changes, words("approve", plan.ID, plan.Hashes["agent lb1"], reason))
	plan.State, plan.Procedure, plan.Message = wire.Done, false, "in force"
	return d.list(plan), nil
}
