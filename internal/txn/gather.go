package txn

import (
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxReach is how far a record is followed on each side of the ID.
	maxReach = 6 << 20
	// lightReach is how far workers may follow records side by side.
	lightReach = 128 << 10
	// maxLines is the same limit in lines.
	maxLines = 10_000
	// maxStray bounds a run of lines that show no sign of belonging to a
	// record: those of other streams, or plain text that is not indented.
	maxStray = 200
)

// An entry is the lines of one record, or of one batch of records.
type entry struct {
	start int64
	lines []line
	// cut is set if it went on beyond the limits.
	cut bool
}

// A gatherer takes the entries around offsets that come in rising order.
type gatherer struct {
	source  io.ReaderAt
	dialect *dialect
	// heavy is held from the time that an entry is found to be long until release.
	heavy   *sync.Mutex
	holding bool
	// ends holds, by stream, where the last entry ended.
	ends    map[string]int64
	lineEnd int64
}

func (g *gatherer) release() {
	if g.holding {
		g.holding = false
		g.heavy.Unlock()
	}
}

// around returns the entry at offset, unless it has been returned already.
func (g *gatherer) around(offset int64) (entry, bool) {
	if offset < g.lineEnd {
		return entry{}, false
	}
	for reach := int64(2 << 10); ; reach = min(4*reach, maxReach) {
		w := g.read(offset, reach)
		if offset >= w.end() { // truncated since the scan
			return entry{}, false
		}
		hit := w.lineAt(offset)
		if hit.start < g.ends[hit.stream] && !w.short {
			g.lineEnd = hit.end
			return entry{}, false
		}
		lines := w.follow(append(w.above(hit, g.ends[hit.stream]), hit))
		if w.short && reach < maxReach {
			continue
		}
		if g.ends == nil {
			g.ends = map[string]int64{}
		}
		g.lineEnd, g.ends[hit.stream] = hit.end, lines[len(lines)-1].end
		return entry{lines[0].start, lines, w.short || len(lines) >= maxLines}, true
	}
}

func (g *gatherer) read(offset, reach int64) *window {
	if reach > lightReach && !g.holding {
		if stream, ok := g.source.(*history); ok {
			stream.takeTurn() // first, or those who have a turn could be waiting for us
		}
		g.heavy.Lock()
		g.holding = true
	}
	if reach == maxReach {
		runtime.GC() // or the copies of several such records add up before the collector runs
	}
	base := max(0, offset-reach)
	size := offset + reach - base
	var text strings.Builder
	text.Grow(int(size))
	n, _ := io.CopyBuffer(&text, io.NewSectionReader(g.source, base, size), make([]byte, min(size, pageSize))) // the scan reports errors
	return &window{text: text.String(), base: base, last: n < size, dialect: g.dialect}
}

// above returns the lines of hit's stream from one that surely starts a record
// up to hit. None starts before floor.
func (w *window) above(hit line, floor int64) []line {
	var lines []line
	top, stray := hit, 0
	for at := hit.start; at > max(floor, w.base) && stray < maxStray && len(lines) < maxLines; {
		if top.role.starts() && !top.splittable {
			break
		}
		l := w.lineAt(at - 1)
		at = l.start
		stray++
		if l.stream != hit.stream {
			continue
		}
		if top.role.starts() && !l.partial {
			break
		}
		if l.role == traceLine || l.partial {
			stray = 0
		}
		top, lines = l, append(lines, l)
	}
	slices.Reverse(lines)
	return lines
}

// follow returns the whole record that the last of lines is in.
func (w *window) follow(lines []line) []line {
	first := 0
	for i := 1; i < len(lines); i++ {
		if !continues(lines[first:i], lines[i]) {
			first = i
		}
	}
	lines = lines[first:]
	limit, stray := len(lines)+maxLines, 0
	for at := lines[len(lines)-1].end; at < w.end() && stray < maxStray && len(lines) < limit; {
		wasShort := w.short
		l := w.lineAt(at)
		at = l.end
		stray++
		if l.stream != lines[0].stream {
			continue
		}
		if !continues(lines, l) {
			w.short = wasShort || w.short && (l.partial || l.end-l.start < 2*headerBytes) // its start was enough to tell
			break
		}
		if l.role == traceLine || l.partial {
			stray = 0
		}
		lines = append(lines, l)
	}
	return lines
}

// continues tells whether next, of the same stream, belongs to the record so far.
func continues(record []line, next line) bool {
	previous := record[len(record)-1]
	if previous.partial {
		return true
	}
	if next.role.starts() || next.service != "" && next.service != record[0].service {
		return false
	}
	// Where every line is stamped, those of one write are close in time.
	var pause time.Duration
	if previous.stamp.found && next.stamp.found {
		pause = next.stamp.clock.Sub(previous.stamp.clock).Abs()
	}
	if next.role == traceLine {
		return pause <= 5*time.Second && record[0].raw != ""
	}
	// Outside a container's stream, a stamp may well be the program's own.
	return record[0].role == openHead && (next.stream != "" || !next.stamp.found) && pause <= 20*time.Millisecond
}
