package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-console/spillway/internal/agent"
	"github.com/spillway-console/spillway/internal/wire"
)

// runCommandFor returns a command that acts on one run, by its ID.
func runCommandFor(name, short string, do func(*cobra.Command, *runOptions, *agent.Desk, string) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " ID", Short: short, Args: cobra.ExactArgs(1)}
	o := &runOptions{options: addOptions(cmd)}
	if name != "wait" {
		cmd.Flags().StringVar(&o.request.Reason, "reason", "", "say why, in `TEXT` for the audit trail")
		cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask; only approve would")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		desk, err := o.desk()
		if err != nil {
			return err
		}
		return do(cmd, o, desk, args[0])
	}
	return cmd
}

func steerCommands() []*cobra.Command {
	steer := func(method wire.Method) func(*cobra.Command, *runOptions, *agent.Desk, string) error {
		return func(cmd *cobra.Command, o *runOptions, desk *agent.Desk, id string) error {
			run, err := desk.Steer(cmd.Context(), method, id, o.request.Reason)
			if err == nil && method == wire.MethodAbort {
				run, err = follow(cmd.Context(), o.dialogue(cmd), desk, run)
			}
			if err == nil && run.State != wire.Refused {
				return o.show(cmd, run)
			}
			return o.conclude(cmd, run, err)
		}
	}
	return []*cobra.Command{
		runCommandFor("pause", "Hold a run where it is", steer(wire.MethodPause)),
		runCommandFor("resume", "Go on with a run that is paused or has stopped", steer(wire.MethodResume)),
		runCommandFor("abort", "Stop a run, and take back what can be", steer(wire.MethodAbort)),
		runCommandFor("wait", "Follow a run to its end", func(cmd *cobra.Command, o *runOptions, desk *agent.Desk, id string) error {
			run, err := desk.Progress(cmd.Context(), id)
			if run.Procedure = true; err == nil {
				run, err = follow(cmd.Context(), o.dialogue(cmd), desk, run)
			}
			return o.conclude(cmd, run, err)
		}),
		runCommandFor("approve", "Look at a colleague's plan, and let it start", approve),
	}
}

func approve(cmd *cobra.Command, o *runOptions, desk *agent.Desk, id string) error {
	plan, err := desk.Progress(cmd.Context(), id)
	if err == nil && plan.State != wire.AwaitingApproval {
		err = fmt.Errorf("%s is not waiting for approval; it is %s", id, plan.State)
	}
	if err != nil {
		return o.conclude(cmd, plan, err)
	}
	if !o.yes && !desk.ReadOnly() {
		if !hasTerminal() {
			return usagef("without a terminal, approve needs --yes; add it")
		}
		printPlan(o.dialogue(cmd), plan)
		if err := confirm(cmd.Context(), o.dialogue(cmd), "Approve", plan.Phrase); err != nil {
			return err
		}
	} else if !o.json {
		printPlan(o.dialogue(cmd), plan)
	}
	run, err := desk.Approve(cmd.Context(), plan, o.request.Reason)
	if err == nil && run.Procedure && run.State.UnderWay() {
		return o.show(cmd, run)
	}
	return o.conclude(cmd, run, err)
}

// follow prints a procedure's progress until it ends. It bears with an agent that is away for a while.
func follow(ctx context.Context, w io.Writer, desk *agent.Desk, run wire.Run) (wire.Run, error) {
	const every, absence = 200 * time.Millisecond, time.Minute
	told, heard := map[string]bool{}, time.Now()
	for _, step := range run.Steps { // these are old news
		for i := range step.Verdicts {
			told[fmt.Sprint(step.Server, " ", i)] = true
		}
	}
	for last := ""; run.Procedure && run.State.UnderWay(); {
		if now := string(run.State) + ": " + run.Message; now != last {
			say(w, "%s  %s", time.Now().Format(time.TimeOnly), now)
			last = now
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return run, errors.New("no longer following " + run.ID + ", which goes on; spillway wait or abort takes that ID")
		}
		if latest, err := desk.Progress(ctx, run.ID); err == nil {
			run, heard = latest, time.Now()
		} else if time.Since(heard) > absence {
			return run, err
		}
		for _, step := range run.Steps {
			for i, verdict := range step.Verdicts {
				if key := fmt.Sprint(step.Server, " ", i); !told[key] {
					told[key] = true
					say(w, "%s    %s %s", time.Now().Format(time.TimeOnly), step.Server, verdict)
				}
			}
		}
	}
	return run, nil
}
