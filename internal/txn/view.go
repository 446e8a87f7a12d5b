package txn

import (
	"io"
	"os"
	"runtime/debug"
)

const (
	// hugePage is the alignment at which a file is mapped most cheaply.
	hugePage = 2 << 20
	// mapBytes is how much a worker has mapped at once. It counts as the process's memory.
	mapBytes = 2 * hugePage
)

// A viewer shows stretches of a source. It maps a large file into memory, since
// copying its bytes would take longer than searching them.
type viewer struct {
	source io.ReaderAt
	buffer []byte
	// file is nil for a source that is not to be mapped.
	file *os.File
	size int64
	// mapped is the file from base on.
	mapped []byte
	base   int64
}

func newViewer(source io.ReaderAt, buffer []byte) *viewer {
	v := &viewer{source: source, buffer: buffer}
	if log, ok := source.(*sharedLog); ok {
		v.file, v.size = log.handle, log.file.info.Size()
	}
	return v
}

// show calls look with up to size bytes at an offset. Its error is that of ReadAt.
func (v *viewer) show(offset int64, size int, look func([]byte)) error {
	end := offset + int64(size)
	if v.file != nil && end <= v.size && end > v.base+int64(len(v.mapped)) {
		v.close()
		v.base = offset &^ (hugePage - 1)
		v.mapped = mapFile(v.file, v.base, int(min(v.size-v.base, mapBytes)))
	}
	if end <= v.base+int64(len(v.mapped)) && withoutFault(look, v.mapped[offset-v.base:end-v.base]) {
		return nil
	}
	n, err := v.source.ReadAt(v.buffer[:size], offset)
	look(v.buffer[:n])
	return err
}

func (v *viewer) close() {
	if v.mapped != nil {
		unmapFile(v.mapped)
		v.mapped = nil
	}
}

// withoutFault returns false if the file was truncated under its mapping, or the disk failed.
func withoutFault(look func([]byte), mapped []byte) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if _, fault := cause.(interface{ Addr() uintptr }); !fault {
				panic(cause)
			}
		}
	}()
	look(mapped)
	return true
}
