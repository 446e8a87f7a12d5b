package ui

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/txn"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

// transactions is the tab that shows one transaction's log records.
type transactions struct {
	listing[*txn.Record, *txn.Record]
	id     string
	result txn.Result
	err    error
	// stop ends the search that is running; it is nil when none is.
	stop context.CancelFunc
}

func newTransactions(w *world) screen {
	t := &transactions{}
	t.listing = listing[*txn.Record, *txn.Record]{
		world: w, rows: t.records, heading: t.summary, empty: t.explanation, choose: chooseRecord, panel: recordPanel, reserved: 7,
		warnings: func() []string { return slices.Concat(t.result.Problems, t.result.Notes) },
	}
	t.Key = func(r *txn.Record) *txn.Record { return r }
	t.Search = func(r *txn.Record) string { return r.Service + " " + r.Text }
	t.Columns = []widget.Column[*txn.Record]{
		{Title: "TIME", Name: true, Cell: recordTime},
		nameOf("SERVICE", func(r *txn.Record) string { return clip(r.Service, 100) }),
		{Title: "AFTER", Right: true, Spare: 2, Cell: t.sinceFirst},
		{Title: "LEVEL", Spare: 1, Cell: recordLevel, Has: func(r *txn.Record) bool { return r.Level != "" }},
		{Title: "MESSAGE", Width: 30, Flex: true, Cell: func(r *txn.Record) widget.Line { return text(clip(cmp.Or(r.Message, r.Text), 1000)) }},
	}
	return t
}

func (m *model) askTransaction() tea.Cmd {
	cmd := m.showTab(transactionsTab)
	if len(m.world.logs()) > 0 {
		m.ask(&prompt{label: "Transaction ID: ", example: "type or paste it", field: widget.NewField(""), submit: m.findTransaction})
	}
	return cmd
}

func (m *model) txnCommand(_, id string) tea.Cmd {
	if id == "" || len(m.world.logs()) == 0 {
		return m.askTransaction()
	}
	if quoted, err := splitWords(id); err == nil && len(quoted) == 1 {
		id = quoted[0]
	}
	return tea.Batch(m.showTab(transactionsTab), m.findTransaction(id))
}

func (m *model) findTransaction(id string) tea.Cmd {
	if id == "" {
		return nil
	}
	t, logs := m.tabs[transactionsTab].(*transactions), m.world.logs()
	t.abandon()
	ctx, stop := context.WithCancel(m.ctx)
	t.id, t.stop = id, stop
	t.take(txn.Result{}, nil)
	return after(func() (txn.Result, error) { return m.Find(ctx, logs, id) }, func(result txn.Result, err error) tea.Cmd {
		if ctx.Err() == nil {
			stop()
			t.stop = nil
			t.take(result, err)
		}
		return nil
	})
}

func (t *transactions) take(result txn.Result, err error) {
	t.result, t.err = result, err
	t.SetFilter("")
	t.refresh()
	t.Rewind()
}

// abandon stops the search, and reports whether one was running.
func (t *transactions) abandon() bool {
	if t.stop == nil {
		return false
	}
	t.stop()
	t.id, t.stop = "", nil
	return true
}

func (t *transactions) records() []*txn.Record {
	records := make([]*txn.Record, len(t.result.Records))
	for i := range records {
		records[i] = &t.result.Records[i]
	}
	return records
}

func (t *transactions) selection() selection {
	if len(t.result.Records) == 0 && len(t.world.logs()) > 0 {
		return selection{verb: "find an ID", open: (*model).askTransaction}
	}
	return t.listing.selection()
}

func (t *transactions) summary() widget.Line {
	if len(t.result.Records) == 0 {
		return title(t.id)
	}
	first := t.result.Records[0].Time
	return dotted(title(t.id), muted(when(!first.IsZero(), first.Local().Format(time.DateOnly))), muted(plural(len(t.result.Records), "record")), muted(plural(t.result.Files, "file")+" searched"))
}

func (t *transactions) explanation() []string {
	const again = "Press t for another ID."
	logs := strings.Join(t.world.logs(), ", ")
	switch {
	case logs == "":
		return []string{"No logs to search", "Start spillway with --logs '/var/log/app/*.log', or list them under logs in the config."}
	case t.stop != nil:
		return []string{"Searching…", "Esc stops it."}
	case t.id == "":
		return []string{"Follow one request through the logs", "Press t, then type or paste its trace or request ID.", "It is looked for in " + logs}
	case t.err != nil:
		return []string{"The search failed", t.err.Error(), again}
	case len(t.result.Problems) > 0:
		return []string{"No record so far, but not everything could be searched", again}
	}
	return []string{"Not found in " + plural(t.result.Files, "file"), "An ID must match whole. " + again}
}

func (t *transactions) sinceFirst(r *txn.Record) widget.Line {
	first := slices.IndexFunc(t.result.Records, func(r txn.Record) bool { return !r.Time.IsZero() })
	if r.Time.IsZero() || r == &t.result.Records[first] {
		return nil
	}
	return muted("+" + seconds(r.Time.Sub(t.result.Records[first].Time).Seconds()))
}

func recordTime(r *txn.Record) widget.Line {
	if r.Time.IsZero() {
		return muted("no time")
	}
	return muted(r.Time.Local().Format("15:04:05.000"))
}

func recordLevel(r *txn.Record) widget.Line {
	switch r.Level {
	case "ERROR", "FATAL":
		return widget.Text(themes.Critical, r.Level)
	case "WARN":
		return widget.Text(themes.Degraded, r.Level)
	}
	return muted(r.Level)
}

func chooseRecord(r *txn.Record) selection {
	return selection{verb: "whole record", text: func() string { return r.Text }, open: func(m *model) tea.Cmd {
		return m.showPage(&textPage{title: r.File, text: r.Text, lay: func(width int) []widget.Line {
			return widget.Verbatim(themes.Text, clip(r.Text, mostShown), width)
		}})
	}}
}

// recordPanel shows a stack trace unwrapped, and any other record as it was logged.
func recordPanel(r *txn.Record, width, height int) []widget.Line {
	shown := clip(r.Text, width*height)
	if r.Detail != "" {
		shown = clip(r.Message, width*height) + "\n" + clip(r.Detail, width*height)
	}
	lines := widget.Indent(1, widget.Verbatim(themes.Text, shown, width-3))
	return append([]widget.Line{widget.Rule(muted(r.File), nil, width)}, atMost(height-1, lines)...)
}
