package txn

import (
	"slices"
	"strings"
)

// continued marks a record that holds the late lines of one that has been shown.
const continued = "(continued) "

// passOnLate gives out the lines in [from, to) that go on from a wanted record before them.
func (f *follower) passOnLate(file *logFile, records *gatherer, from, to int64) {
	w, streams := records.read(from, lightReach), map[string]bool{}
	for at, n := from, 0; at < min(to, w.end()) && n < maxStray; n++ {
		l := w.lineAt(at)
		if at = l.end; !streams[l.stream] {
			streams[l.stream] = true
			f.passOnRest(file, records, l)
		}
	}
}

// passOnRest gives out what has not been shown of the record that a new line is in.
func (f *follower) passOnRest(file *logFile, records *gatherer, first line) {
	afresh := gatherer{source: records.source, dialect: records.dialect, heavy: records.heavy}
	defer afresh.release()
	e, _ := afresh.around(first.start)
	shownTo := max(first.start, records.ends[first.stream])
	late := slices.IndexFunc(e.lines, func(l line) bool { return l.start >= shownTo })
	if late <= 0 || len(parseEntry(entry{lines: e.lines[:late]}, f.quarry, file)) == 0 {
		return
	}
	if records.ends == nil {
		records.ends = map[string]int64{}
	}
	records.ends[first.stream] = e.lines[len(e.lines)-1].end
	raws, bodies := joinFragments(e.lines[late:])
	text := strings.TrimRight(strings.Join(raws, "\n"), "\n")
	for _, whole := range parseEntry(e, f.quarry, file) {
		f.shown.from[f.shown.key(whole.Record)] = file
		rest := whole.Record
		rest.Message = continued + rest.Message
		// A secret that began in the earlier lines can be masked only with them.
		if strings.HasSuffix(Mask(whole.Text, ""), Mask(text, "")) {
			rest.Text, rest.Detail = text, strings.Trim(strings.Join(bodies, "\n"), "\n")
		}
		if text != "" {
			f.shown.next(rest)
		}
	}
}
