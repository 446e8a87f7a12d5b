package index

import (
	"encoding/binary"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const version = 1

// A Cache is a folder of indexes. Each is a manifest and a file of pages, named
// after the log's inode so that they survive a rename.
type Cache struct {
	Dir string
	// Limit is the most bytes that it may take.
	Limit int64
	// SegmentSize is the text that one set of filters covers.
	SegmentSize int64
}

// A state changes whenever a file is written to, even if its modification time is put back.
type state struct{ Size, Modified, Changed int64 }

type manifest struct {
	Version int
	Path    string
	// Proven is the state in which every segment was compared with the log; zero if there is none.
	Proven   state
	Segments []segment
}

// Worthwhile tells whether a log of this size gets an index. A smaller one is read as quickly.
func (c Cache) Worthwhile(size int64) bool { return c.Limit > 0 && size >= c.SegmentSize/16 }

// divide leaves out an end that is not worthwhile.
func (c Cache) divide(size int64) (segments []segment) {
	for from := int64(0); c.Worthwhile(size - from); from += c.SegmentSize {
		segments = append(segments, segment{From: from, Size: min(c.SegmentSize, size-from)})
	}
	return segments
}

func (c Cache) offset(s segment, page int64) int64 {
	return (s.From/c.SegmentSize*pagesFor(c.SegmentSize) + page) * pageBytes
}

func (c Cache) manifestPath(name string) string { return filepath.Join(c.Dir, name+".json") }
func (c Cache) pagesPath(name string) string    { return filepath.Join(c.Dir, name+".pages") }

// manifest returns an empty one in place of any that is missing, damaged or of another version.
func (c Cache) manifest(name string) (m manifest) {
	text, _ := os.ReadFile(c.manifestPath(name))
	if json.Unmarshal(text, &m) != nil || m.Version != version {
		return manifest{}
	}
	for i, s := range m.Segments {
		if s.From != int64(i)*c.SegmentSize || s.Size <= 0 || s.Size > c.SegmentSize {
			return manifest{}
		}
	}
	return m
}

// A Span is the bytes of a log from From up to To.
type Span struct{ From, To int64 }

// Unlikely returns, in order, the spans of a log in which the ID's last key does not end.
// Unless certain, the log has changed since it was indexed. It has most likely
// only grown, but nothing short of reading those spans can prove that.
func (c Cache) Unlikely(path string, info fs.FileInfo, id string) (spans []Span, certain bool) {
	wanted := slices.Collect(keys([]byte(id)))
	if len(wanted) == 0 || !c.Worthwhile(info.Size()) {
		return nil, false
	}
	name, now := identify(path, info)
	m := c.manifest(name)
	pages, err := os.Open(c.pagesPath(name))
	if err != nil {
		return nil, false
	}
	defer pages.Close()
	page := make([]byte, pageBytes)
	for _, s := range m.Segments {
		likely := c.holding(pages, s, wanted[len(wanted)-1], page)
		if len(wanted) > 1 { // some IDs differ only at their start, which may lie in the block before
			first := c.holding(pages, s, wanted[0], page)
			likely &= first | first<<1 | 1
		}
		for block := range int64(blocks) {
			span := Span{s.From + block*s.blockSize(), s.From + min(s.Size, (block+1)*s.blockSize())}
			switch last := len(spans) - 1; {
			case likely>>block&1 == 1 || span.From >= span.To:
			case last >= 0 && spans[last].To == span.From:
				spans[last].To = span.To
			default:
				spans = append(spans, span)
			}
		}
	}
	return spans, m.Proven == now
}

// holding returns the blocks of a segment that may hold a key.
func (c Cache) holding(pages *os.File, s segment, key uint64, page []byte) uint64 {
	number, rows := s.locate(key)
	if _, err := pages.ReadAt(page, c.offset(s, number)); err != nil || !s.sound(number, page) {
		return everyBlock
	}
	holding := everyBlock
	for _, row := range rows {
		holding &= binary.LittleEndian.Uint64(page[row:])
	}
	return holding
}
