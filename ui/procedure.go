package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// isRun reports whether what is listed is a procedure. Of a colleague's restart
// only the lock is seen, so it has no Run.
func isRun(o wire.Override) bool { return o.Run != nil || o.Runbook == string(runbooks.Restart) }

func inState(o wire.Override, state wire.RunState) bool { return o.Run != nil && o.Run.State == state }

func awaitsApproval(o wire.Override) bool { return inState(o, wire.AwaitingApproval) }

func needsPerson(o wire.Override) bool { return o.Run != nil && o.Run.State != wire.Running }

func serversOf(run wire.Run, states ...wire.StepState) (names []string) {
	for _, step := range run.Steps {
		if step.Server != "" && (states == nil || slices.Contains(states, step.State)) {
			names = append(names, step.Server)
		}
	}
	return names
}

func keptOut(run wire.Run) []string { return serversOf(run, wire.StepFailed) }

// currentStep is the index of the step that matters most now, or -1.
func currentStep(run wire.Run) int {
	for _, state := range []wire.StepState{wire.StepRunning, wire.StepFailed, wire.StepPending} {
		if at := slices.IndexFunc(run.Steps, func(s wire.Step) bool { return s.State == state }); at >= 0 {
			return at
		}
	}
	return -1
}

func atCheckpoint(run wire.Run) bool { return run.State == wire.Paused && run.Checkpoint != "" }

func runState(run wire.Run) (themes.Role, string) {
	switch {
	case run.State == wire.AwaitingApproval:
		return themes.Degraded, "UNAPPROVED"
	case atCheckpoint(run):
		return themes.Degraded, "CHECKPOINT"
	case run.State == wire.Stopped && keptOut(run) != nil:
		return themes.Critical, "KEPT OUT"
	case run.Stopping:
		return themes.Degraded, "STOPPING"
	case run.State == wire.Running && run.HeldUp:
		return themes.Degraded, "HELD UP"
	}
	roles := map[wire.RunState]themes.Role{wire.Running: themes.Action, wire.Done: themes.OK, wire.Failed: themes.Critical}
	return cmp.Or(roles[run.State], themes.Degraded), strings.ToUpper(string(run.State))
}

// tallyOf counts a run's servers or, if it has none, its steps.
func tallyOf(run wire.Run) (done, total int) {
	if all := serversOf(run); all != nil {
		return len(serversOf(run, wire.StepDone)), len(all)
	}
	for _, step := range run.Steps {
		if step.State == wire.StepDone {
			done++
		}
	}
	return done, len(run.Steps)
}

// runName is a run and how far it has come: "restart web 2/6".
func (w *world) runName(o wire.Override) string {
	done, total := tallyOf(*o.Run)
	return words(when(w.severalEnvs(), o.Env), o.Runbook, cmp.Or(plain.List(o.Services), o.Target), fmt.Sprintf("%d/%d", done, total))
}

// doing says what a run is at, in at most width cells: "ramp 25% ▰▰▱▱▱▱".
func doing(run wire.Run, width int) widget.Line {
	if atCheckpoint(run) {
		return text(run.Checkpoint).Cut(width)
	}
	if run.State == wire.AwaitingApproval {
		return nil
	}
	if out := keptOut(run); run.State == wire.Stopped && out != nil {
		return widget.Text(themes.Critical, "out: "+plain.List(out)).Cut(width)
	}
	var now string
	if at := currentStep(run); at >= 0 {
		switch step := run.Steps[at]; {
		case step.Share > 0:
			now = fmt.Sprintf("ramp %d%%", step.Share)
		case step.Server != "":
			now = step.Server + " " + phaseWord(step)
		default:
			now = step.Change
		}
	}
	const cells = 6
	done, total := tallyOf(run)
	return widget.Separated(widget.Space(1), text(now).Cut(width-cells-1), widget.Progress(themes.Action, done, total, cells))
}

// nextMove is the key for a run that waits for a person.
func nextMove(o wire.Override) hint {
	switch {
	case awaitsApproval(o) && o.Mine:
		return hint{"A", "withdraw"}
	case awaitsApproval(o):
		return hint{"a", "review"}
	case inState(o, wire.Paused):
		return hint{"R", "resume"}
	}
	return hint{"w", when(isRun(o), "watch")}
}

func phaseWord(step wire.Step) string {
	word := strings.ReplaceAll(cmp.Or(step.Phase, string(step.State)), "_", " ")
	if step.State == wire.StepFailed {
		return strings.ToUpper(word)
	}
	return word
}
