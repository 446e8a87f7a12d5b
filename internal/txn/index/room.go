package index

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A Log is a file of plain text.
type Log struct {
	Path string
	Info fs.FileInfo
}

// A Summary says what an update left in the cache.
type Summary struct {
	Files      int      `json:"files"`
	LogBytes   int64    `json:"log_bytes"`
	IndexBytes int64    `json:"index_bytes"`
	Problems   []string `json:"problems"`
}

// Update indexes as many of the logs as fit, the newest first. One process does so at a time.
func (c Cache) Update(ctx context.Context, logs []Log, how Update) (Summary, error) {
	summary := Summary{Problems: []string{}}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return summary, err
	}
	lock := flock.New(filepath.Join(c.Dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return summary, err
	}
	defer lock.Close()

	slices.SortFunc(logs, func(a, b Log) int { return b.Info.ModTime().Compare(a.Info.ModTime()) })
	room, kept := c.Limit, map[string]bool{}
	fitting := slices.DeleteFunc(slices.Clone(logs), func(log Log) bool {
		need := c.bytesFor(log.Info.Size()) + log.Info.Size()/c.SegmentSize*manifestPerSegment + pageBytes
		if need > room {
			return true
		}
		name, _ := identify(log.Path, log.Info)
		room, kept[name] = room-need, true
		return false
	})
	if left := len(logs) - len(fitting); left > 0 {
		summary.Problems = append(summary.Problems, fmt.Sprintf("the index has no room for %d of the logs, which are searched without it; raise log_index_mib", left))
	}
	c.evict(kept, room)
	for _, log := range fitting {
		switch err := c.update(ctx, log.Path, how); {
		case ctx.Err() != nil:
			return summary, ctx.Err()
		case errors.Is(err, io.EOF):
			summary.Problems = append(summary.Problems, log.Path+" was truncated while it was indexed; index it again")
		case err != nil:
			summary.Problems = append(summary.Problems, fmt.Sprintf("%s was not indexed: %v; it is searched without an index", log.Path, err))
		default:
			summary.Files++
			summary.LogBytes += log.Info.Size()
			summary.IndexBytes += c.bytesFor(log.Info.Size())
		}
	}
	return summary, nil
}

const manifestPerSegment = 80

// evict keeps, of the other indexes, those that fit in room and whose logs are still there.
func (c Cache) evict(kept map[string]bool, room int64) {
	entries, _ := os.ReadDir(c.Dir) // what cannot be listed cannot be removed either
	for _, entry := range entries {
		name, isPages := strings.CutSuffix(entry.Name(), ".pages")
		pages, err := entry.Info()
		if !isPages || kept[name] || err != nil {
			continue
		}
		m := c.manifest(name)
		size := pages.Size() + int64(len(m.Segments))*manifestPerSegment + pageBytes
		if info, err := os.Stat(m.Path); err == nil && size <= room && pages.Size() <= c.bytesFor(info.Size()) {
			if now, _ := identify(m.Path, info); now == name {
				room -= size
				continue
			}
		}
		_, _ = os.Remove(c.manifestPath(name)), os.Remove(c.pagesPath(name))
	}
}
