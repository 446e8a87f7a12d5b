package txn

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
)

type decoder func(io.Reader) (io.Reader, error)

// encodings are told by a file's first bytes. Those with no decoder hide their
// text from a search, and so must be reported.
var encodings = []struct {
	magic, name string
	decode      decoder
}{
	{"\x1f\x8b", "gzip", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(bufio.NewReaderSize(r, 64<<10)) }},
	{"BZh", "bzip2", func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	{"\xff\xfe", "UTF-16", fromUTF16},
	{"\xfe\xff", "UTF-16", fromUTF16},
	{"\x28\xb5\x2f\xfd", "zstd", nil},
	{"\xfd7zXZ", "xz", nil},
	{"\x04\x22\x4d\x18", "lz4", nil},
	{"PK\x03\x04", "zip", nil},
	{"LPKSHHRH", "systemd journal", nil},
}

func fromUTF16(r io.Reader) (io.Reader, error) {
	return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(r), nil
}

type openedLog struct {
	file   *logFile
	handle *os.File
	// decode is nil for plain text, which can be read in sections.
	decode decoder
	users  atomic.Int64
}

func openLog(file *logFile) (*openedLog, error) {
	handle, err := os.Open(file.path)
	if err != nil {
		return nil, err
	}
	log := &openedLog{file: file, handle: handle}
	var first [8]byte
	n, _ := handle.ReadAt(first[:], 0) // the scan meets any error again
	for _, encoding := range encodings {
		if !bytes.HasPrefix(first[:n], []byte(encoding.magic)) {
			continue
		}
		if log.decode = encoding.decode; log.decode == nil {
			_ = handle.Close()
			return nil, fmt.Errorf("it is a %s file; unpack it to text first", encoding.name)
		}
	}
	return log, nil
}

func (l *openedLog) release() {
	if l.users.Add(-1) == 0 {
		_ = l.handle.Close()
	}
}

const (
	pageSize = 64 << 10
	// historySize covers a record's reach both ways from anywhere in a block.
	historySize = 2*maxReach + 2*blockSize
)

// A history lets a stream be read like a file, near the furthest point read.
type history struct {
	source io.Reader
	pages  [historySize / pageSize][]byte // a ring
	end    int64
	err    error
}

func (h *history) page(offset int64) []byte {
	page := &h.pages[offset%historySize/pageSize]
	if *page == nil {
		*page = make([]byte, pageSize)
	}
	return (*page)[offset%pageSize:]
}

func (h *history) ReadAt(into []byte, offset int64) (n int, err error) {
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
