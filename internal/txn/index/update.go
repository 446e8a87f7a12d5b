package index

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"
)

// An Update says how to bring indexes up to date.
type Update struct {
	// Opaque tells whether a block may hold an ID that its bytes do not show.
	Opaque func(block []byte) bool
	// Gentle uses a quarter of one core, and does not read again what it has of a log that is being written.
	Gentle bool
	// Progress is told of each stretch of text that is done, from several goroutines.
	Progress func(bytes int64)
}

// atRest is how long a log must be left alone before a gentle update proves its index.
const atRest = time.Minute

// update indexes what is new in a log, and what has changed.
func (c Cache) update(ctx context.Context, path string, how Update) error {
	log, err := os.Open(path)
	if err != nil {
		return err
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return err
	}
	name, now := identify(path, info)
	old := c.manifest(name)
	if how.Gentle && old.Proven == now {
		return nil
	}
	pages, err := os.OpenFile(c.pagesPath(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer pages.Close()

	m := manifest{Version: version, Path: path, Segments: c.divide(now.Size)}
	prove := !how.Gentle || time.Since(info.ModTime()) > atRest
	if prove {
		m.Proven = now
		outlastTick(now)
	}
	var workers errgroup.Group
	if workers.SetLimit(4); how.Gentle {
		workers.SetLimit(1)
	}
	for i := range m.Segments {
		s := &m.Segments[i]
		if i < len(old.Segments) && old.Segments[i].Size == s.Size {
			if s.Sum = old.Segments[i].Sum; !prove {
				continue
			}
		}
		workers.Go(func() error { return c.refresh(ctx, log, pages, s, how) })
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	if err := pages.Truncate(c.bytesFor(now.Size)); err != nil {
		return err
	}
	text, _ := json.Marshal(m) // it has only numbers and text
	return os.WriteFile(c.manifestPath(name), text, 0o600)
}

// outlastTick waits until a further write could not get the same time as the last one.
func outlastTick(s state) {
	tick := 25 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	time.Sleep(min(tick, tick-time.Since(time.Unix(0, s.Changed))))
}

func (c Cache) bytesFor(size int64) (bytes int64) {
	for _, s := range c.divide(size) {
		bytes += pagesFor(s.Size) * pageBytes
	}
	return bytes
}

// refresh makes a segment's pages, unless they are sound and its text is the same.
func (c Cache) refresh(ctx context.Context, log, pages *os.File, s *segment, how Update) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer func(began time.Time) {
		if how.Progress(s.Size); how.Gentle {
			time.Sleep(min(3*time.Since(began), time.Second))
		}
	}(time.Now())
	b := builder{segment: *s, pages: make([]byte, pagesFor(s.Size)*pageBytes)}
	if c.intact(pages, *s, b.pages) {
		if sum, err := s.read(log, func(int, []byte, []byte) {}); err != nil || sum == s.Sum {
			return err
		}
	}
	clear(b.pages)
	sum, err := s.read(log, func(block int, text, around []byte) {
		if b.add(block, text); how.Opaque(around) {
			b.always |= 1 << block
		}
	})
	if err != nil {
		return err
	}
	s.Sum, b.Sum = sum, sum
	_, err = pages.WriteAt(b.finish(), c.offset(*s, 0))
	return err
}

func (c Cache) intact(pages *os.File, s segment, buffer []byte) bool {
	_, err := pages.ReadAt(buffer, c.offset(s, 0))
	for number := range pagesFor(s.Size) {
		if err != nil || !s.sound(number, buffer[number*pageBytes:]) {
			return false
		}
	}
	return true
}

// read visits each block, as the text that its keys come from and with more of what lies before, and returns their sum.
func (s segment) read(log io.ReaderAt, visit func(block int, text, around []byte)) (uint64, error) {
	const lead = 64
	sum, buffer := xxhash.New(), make([]byte, lead+s.blockSize())
	for block, from := 0, s.From; from < s.From+s.Size; block, from = block+1, from+s.blockSize() {
		base := max(0, from-lead)
		around := buffer[:min(from+s.blockSize(), s.From+s.Size)-base]
		if _, err := log.ReadAt(around, base); err != nil {
			return 0, err
		}
		_, _ = sum.Write(around) // it cannot fail
		visit(block, around[max(0, from-base-keyBytes+1):], around)
	}
	return sum.Sum64(), nil
}
