package txn

import (
	"context"
	"errors"
	"io"
)

const (
	pageSize = 64 << 10
	// historySize covers a record's reach both ways from anywhere in a block.
	historySize = 2*maxReach + 2*blockSize
	// shortStream is how much of a stream may be read without a turn.
	shortStream = 1 << 20
)

// A history lets a stream be read like a file, near the furthest point read.
type history struct {
	source io.Reader
	pages  [historySize / pageSize][]byte // a ring
	end    int64
	err    error

	// turns has a place for each history that may be full.
	turns     chan struct{}
	cancelled <-chan struct{}
	hasTurn   bool
}

func (h *history) takeTurn() {
	if h.hasTurn {
		return
	}
	select {
	case h.turns <- struct{}{}:
		h.hasTurn = true
	case <-h.cancelled:
		h.err = context.Canceled
	}
}

func (h *history) close() {
	if h.hasTurn {
		<-h.turns
	}
}

func (h *history) page(offset int64) []byte {
	page := &h.pages[offset%historySize/pageSize]
	if *page == nil {
		*page = make([]byte, pageSize)
	}
	return (*page)[offset%pageSize:]
}

func (h *history) ReadAt(into []byte, offset int64) (n int, err error) {
	if offset >= shortStream {
		h.takeTurn()
	}
	for h.err == nil && h.end < offset+int64(len(into)) {
		var read int
		read, h.err = h.source.Read(h.page(h.end))
		h.end += int64(read)
	}
	if offset < h.end-historySize {
		return 0, errors.New("a record reaches too far back")
	}
	for n < len(into) && offset < h.end {
		page := h.page(offset)
		copied := copy(into[n:], page[:min(int64(len(page)), h.end-offset)])
		n, offset = n+copied, offset+int64(copied)
	}
	if n < len(into) {
		return n, h.err
	}
	return n, nil
}
