package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/txn"
)

func txnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "txn ID",
		Short: "Show one transaction's log records in time order",
		Long: "Find a trace ID, a traceparent, a request ID or any text in log files, and show its records in time order.\n" +
			"Times with no zone are read in the local one, which TZ sets.",
		Example: "  spillway txn 4bf92f3577b34da6a3ce929d0e0e4736 --logs '/var/log/app/*.log*'",
	}
	o := addOptions(cmd)
	raw := cmd.Flags().Bool("raw", false, "print the records whole, as they were logged")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, logs, err := idAndLogs(o, args)
		if err != nil {
			return err
		}
		result, err := txn.Find(cmd.Context(), logs, id)
		if errors.Is(err, txn.ErrBadID) {
			return usagef("%w", err)
		} else if err != nil {
			return errors.New("the search was interrupted")
		}
		switch {
		case o.json:
			err = printJSON(cmd.OutOrStdout(), txnJSON(result))
		case *raw:
			err = printRawRecords(cmd.OutOrStdout(), result.Records)
		case len(result.Records) > 0:
			err = printTransaction(cmd.OutOrStdout(), result)
		}
		return cmp.Or(err, concludeSearch(cmd.ErrOrStderr(), result))
	}
	return cmd
}

// idAndLogs takes further arguments that are files as logs, since that is what
// a shell makes of --logs *.log.
func idAndLogs(o *options, args []string) (id string, logs []string, err error) {
	if len(args) > 1 && len(o.Logs) > 0 {
		args = slices.DeleteFunc(args, func(arg string) bool {
			_, err := os.Lstat(arg)
			if err == nil {
				o.Logs = append(o.Logs, arg)
			}
			return err == nil
		})
	}
	if len(args) == 0 {
		return "", nil, usagef("no ID to look for; give one, as in spillway txn ID --logs 'GLOB'")
	}
	if len(args) > 1 {
		return "", nil, usagef("txn takes one ID, but got %q and %q; quote an ID that has spaces, and name logs with --logs", args[0], args[1])
	}
	cfg, err := o.load()
	if err != nil {
		return "", nil, err
	}
	if logs = cfg.Logs(); len(logs) == 0 {
		return "", nil, usagef("no logs to search; give --logs GLOB, or list logs in %s", cmp.Or(cfg.File, config.DefaultFile()))
	}
	return args[0], logs, nil
}

// concludeSearch says "not found" only if everything was searched.
func concludeSearch(stderr io.Writer, result txn.Result) error {
	for _, note := range result.Notes {
		fmt.Fprintln(stderr, "note:", plain.Line(note))
	}
	for _, problem := range result.Problems {
		fmt.Fprintln(stderr, "spillway:", plain.Line(problem))
	}
	switch {
	case len(result.Records) > 0:
		return nil
	case result.Files == 0:
		return exitError{code: exitFailed}
	case len(result.Problems) > 0:
		return fmt.Errorf("the search was incomplete; %s is not in the part that could be read", result.ID)
	}
	return fmt.Errorf("%s not found in %s; IDs match whole, so check that it is complete", result.ID, txnCount(result.Files, "file"))
}

func txnJSON(result txn.Result) any {
	type record struct {
		Time    *time.Time `json:"time"`
		Service string     `json:"service"`
		File    string     `json:"file"`
		Level   *string    `json:"level"`
		Message string     `json:"message"`
		Text    string     `json:"text"`
	}
	records := make([]record, len(result.Records))
	for i, r := range result.Records {
		records[i] = record{Service: r.Service, File: r.File, Message: r.Message, Text: r.Text}
		if !r.Time.IsZero() {
			records[i].Time = new(r.Time.UTC())
		}
		if r.Level != "" {
			records[i].Level = &r.Level
		}
	}
	return struct {
		ID       string   `json:"id"`
		Records  []record `json:"records"`
		Files    int      `json:"files"`
		Problems []string `json:"problems"`
		Notes    []string `json:"notes"`
	}{result.ID, records, result.Files, append([]string{}, result.Problems...), append([]string{}, result.Notes...)}
}

func printRawRecords(w io.Writer, records []txn.Record) error {
	out := bufio.NewWriter(w)
	for _, record := range records {
		for line := range strings.SplitSeq(record.Text, "\n") {
			fmt.Fprintln(out, plain.Line(line))
		}
	}
	return out.Flush()
}

func printTransaction(w io.Writer, result txn.Result) error {
	first, last := result.Records[0].Time.Local(), time.Time{}
	rows := [][]string{{"TIME", "AFTER", "SERVICE", "LEVEL", "MESSAGE"}}
	services := map[string]bool{}
	for _, r := range result.Records {
		when, after := "unknown", ""
		if !r.Time.IsZero() {
			last, when, after = r.Time, r.Time.Local().Format("15:04:05.000"), "+"+txnElapsed(r.Time.Sub(first))
			if day := r.Time.Local().Format(time.DateOnly); day != first.Format(time.DateOnly) {
				when = day + " " + when
			}
		}
		services[r.Service] = true
		rows = append(rows, []string{when, after, txnCut(r.Service, 40), r.Level, r.Message})
		for _, line := range txnDetail(r.Detail) {
			rows = append(rows, []string{"", "", "", "", "  " + line})
		}
	}
	title := fmt.Sprintf("%s: %s in %s", result.ID, txnCount(len(result.Records), "record"), txnCount(len(services), "service"))
	if last.After(first) {
		title += " over " + txnElapsed(last.Sub(first))
	}
	if !first.IsZero() {
		title += first.Format(", on 2006-01-02 (MST)")
	}
	if _, err := fmt.Fprintf(w, "%s\n\n", plain.Line(title)); err != nil {
		return err
	}
	return printTable(w, rows)
}

// txnDetail shortens a stack trace to the lines that name a cause, which are
// not indented, and the frames on either side of each.
func txnDetail(detail string) (shown []string) {
	const framesKept, mostLines = 6, 80
	if detail == "" {
		return nil
	}
	for lines := strings.Split(strings.ReplaceAll(detail, "\t", "  "), "\n"); len(lines) > 0; {
		frames := slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, " ") })
		if frames < 0 {
			frames = len(lines)
		}
		run := lines[:max(frames, 1)]
		lines = lines[len(run):]
		shown = append(shown, txnElide(run, framesKept)...)
	}
	shown = txnElide(shown, mostLines/2)
	for i := range shown {
		shown[i] = txnCut(shown[i], 500)
	}
	return shown
}

func txnElide(lines []string, keep int) []string {
	hidden := len(lines) - 2*keep
	if hidden < 2 {
		return lines
	}
	return slices.Concat(lines[:keep], []string{fmt.Sprintf("  [%d more lines; --raw shows all]", hidden)}, lines[keep+hidden:])
}

func txnCut(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

func txnElapsed(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
	if d < 2*time.Minute {
		return fmt.Sprintf("%.3fs", d.Seconds())
	}
	return plain.Duration(d)
}

func txnCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
