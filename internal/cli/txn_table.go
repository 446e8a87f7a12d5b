package cli

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/txn"
	"github.com/spillway-console/spillway/internal/wire"
)

func printRawRecords(w io.Writer, records ...txn.Record) error {
	out := bufio.NewWriter(w)
	for _, record := range records {
		txn.WriteLines(out, record.Text)
	}
	return out.Flush()
}

func printTransaction(w io.Writer, result txn.Result, trail []wire.AuditEntry) error {
	fall := txn.NewWaterfall(result.Records)
	title := fmt.Sprintf("%s: %s in %s", result.ID, plain.Count(len(result.Records), "record"), plain.Count(len(fall.Spans), "service"))
	if fall.End.After(fall.Start) {
		title += " over " + txnElapsed(fall.End.Sub(fall.Start))
	}
	if !fall.Start.IsZero() {
		title += fall.Start.Local().Format(", on 2006-01-02 (MST)")
	}
	say(w, "%s", title)
	for _, rows := range [][][]string{spanRows(fall), recordRows(result, fall), actionRows(fall, trail)} {
		if err := printSection(w, rows); err != nil {
			return err
		}
	}
	if links := result.Links(); len(links) > 0 {
		fmt.Fprintln(w)
		say(w, "Linked IDs: %s. Add --linked to follow them.", plain.List(links))
	}
	return nil
}

// printSection prints a table after an empty line, unless it has only its header.
func printSection(w io.Writer, rows [][]string) error {
	if len(rows) < 2 {
		return nil
	}
	fmt.Fprintln(w)
	return printTable(w, rows)
}

func spanRows(fall txn.Waterfall) [][]string {
	const width = 40
	rows := [][]string{{"SERVICE", "START", "TOOK", "WATERFALL", ""}}
	for _, span := range fall.Spans {
		if span.Start.IsZero() || !fall.End.After(fall.Start) {
			continue
		}
		var outcome string
		switch {
		case slices.Contains(span.Records, fall.FirstError) && span.Failed:
			outcome = "first error"
		case span.Failed:
			outcome = "failed"
		case span.Shed:
			outcome = "shed"
		}
		from, to := fall.Bar(span.Start, span.End, width)
		bar := strings.Repeat(".", from) + strings.Repeat("#", to-from) + strings.Repeat(".", width-to)
		rows = append(rows, []string{plain.Clip(span.Service, 40), txnAfter(fall, span.Start), txnTook(span.End.Sub(span.Start)), bar, outcome})
	}
	return rows
}

func recordRows(result txn.Result, fall txn.Waterfall) [][]string {
	rows := [][]string{{"TIME", "AFTER", "SERVICE", "HOST", "LEVEL", "TOOK", "MESSAGE"}}
	for i, r := range result.Records {
		r = r.Masked(result.ID)
		message := r.Message
		if i == fall.FirstError && r.Failed() {
			message += "  <- first error"
		}
		rows = append(rows, []string{txnTime(r.Time, fall.Start), txnAfter(fall, r.Time), plain.Clip(r.Service, 40), txnHost(r), r.Level, txnTook(r.Duration), message})
		for _, line := range txnDetail(r.Detail) {
			rows = append(rows, []string{"", "", "", "", "", "", "  " + line})
		}
	}
	return withoutEmptyColumn(withoutEmptyColumn(rows, 5), 3)
}

func actionRows(fall txn.Waterfall, trail []wire.AuditEntry) [][]string {
	rows := [][]string{{"TIME", "AFTER", "RUNBOOK", "TARGET", "OUTCOME", "OWNER", "REASON"}}
	for _, e := range fall.Actions(trail) {
		rows = append(rows, []string{txnTime(e.Time, fall.Start), txnAfter(fall, e.Time), e.Runbook, e.Target, strings.ReplaceAll(string(e.Outcome), "_", " "), e.Owner, e.Reason})
	}
	return rows
}

// printFollowed cannot line up what is yet to come.
func printFollowed(w io.Writer, r txn.Record) {
	say(w, "%s  %-12s  %-5s  %s", txnTime(r.Time, time.Now()), plain.Clip(r.Service, 40), r.Level, r.Message)
	for _, line := range txnDetail(r.Detail) {
		say(w, "    %s", line)
	}
}

func txnHost(r txn.Record) string {
	if _, address, ok := strings.Cut(r.Host, "://"); ok {
		return address
	}
	return plain.Clip(r.Host, 40)
}

// txnTime gives the date only if it is not that of day.
func txnTime(at, day time.Time) string {
	switch at = at.Local(); {
	case at.IsZero():
		return "unknown"
	case at.Format(time.DateOnly) != day.Local().Format(time.DateOnly):
		return at.Format("2006-01-02 15:04:05.000")
	}
	return at.Format("15:04:05.000")
}

func txnAfter(fall txn.Waterfall, at time.Time) string {
	switch {
	case at.IsZero():
		return ""
	case at.Before(fall.Start):
		return "-" + txnElapsed(fall.Start.Sub(at))
	}
	return "+" + txnElapsed(at.Sub(fall.Start))
}

func txnTook(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return txnElapsed(d)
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
		shown[i] = plain.Clip(shown[i], 500)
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

func txnElapsed(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
	if d < 2*time.Minute {
		return fmt.Sprintf("%.3fs", d.Seconds())
	}
	return plain.Duration(d)
}
