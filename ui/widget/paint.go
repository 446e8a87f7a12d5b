package widget

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/spillway-console/spillway/themes"
)

// asciiGlyphs has a stand-in, one cell wide, for each symbol that the console draws.
var asciiGlyphs = strings.NewReplacer(
	"─", "-", "│", "|", "╭", "+", "╮", "+", "╰", "+", "╯", "+", "└", "+", "┤", "|", "┊", ":",
	"▁", "_", "▂", ".", "▃", "-", "▄", "=", "▅", "+", "▆", "*", "■", "#", "▰", "#", "▱", "-",
	"▸", ">", "›", ">", "▲", "^", "●", "*", "↑", "^", "↓", "v", "←", "<", "→", ">",
	"…", "~", "·", ".", "–", "-", "\ufffd", "?",
)

// Paint turns lines into what the terminal is sent, cut to width cells.
func Paint(lines []Line, width int, palette *themes.Palette, ascii bool) string {
	var out strings.Builder
	out.Grow(2 * width * len(lines))
	for y, line := range lines {
		if y > 0 {
			out.WriteByte('\n')
		}
		for _, s := range line.Cut(width) {
			style := palette[s.role]
			out.WriteString(style)
			out.WriteString(s.text)
			if style != "" {
				out.WriteString(ansi.ResetStyle)
			}
		}
	}
	if ascii {
		return asciiGlyphs.Replace(out.String())
	}
	return out.String()
}
