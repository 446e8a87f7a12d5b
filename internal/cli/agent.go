package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway-console/spillway/internal/agent"
	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/runbooks"
)

func agentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent --listen ADDR [--dir DIR]",
		Short: "Stream this host's sources to consoles, and run their plans on its levers",
		Example: `  spillway agent init --dir /etc/spillway/agent --host lb1.example
  spillway agent --listen :7411 --dir /etc/spillway/agent --haproxy /run/haproxy/admin.sock`,
		Args: cobra.NoArgs,
	}
	o := addOptions(cmd)
	settings := agent.Settings{State: config.StateDir()}
	cmd.Flags().StringVar(&settings.Listen, "listen", "", "serve on `ADDR`, as HOST:PORT")
	cmd.Flags().StringVar(&settings.Dir, "dir", "", "use the certificate and tokens in `DIR`; without it, serve only loopback and let nobody act")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := o.load()
		if err != nil {
			return err
		}
		if len(cfg.Environments) > 1 || len(cfg.Environments[0].Among) > 0 {
			return usagef("an agent serves one environment, and %s has several; add --env NAME", cfg.File)
		}
		settings.Environment, settings.Runbooks = cfg.Environments[0], agent.Runbooks()
		if err := settings.Environment.CheckApproval(runbooks.NamesOf(settings.Runbooks)); err != nil {
			return usagef("%w", err)
		}
		deployed, err := agent.Listen(settings)
		if err != nil {
			return err
		}
		say(cmd.ErrOrStderr(), "Serving %s; records are in %s.", deployed.URL, deployed.Records)
		if settings.Dir == "" {
			say(cmd.ErrOrStderr(), "Without --dir, anyone on this machine may view and nobody may act.")
		}
		return deployed.Serve(cmd.Context())
	}
	cmd.AddCommand(agentInitCommand(), agentGrantCommand(), agentRevokeCommand())
	return cmd
}

func addDir(cmd *cobra.Command) *string {
	dir := cmd.Flags().String("dir", "", "the agent's folder, `DIR`")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *dir == "" {
			return usagef("the agent's folder is not named; add --dir DIR")
		}
		return nil
	}
	return dir
}

func agentInitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "init --dir DIR", Short: "Make an agent's certificate, and a token for each role", Args: cobra.NoArgs}
	dir := addDir(cmd)
	hosts := cmd.Flags().StringSlice("host", nil, "a `NAME` or address by which consoles reach the agent; *.example serves a fleet (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := agent.Init(*dir, *hosts); err != nil {
			return err
		}
		self, _ := os.Hostname()
		certificate, token := filepath.Join(*dir, agent.CertificateFile), agent.TokenFile(*dir, string(agent.Operator))
		out := cmd.OutOrStdout()
		say(out, "Made a certificate for %s, and two tokens.", strings.Join(append(*hosts, self, "localhost"), ", "))
		say(out, "Give consoles a copy of %s. Move the tokens to their users; the agent keeps only their hashes:", certificate)
		say(out, "  %s  may view and act", token)
		say(out, "  %s    may view", agent.TokenFile(*dir, string(agent.Viewer)))
		say(out, "Then:")
		say(out, "  spillway agent --listen :7411 --dir %s SOURCE-FLAGS", *dir)
		say(out, "  spillway --agent wss://%s:7411 --ca-file %s --token-file %s", self, certificate, token)
		say(out, "For the audit trail to name people, give each a token: spillway agent grant NAME --role operator --dir %s", *dir)
		return nil
	}
	return cmd
}

func agentGrantCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "grant NAME --dir DIR", Short: "Let someone in, with a token of their own", Args: cobra.ExactArgs(1)}
	dir := addDir(cmd)
	role := cmd.Flags().String("role", string(agent.Viewer), "viewer, or operator to act too")
	byCertificate := cmd.Flags().Bool("certificate", false, "know them by a client certificate whose common name is NAME, not by a token")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := agent.Grant(*dir, args[0], agent.Role(*role), *byCertificate); err != nil {
			return err
		}
		if *byCertificate {
			say(cmd.OutOrStdout(), "%s is let in as %s, by a certificate from the authority in %s.", args[0], *role, filepath.Join(*dir, agent.ClientCAFile))
		} else {
			say(cmd.OutOrStdout(), "%s is let in as %s. Move the token to them: %s", args[0], *role, agent.TokenFile(*dir, args[0]))
		}
		return nil
	}
	return cmd
}

func agentRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME --dir DIR", Short: "Shut someone out at once", Args: cobra.ExactArgs(1)}
	dir := addDir(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := agent.Revoke(*dir, args[0]); err != nil {
			return err
		}
		say(cmd.OutOrStdout(), "%s is shut out, and any copy of their token in this folder is deleted.", args[0])
		return nil
	}
	return cmd
}
