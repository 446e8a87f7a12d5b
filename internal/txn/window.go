package txn

import "strings"

// A window is a stretch of a log.
type window struct {
	text    string
	base    int64
	dialect *dialect
	// last is set if the log ends with it.
	last bool
	// short is set once a line has been taken that may go on outside it.
	short bool
}

// lineAt gives a short fragment the role of the line that it begins.
func (w *window) lineAt(offset int64) line {
	l := w.fragmentAt(offset)
	if !l.partial || len(l.body) >= headerBytes {
		return l
	}
	body := l.body
	for at, n := l.end, 0; at < w.end() && n < maxStray && len(body) < headerBytes; n++ {
		next := w.fragmentAt(at)
		if at = next.end; next.stream != l.stream {
			continue
		}
		if body += next.body; !next.partial {
			break
		}
	}
	l.role = w.dialect.roleOf(withoutColours(body))
	return l
}

func (w *window) end() int64 { return w.base + int64(len(w.text)) }

func (w *window) fragmentAt(offset int64) line {
	at := int(offset - w.base)
	start := strings.LastIndexByte(w.text[:at], '\n') + 1
	end := len(w.text)
	if n := strings.IndexByte(w.text[at:], '\n'); n >= 0 {
		end = at + n + 1
	}
	// Truncating a log under its writer leaves any number of zero bytes before a line.
	if start == 0 && w.base > 0 && w.text[0] != 0 || end == len(w.text) && !w.last {
		w.short = true
	}
	l := parseLine(w.text[start:end], w.dialect)
	l.start, l.end = w.base+int64(start), w.base+int64(end)
	return l
}
