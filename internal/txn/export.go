package txn

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/plain"
)

// Export writes a transaction as text to pass on: every record whole, under its
// time, service and source, with tokens and passwords masked and no control characters.
func Export(w io.Writer, result Result) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# Transaction %s, with tokens and passwords masked\n", plain.Line(result.ID))
	for _, problem := range result.Problems {
		fmt.Fprintf(out, "# Incomplete: %s\n", plain.Line(problem))
	}
	for _, note := range result.Notes {
		fmt.Fprintf(out, "# Note: %s\n", plain.Line(note))
	}
	firstError := NewWaterfall(result.Records).FirstError
	for i, r := range result.Records {
		r = r.Masked(result.ID)
		heading := []string{"no time", r.Service, strings.TrimSpace(r.Host + " " + r.File)}
		if !r.Time.IsZero() {
			heading[0] = r.Time.UTC().Format(time.RFC3339Nano)
		}
		if i == firstError {
			heading = append(heading, "first error")
		}
		fmt.Fprintf(out, "\n# %s\n", plain.Line(strings.Join(heading, ", ")))
		WriteLines(out, r.Text)
	}
	return out.Flush()
}

// ExportFile exports to a new file that only its owner may read.
func ExportFile(path string, result Result) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = cmp.Or(Export(file, result), file.Close())
	}
	if err != nil {
		return fmt.Errorf("%s was not saved: %w; give another name", path, cause(err))
	}
	return nil
}

// WriteLines writes text with no control character but the ends of its lines.
func WriteLines(out *bufio.Writer, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		_, _ = out.WriteString(plain.Line(line)) // Flush reports any error
		_ = out.WriteByte('\n')
	}
}
