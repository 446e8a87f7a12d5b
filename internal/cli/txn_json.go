package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/txn"
	"github.com/spillway-console/spillway/internal/wire"
)

type txnRecordJSON struct {
	Time     *time.Time `json:"time"`
	Service  string     `json:"service"`
	File     string     `json:"file"`
	Host     *string    `json:"host"`
	Level    *string    `json:"level"`
	Status   *int       `json:"status"`
	Duration *float64   `json:"duration_seconds"`
	Message  string     `json:"message"`
	Text     string     `json:"text"`
}

func recordJSON(r txn.Record) txnRecordJSON {
	return txnRecordJSON{txnInstant(r.Time), r.Service, r.File, txnKnown(r.Host), txnKnown(r.Level), txnKnown(r.Status), txnKnown(r.Duration.Seconds()), r.Message, r.Text}
}

// txnKnown makes the zero value null.
func txnKnown[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func txnInstant(at time.Time) *time.Time {
	if at.IsZero() {
		return nil
	}
	return new(at.UTC())
}

func txnCoverage(seen txn.Coverage) txn.Coverage {
	return txn.Coverage{Files: seen.Files, Problems: append([]string{}, seen.Problems...), Notes: append([]string{}, seen.Notes...)}
}

func printJSONLine(w io.Writer, value any) error {
	line, err := json.Marshal(value)
	if err == nil {
		_, err = io.WriteString(w, plain.JSON(string(line))+"\n")
	}
	return err
}

// printTransactionJSON writes the records one by one, since together they can be large.
func printTransactionJSON(w io.Writer, result txn.Result, trail []wire.AuditEntry) error {
	type span struct {
		Service  string     `json:"service"`
		Start    *time.Time `json:"start"`
		Duration *float64   `json:"duration_seconds"`
		Failed   bool       `json:"failed"`
		Shed     bool       `json:"shed"`
	}
	fall := txn.NewWaterfall(result.Records)
	outline := struct {
		ID         string            `json:"id"`
		Records    []txnRecordJSON   `json:"records"`
		FirstError *int              `json:"first_error"`
		Spans      []span            `json:"spans"`
		Actions    []wire.AuditEntry `json:"actions"`
		Links      []string          `json:"links"`
		txn.Coverage
	}{result.ID, []txnRecordJSON{}, nil, []span{}, append([]wire.AuditEntry{}, fall.Actions(trail)...), append([]string{}, result.Links()...), txnCoverage(result.Coverage())}
	if fall.FirstError >= 0 {
		outline.FirstError = &fall.FirstError
	}
	for _, s := range fall.Spans {
		outline.Spans = append(outline.Spans, span{s.Service, txnInstant(s.Start), txnKnown(s.End.Sub(s.Start).Seconds()), s.Failed, s.Shed})
	}
	var text bytes.Buffer
	if err := printJSON(&text, outline); err != nil {
		return err
	}
	const opening = "\n  \"records\": ["
	before, after, _ := strings.Cut(text.String(), opening)
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(before + opening) // Flush reports any error
	for i, record := range result.Records {
		text.Reset()
		if err := printJSON(&text, recordJSON(record.Masked(result.ID))); err != nil {
			return err
		}
		for line := range bytes.SplitSeq(bytes.TrimSpace(text.Bytes()), []byte("\n")) {
			_, _ = out.WriteString("\n    ")
			_, _ = out.Write(line)
		}
		if i < len(result.Records)-1 {
			_ = out.WriteByte(',')
		} else {
			_, _ = out.WriteString("\n  ")
		}
	}
	_, _ = out.WriteString(after)
	return out.Flush()
}
