package txn

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spillway-console/spillway/internal/txn/index"
)

// Index brings the index of the local files up to date. It tells progress, one
// call at a time, how many bytes of logs are done.
func (l *Logs) Index(ctx context.Context, progress func(done, total int64)) (index.Summary, error) {
	return l.update(ctx, false, progress)
}

// KeepIndexed has the index follow the local files until ctx ends, on a quarter of one core.
func (l *Logs) KeepIndexed(ctx context.Context) {
	for pause := 5 * time.Second; len(l.globs) > 0 && l.index.Limit > 0; pause = time.Minute {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			_, _ = l.update(ctx, true, func(int64, int64) {}) // a search does without
		}
	}
}

func (l *Logs) update(ctx context.Context, gentle bool, progress func(done, total int64)) (index.Summary, error) {
	if l.index.Limit == 0 {
		return index.Summary{}, errors.New("the index is turned off; raise log_index_mib")
	}
	var (
		listing     report
		logs        []index.Log
		mu          sync.Mutex
		done, total int64
	)
	for _, file := range listFiles(ctx, l.globs, &listing) {
		if !l.index.Worthwhile(file.info.Size()) {
			continue
		}
		log := sharedLog{file: file}
		if err := log.open(); err != nil {
			listing.problem(fmt.Sprintf("%s was not indexed: %v", file.path, cause(err)))
		} else if log.decode == nil {
			logs, total = append(logs, index.Log{Path: file.path, Info: file.info}), total+file.info.Size()
		}
		log.close()
	}
	summary, err := l.index.Update(ctx, logs, index.Update{Opaque: hasFragments, Gentle: gentle, Progress: func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		done += bytes
		progress(min(done, total), total)
	}})
	if summary.Problems = append(summary.Problems, listing.coverage().Problems...); err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the index cannot be written: %w; set XDG_CACHE_HOME to a folder with room", err)
	}
	return summary, err
}
