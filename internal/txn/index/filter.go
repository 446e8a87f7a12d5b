// Package index remembers which blocks of a log may hold an ID.
//
// A log is divided into segments of 64 blocks, and each block has a Bloom filter
// of its keys. A segment's filters lie side by side, one bit of each in a row, so
// one small page answers for all 64. A page carries a checksum that ties it to
// the text it was made from, and one that fails it rules nothing out.
package index

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
)

const (
	blocks    = 64
	pageBytes = 1024
	pageRows  = pageBytes/8 - 1
	probes    = 4
	// perMille is the filters' share of the text.
	perMille = 27

	keyBytes = 8
	// shortestRun keeps the middle groups of a UUID from taking room.
	shortestRun = 5

	everyBlock = ^uint64(0)
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// inRun marks letters and digits, and inKey those with dash and underscore.
var inRun, inKey = func() (run, key [256]uint8) {
	for c := range 256 {
		if c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' {
			run[c], key[c] = 1, 1
		}
	}
	key['-'], key['_'] = 1, 1
	return run, key
}()

// keys yields a hash of the last eight bytes, case aside, wherever a run of
// letters and digits ends, or text does. The ends are used because an ID always
// ends a run, but may follow an escape such as %3D without a break.
func keys(text []byte) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		const wholeRun, wholeKey = (1<<shortestRun - 1) << 1, (1<<keyBytes - 1) << 1
		var run, key uint // a bit for each byte behind
		for i := 0; i <= len(text); i++ {
			var c byte
			if i < len(text) {
				c = text[i]
			}
			run, key = run<<1|uint(inRun[c]), key<<1|uint(inKey[c])
			if (run&(wholeRun|1)^wholeRun)|(^key&wholeKey) == 0 && !yield(mix(binary.LittleEndian.Uint64(text[i-keyBytes:])|0x2020202020202020)) {
				return
			}
		}
	}
}

func mix(x uint64) uint64 {
	x = (x ^ x>>32) * 0x9e3779b97f4a7c15
	x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	return x ^ x>>32
}

// A segment is a stretch of a log. Sum is that of its text, with the bytes before it that its keys take in.
type segment struct {
	From, Size int64
	Sum        uint64
}

func (s segment) blockSize() int64 { return (s.Size + blocks - 1) / blocks }

func pagesFor(size int64) int64 { return max(1, size*perMille/1000/pageBytes) }

// locate returns a key's page, and the offsets of its rows there.
func (s segment) locate(key uint64) (page int64, rows [probes]int) {
	page = int64(key >> 32 * uint64(pagesFor(s.Size)) >> 32)
	for i := range rows {
		rows[i] = int(key>>(8*i)&0xff) % pageRows * 8
	}
	return page, rows
}

func (s segment) seal(number int64, page []byte) uint64 {
	return mix(mix(mix(mix(uint64(s.From))+uint64(s.Size))+uint64(number))+s.Sum) ^ uint64(crc32.Checksum(page[:pageRows*8], castagnoli))
}

// A builder makes one segment's pages.
type builder struct {
	segment
	pages []byte
	// always marks the blocks that no ID rules out.
	always uint64
}

func (b *builder) add(block int, text []byte) {
	for key := range keys(text) {
		page, rows := b.locate(key)
		for _, row := range rows {
			b.pages[int(page)*pageBytes+row+block/8] |= 1 << (block % 8)
		}
	}
}

func (b *builder) finish() []byte {
	for number := range pagesFor(b.Size) {
		page := b.pages[number*pageBytes:][:pageBytes]
		for row := 0; row < pageRows*8; row += 8 {
			binary.LittleEndian.PutUint64(page[row:], binary.LittleEndian.Uint64(page[row:])|b.always)
		}
		binary.LittleEndian.PutUint64(page[pageRows*8:], b.seal(number, page))
	}
	return b.pages
}

func (s segment) sound(number int64, page []byte) bool {
	return binary.LittleEndian.Uint64(page[pageRows*8:]) == s.seal(number, page)
}
