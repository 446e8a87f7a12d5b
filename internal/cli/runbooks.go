package cli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spillway-console/spillway/internal/agent"
	"github.com/spillway-console/spillway/internal/yamlfile"
	"github.com/spillway-console/spillway/runbooks"
)

func runbooksCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runbooks", Short: "List, show and check runbooks", Args: cobra.NoArgs}
	asJSON := cmd.PersistentFlags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		books := agent.Runbooks()
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), books)
		}
		rows := [][]string{{"RUNBOOK", "FROM", "SUMMARY"}}
		for _, book := range books {
			rows = append(rows, []string{book.Name, cmp.Or(book.File, "built in"), cmp.Or(book.Broken, book.Summary)})
		}
		return printTable(cmd.OutOrStdout(), rows)
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the built-in runbooks and your own", Args: cobra.NoArgs, RunE: cmd.RunE},
		&cobra.Command{
			Use: "show NAME", Short: "Print a runbook's file, to read or to start your own from", Args: cobra.ExactArgs(1), ValidArgsFunction: completeRun,
			RunE: func(cmd *cobra.Command, args []string) error { return showRunbook(cmd, args[0], *asJSON) },
		},
		&cobra.Command{Use: "check [FILE]...", Short: "Report the mistakes in your runbooks, or in these files", RunE: checkRunbooks},
	)
	return cmd
}

func showRunbook(cmd *cobra.Command, name string, asJSON bool) error {
	book, err := runbooks.Find(agent.Runbooks(), name)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), book)
	}
	text, err := book.Text()
	printFile(cmd.OutOrStdout(), text)
	return err
}

func checkRunbooks(cmd *cobra.Command, files []string) error {
	installed := yamlfile.List(agent.RunbooksDir())
	// The given files may call the installed runbooks, and may be new versions of them.
	paths := slices.DeleteFunc(slices.Clone(installed), func(path string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return filepath.Base(file) == filepath.Base(path) })
	})
	if paths = append(paths, files...); len(files) == 0 {
		files = installed
	}
	sound := true
	for _, book := range runbooks.LoadFiles(paths) {
		if book.Broken != "" && (book.File == "" || slices.Contains(files, book.File)) {
			report(cmd.ErrOrStderr(), errors.New(book.Broken))
			sound = false
		}
	}
	if !sound {
		return exitError{code: exitUsage}
	}
	say(cmd.OutOrStdout(), "No mistakes; files checked: %d.", len(files))
	return nil
}
