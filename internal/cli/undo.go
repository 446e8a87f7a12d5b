package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-console/spillway/internal/agent"
	"github.com/spillway-console/spillway/internal/wire"
)

type undoOptions struct {
	*options
	all, yes bool
	reason   string
}

func undoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undo ID|--all", Short: "Take an override back at once", Args: cobra.MaximumNArgs(1)}
	o := undoOptions{options: addOptions(cmd)}
	cmd.Flags().BoolVar(&o.all, "all", false, "undo all of your own overrides; with --env, those of that environment")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "undo without asking")
	cmd.Flags().StringVar(&o.reason, "reason", "", "say why, in `TEXT` for the audit trail")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.all == (len(args) == 1) {
			return usagef("undo needs either an ID or --all; spillway active lists the IDs")
		}
		desk, err := o.desk()
		if err != nil {
			return err
		}
		if o.all {
			return o.undoAll(cmd, desk)
		}
		if !o.yes {
			listed := slices.DeleteFunc(desk.Active(cmd.Context()).Overrides, func(over wire.Override) bool { return over.ID != args[0] })
			if err := o.ask(cmd, desk, listed); err != nil {
				return err
			}
		}
		run, err := o.undo(cmd, desk, args[0])
		return o.conclude(cmd, run, err)
	}
	return cmd
}

// undo follows a procedure until it has been taken back. It is done only if nothing of it is left.
func (o *undoOptions) undo(cmd *cobra.Command, desk *agent.Desk, id string) (wire.Run, error) {
	run, err := desk.Undo(cmd.Context(), id, o.reason)
	if err == nil {
		run, err = follow(cmd.Context(), o.dialogue(cmd), desk, run)
	}
	if run.State == wire.Stopped && !slices.ContainsFunc(run.Steps, func(s wire.Step) bool { return s.Phase == "kept_out" }) {
		run.State = wire.Done
	}
	return run, err
}

// ask shows what would be undone. A read-only desk is left to refuse.
func (o *undoOptions) ask(cmd *cobra.Command, desk *agent.Desk, overrides []wire.Override) error {
	if o.yes || desk.ReadOnly() {
		return nil
	}
	if !hasTerminal() {
		return usagef("without a terminal, undo needs --yes; add it")
	}
	if len(overrides) > 0 {
		if err := printOverrides(o.dialogue(cmd), overrides); err != nil {
			return err
		}
	}
	return confirm(cmd.Context(), o.dialogue(cmd), "Undo", "")
}

func (o *undoOptions) undoAll(cmd *cobra.Command, desk *agent.Desk) error {
	active := desk.Active(cmd.Context())
	mine := slices.DeleteFunc(active.Overrides, func(over wire.Override) bool { return !over.Mine || o.Env != "" && over.Env != o.Env })
	if len(mine) > 0 {
		if err := o.ask(cmd, desk, mine); err != nil {
			return err
		}
	} else if !o.json {
		say(cmd.OutOrStdout(), "Nothing of yours is in force.")
	}
	runs, code := []wire.Run{}, 0
	for _, over := range mine {
		run, err := o.undo(cmd, desk, over.ID)
		if err == nil {
			runs, err = append(runs, run), verdict(run)
		} else if wire.KindOf(err) == wire.NotFound { // it expired meanwhile
			continue
		}
		if err == nil && !o.json {
			printResult(cmd.OutOrStdout(), run)
		}
		code = max(code, report(cmd.ErrOrStderr(), err))
	}
	if o.json {
		if err := printJSON(cmd.OutOrStdout(), runs); err != nil {
			return err
		}
	}
	if code != 0 {
		return exitError{code: code}
	}
	return silence(cmd, active.Silent)
}

func extendCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "extend ID [DURATION]", Short: "Move an override's expiry later", Args: cobra.RangeArgs(1, 2)}
	o := addOptions(cmd)
	by := cmd.Flags().Duration("for", 0, "add `DURATION` to it (default 30m)")
	reason := cmd.Flags().String("reason", "", "say why, in `TEXT` for the audit trail")
	cmd.Flags().BoolP("yes", "y", false, "accepted as for undo; extend never asks")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 {
			given, err := time.ParseDuration(args[1])
			if err != nil || *by != 0 {
				return usagef("extend takes one duration with its unit, such as 30m; %q will not do", args[1])
			}
			*by = given
		}
		if *by == 0 && (len(args) == 2 || cmd.Flags().Changed("for")) {
			return usagef("an extension of 0 would change nothing; give 1s or more")
		}
		desk, err := o.desk()
		if err != nil {
			return err
		}
		run, err := desk.Extend(cmd.Context(), args[0], *by, *reason)
		return o.conclude(cmd, run, err)
	}
	return cmd
}
