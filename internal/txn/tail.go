package txn

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"time"
)

const (
	// lingerFor is how long a file that no glob leads to any more must be quiet before it is let go.
	lingerFor = 30 * time.Second
	// settleFor is how long a packed file must be quiet before it is read.
	settleFor = time.Second
	markBytes = 256
	// appeared is the order of a file that came after the tail began.
	appeared = -1
)

// A follower tails files by their handles, so that a rename does not lose them.
type follower struct {
	*pass
	shown *shown
	block []byte
	tails []*tail
}

type tail struct {
	*sharedLog
	listed bool
	// done is where the searched lines end, and mark the bytes before that.
	done int64
	mark []byte
	// size is what the file had at the last poll, and grew when it last differed.
	size    int64
	grew    time.Time
	records gatherer
}

// list starts to tail the files that are new: at first from their ends, and later from their starts.
func (f *follower) list(ctx context.Context, first bool) {
	byPath := map[string]*tail{}
	for _, t := range f.tails {
		t.listed, byPath[t.file.path] = false, t
	}
	for _, file := range listFiles(ctx, f.logs.globs, &report{}) { // a file may be away for a moment
		same := func(t *tail) bool { return t != nil && os.SameFile(t.file.info, file.info) }
		t := byPath[file.path]
		if !same(t) {
			if i := slices.IndexFunc(f.tails, same); i >= 0 {
				t = f.tails[i]
			} else if t = f.begin(file, first); t == nil {
				continue
			}
		}
		t.listed, t.file.path = true, file.path
	}
	f.tails = slices.DeleteFunc(f.tails, func(t *tail) bool {
		gone := !t.listed && time.Since(t.grew) > lingerFor
		if gone {
			t.close()
		}
		return gone
	})
}

func (f *follower) begin(file *logFile, atEnd bool) *tail {
	t := &tail{sharedLog: &sharedLog{file: file}, grew: time.Now()}
	if err := t.open(); err != nil {
		f.report.unreadable(file.path, err)
		t.close()
		return nil
	}
	switch {
	case !atEnd:
		file.order = appeared
	case t.decode != nil:
		t.done = file.info.Size()
	default:
		t.moveTo(t.lineEnd(file.info.Size()))
	}
	f.tails = append(f.tails, t)
	return t
}

func (f *follower) close() {
	for _, t := range f.tails {
		t.close()
	}
}

// poll searches the lines that each file had at the last poll, whose records are whole by now.
func (f *follower) poll(ctx context.Context) {
	for _, t := range f.tails {
		info, err := t.handle.Stat()
		if err != nil {
			continue
		}
		had := min(t.size, info.Size())
		if info.Size() != t.size || !info.ModTime().Equal(t.file.modified) {
			t.size, t.grew, t.file.modified = info.Size(), time.Now(), info.ModTime()
		} else if t.done == t.size {
			continue
		}
		if t.done == 0 { // it may have been empty when it was opened
			if t.decode, err = decoderFor(t.handle); err != nil {
				f.report.unreadable(t.file.path, err)
				continue
			}
		}
		if t.decode != nil {
			f.unpack(ctx, t)
			continue
		}
		if !bytes.Equal(t.mark, t.before(t.done)) { // truncated, and perhaps filled again
			t.moveTo(0)
			t.records = gatherer{}
			continue
		}
		end := t.lineEnd(had)
		if end <= t.done {
			continue
		}
		t.records.source, t.records.dialect, t.records.heavy = io.NewSectionReader(t.handle, 0, t.lineEnd(t.size)), t.file.dialect, &f.heavy
		f.passOnLate(t.file, &t.records, t.done, end)
		if err := f.gather(ctx, t.file, &t.records, t.done, end, f.block); err != nil && ctx.Err() == nil {
			f.report.cutShort(t.file.path, err)
		}
		t.moveTo(end)
	}
}

// unpack searches all of a packed file that is new or has changed, as if it were a rotation's copy.
func (f *follower) unpack(ctx context.Context, t *tail) {
	if t.done == t.size || time.Since(t.grew) < settleFor {
		return
	}
	file := *t.file
	file.order, t.done = appeared, t.size
	if err := f.readPipe(ctx, &file, io.NewSectionReader(t.handle, 0, t.size)); err != nil && ctx.Err() == nil {
		f.report.cutShort(file.path, err)
	}
}

func (t *tail) moveTo(offset int64) { t.done, t.mark = offset, t.before(offset) }

func (t *tail) before(offset int64) []byte {
	text := make([]byte, min(offset, markBytes))
	n, _ := t.handle.ReadAt(text, offset-int64(len(text))) // short, if it was truncated
	return text[:n]
}

// lineEnd returns where the last whole line before an offset ends.
func (t *tail) lineEnd(offset int64) int64 {
	for at := offset; at > max(t.done, offset-maxReach); at -= markBytes {
		if i := bytes.LastIndexByte(t.before(at), '\n'); i >= 0 {
			return max(0, at-markBytes) + int64(i) + 1
		}
	}
	return max(t.done, offset-maxReach)
}
