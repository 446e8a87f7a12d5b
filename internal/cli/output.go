package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/spillway-console/spillway/internal/plain"
)

// printJSON escapes the control characters that JSON itself lets through.
func printJSON(w io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, plain.JSON(text.String()))
	return err
}

// printTable lines up rows, the header first, and makes every cell harmless.
func printTable(w io.Writer, rows [][]string) error {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = plain.Line(row[i])
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	out := bufio.NewWriter(w)
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell)
			if i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
			}
		}
		_, _ = out.WriteString(strings.TrimRight(line.String(), " ") + "\n") // Flush reports any error
	}
	return out.Flush()
}

// printFile keeps a file's lines, and makes each harmless.
func printFile(w io.Writer, text []byte) {
	for line := range strings.Lines(string(text)) {
		say(w, "%s", strings.TrimRight(line, "\r\n"))
	}
}
