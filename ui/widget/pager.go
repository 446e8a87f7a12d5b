package widget

import (
	"fmt"

	"github.com/spillway-console/spillway/themes"
)

// A Pager scrolls through more lines than fit.
type Pager struct{ top, height, total int }

// Move scrolls by n lines.
func (p *Pager) Move(n int) { p.top = max(min(p.top+n, p.total-p.height), 0) }

// Top is the index of the first line shown.
func (p *Pager) Top() int { return p.top }

// Shows reports whether the line at that index is on screen.
func (p *Pager) Shows(line int) bool { return line >= p.top && line < p.top+p.height }

// Draw returns the lines that are on screen.
func (p *Pager) Draw(lines []Line, height int) []Line {
	p.height, p.total = max(height, 1), len(lines)
	p.Move(0)
	return lines[p.top:min(p.top+p.height, len(lines))]
}

// More says how many lines are out of sight, if any.
func (p *Pager) More() Line {
	if below := p.total - p.top - p.height; below > 0 {
		return Text(themes.Accent, fmt.Sprintf("↓ %d more", below))
	}
	if p.top > 0 {
		return Text(themes.Muted, fmt.Sprintf("↑ %d more", p.top))
	}
	return nil
}

// Reveal scrolls as little as it takes to show the line at that index.
func (p *Pager) Reveal(line int) { p.top = max(min(p.top, line), line-p.height+1, 0) }
