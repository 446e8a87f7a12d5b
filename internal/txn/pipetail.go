package txn

import (
	"context"
	"io"
	"strings"
	"time"
)

// A pipeTail searches a pipe piece by piece, without waiting for a whole block.
type pipeTail struct {
	file   *logFile
	pieces chan []byte
	text   []byte
	// past is the end of what has been searched, which late lines may go on from.
	past string
}

func newPipeTail(ctx context.Context, from io.Reader, file *logFile) *pipeTail {
	t := &pipeTail{file: file, pieces: make(chan []byte)}
	go func() {
		defer close(t.pieces)
		for pipe := interruptible(ctx, from); ; {
			piece := make([]byte, 32<<10)
			n, err := pipe.Read(piece)
			if err != nil {
				return
			}
			select {
			case t.pieces <- piece[:n]:
			case <-ctx.Done():
			}
		}
	}()
	return t
}

// read searches what comes within one poll, and says whether more may come.
func (t *pipeTail) read(ctx context.Context, f *follower) (open bool) {
	held, deadline := len(t.text), time.After(pollEvery)
	open = true
	for waiting := true; waiting && open && len(t.text) < held+shortStream; {
		var piece []byte
		select {
		case piece, open = <-t.pieces:
			t.text = append(t.text, piece...)
		case <-deadline:
			waiting = false
		}
	}
	w := window{text: string(t.text), last: true, dialect: t.file.dialect}
	end := int64(len(t.text))
	if open && len(t.text) < 2*maxReach {
		end = w.wholeRecords(len(t.text) == held)
	}
	t.file.modified = time.Now()
	if end > 0 {
		t.search(ctx, f, w.text[:end])
	}
	t.text = append(t.text[:0], t.text[end:]...)
	return open
}

func (t *pipeTail) search(ctx context.Context, f *follower, lines string) {
	text := t.past + lines
	from, to := int64(len(t.past)), int64(len(text))
	records := &gatherer{source: strings.NewReader(text), dialect: t.file.dialect, heavy: &f.heavy}
	f.passOnLate(t.file, records, from, to)
	_ = f.gather(ctx, t.file, records, from, to, f.block) // memory can be read
	if t.past = text; len(text) > lightReach {
		_, t.past, _ = strings.Cut(text[len(text)-lightReach:], "\n")
	}
}

// wholeRecords returns where the last whole line ends or, unless the writer is
// quiet, where the last record starts, since more of it may be on the way.
func (w *window) wholeRecords(quiet bool) int64 {
	end := int64(strings.LastIndexByte(w.text, '\n') + 1)
	for at, n := end, 0; !quiet && at > 0 && n < maxLines; n++ {
		l := w.lineAt(at - 1)
		if at = l.start; l.role.starts() {
			return at
		}
	}
	return end
}
