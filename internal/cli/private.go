package cli

import (
	"github.com/spf13/cobra"

	"github.com/spillway-console/spillway/internal/agent"
)

func privateAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    agent.PrivateCommand + " STATE-FOLDER",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return agent.ServePrivate(cmd.Context(), args[0]) },
	}
}
