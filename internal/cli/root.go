// Package cli is the command line: one file for each command.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root := rootCommand()
	ran := false
	root.PersistentPreRun = func(*cobra.Command, []string) { ran = true }
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !ran {
		err = usagef("%w; see %s --help", err, cmd.CommandPath())
	}
	return report(os.Stderr, err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "spillway",
		Short: "See an overload, act on it under guards, and take the action back",
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.AddCommand(
		runCommand(), activeCommand(), auditCommand(), undoCommand(), extendCommand(),
		doctorCommand(), agentCommand(), privateAgentCommand(),
		statusCommand(), txnCommand(), gateCommand(),
	)
	root.AddCommand(append(steerCommands(), runbooksCommand())...)
	addConsole(root)
	return root
}
