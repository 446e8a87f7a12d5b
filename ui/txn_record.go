package ui

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/txn"
	"github.com/spillway-console/spillway/themes"
	"github.com/spillway-console/spillway/ui/widget"
)

func took(d time.Duration) widget.Line { return text(when(d > 0, seconds(d.Seconds()))) }

func recordMessage(r *txn.Record) widget.Line { return text(clip(cmp.Or(r.Message, r.Text), 1000)) }

func recordTime(r *txn.Record) widget.Line {
	if r.Time.IsZero() {
		return muted("no time")
	}
	return muted(r.Time.Local().Format("15:04:05.000"))
}

func recordLevel(r *txn.Record) widget.Line {
	switch {
	case r.Shed:
		return widget.Text(themes.Degraded, "SHED")
	case r.Level == "WARN":
		return widget.Text(themes.Degraded, r.Level)
	case r.Failed():
		return widget.Text(themes.Critical, cmp.Or(r.Level, strconv.Itoa(r.Status)))
	}
	return muted(r.Level)
}

func (w *world) chooseRecord(r *txn.Record) selection {
	return selection{service: w.serviceNamed(r.Service), verb: "record", text: func() string { return r.Text }, open: func(m *model) tea.Cmd {
		return m.showPage(recordsPage(words(r.Host, r.File), r.Text))
	}}
}

// serviceNamed is nil unless just one service has the name.
func (w *world) serviceNamed(name string) (key *fleet.ServiceKey) {
	for i := range w.snapshot.Services {
		if s := &w.snapshot.Services[i]; s.Service == name && key != nil {
			return nil
		} else if s.Service == name {
			key = &s.ServiceKey
		}
	}
	return key
}

func recordsPage(title, records string) *textPage {
	return &textPage{title: title, text: records, lay: func(width int) []widget.Line {
		lines := widget.Verbatim(themes.Text, clip(records, mostShown), width)
		if len(records) > mostShown {
			return append(warn([]string{"Only the start is shown and copied. To export all of a transaction, press x in it."}, width, 3), lines...)
		}
		return lines
	}}
}

// rootCause is the last link of a Java trace's chain, which a panel is too short to reach.
func rootCause(trace string) string {
	at := strings.LastIndex(trace, "\nCaused by: ")
	if at < 0 {
		return ""
	}
	cause, _, _ := strings.Cut(trace[at+len("\nCaused by: "):], "\n")
	return "Root cause: " + cause
}

// recordPanel shows the message, then a stack trace unwrapped or else the record as it was logged.
func recordPanel(r *txn.Record, heading widget.Line, width, height int) []widget.Line {
	most := width * max(height, 1)
	lines := widget.Wrap(themes.Text, clip(cmp.Or(r.Message, r.Text), most), width-3)
	if cause := rootCause(r.Detail); cause != "" {
		lines = append(lines, widget.Wrap(themes.Critical, clip(cause, 2*width), width-3)...)
	}
	if r.Detail != "" {
		lines = append(lines, widget.Verbatim(themes.Text, clip(r.Detail, most), width-3)...)
	} else if r.Message != "" && r.Message != r.Text {
		lines = append(lines, widget.Verbatim(themes.Muted, clip(r.Text, most), width-3)...)
	}
	source := dotted(heading, muted(words(r.Host, r.File)))
	if source.Width() > width-5 {
		source = dotted(heading, muted(words(filepath.Base(r.File), r.Host)))
	}
	return panelOf(source, nil, lines, width, height)
}
