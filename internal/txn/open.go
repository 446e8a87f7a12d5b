package txn

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
)

const magicBytes = 8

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

// A sharedLog is opened by its first section and closed by its last, so that a
// rotation between them loses nothing.
type sharedLog struct {
	file  *logFile
	users atomic.Int64
	begun atomic.Bool

	once   sync.Once
	err    error
	handle *os.File
	// decode is nil for plain text.
	decode decoder
	// assumed has the notes on the times that timesBefore has read.
	assumed []string
}

func (l *sharedLog) open() error {
	l.once.Do(func() {
		// Without blocking, in case a pipe has taken the file's place.
		if l.handle, l.err = os.OpenFile(l.file.path, os.O_RDONLY|syscall.O_NONBLOCK, 0); l.err == nil {
			l.decode, l.err = decoderFor(l.handle)
		}
	})
	return l.err
}

func (l *sharedLog) ReadAt(into []byte, offset int64) (int, error) {
	return l.handle.ReadAt(into, offset)
}

// unchanged tells whether the open file is as it was listed.
func (l *sharedLog) unchanged() bool {
	now, err := l.handle.Stat()
	return err == nil && os.SameFile(now, l.file.info) && now.Size() == l.file.info.Size() && now.ModTime().Equal(l.file.modified)
}

// divide adds the sections of a stretch of the log.
func (l *sharedLog) divide(sections []section, from, to, size int64) []section {
	for ; from < to; from += size {
		sections = append(sections, section{l, from, min(from+size, to)})
		l.users.Add(1)
	}
	return sections
}

func (l *sharedLog) release() {
	if l.users.Add(-1) == 0 {
		l.close()
	}
}

func (l *sharedLog) close() {
	if l.handle != nil {
		_ = l.handle.Close()
	}
}

func decoderFor(file io.ReaderAt) (decoder, error) {
	var first [magicBytes]byte
	n, _ := file.ReadAt(first[:], 0) // the scan meets any error again
	for _, encoding := range encodings {
		if !bytes.HasPrefix(first[:n], []byte(encoding.magic)) {
			continue
		}
		if encoding.decode == nil {
			return nil, fmt.Errorf("it is a %s file; unpack it to text first", encoding.name)
		}
		return encoding.decode, nil
	}
	return nil, nil
}
