package sources

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/sources/reading"
)

const (
	// secondReading is the longest wait for the reading that gives the first rates.
	secondReading = time.Second
	firstBackoff  = 500 * time.Millisecond
	// longestBackoff is short, since a source that comes back in an outage is wanted at once.
	longestBackoff = 8 * time.Second
	longestRest    = time.Minute
	// grace is how late a reading may be, beyond its usual length, before the one before is too old.
	grace = 3 * time.Second
)

// supervise reads one source until the watcher ends, one reading at a time.
func (w *Watcher) supervise(f *feed) {
	if f.link != nil {
		w.follow(f)
		return
	}
	defer f.Close()
	failures, patience := 0, time.Duration(0)
	for round := 0; w.ctx.Err() == nil; round++ {
		began := time.Now()
		result, err := w.readOnce(f, patience)
		if w.ctx.Err() != nil {
			return
		}
		took := time.Since(began)
		period := max(result.Interval, 2*took, min(time.Duration(f.rest)*took, longestRest))
		switch {
		case err != nil:
			failures++
			period, patience = took+backoff(failures, result.Interval), 0
		case result.Warming:
			failures, patience = 0, grace+2*took
			period = max(min(result.Interval, secondReading), 2*took)
		default:
			failures, patience = 0, grace+2*took
			if period > 2*result.Interval && period > 2*time.Second {
				result.Notes = append(result.Notes, fmt.Sprintf("a reading takes %s, so it is read every %s", took.Round(10*time.Millisecond), plain.Duration(period)))
			}
		}
		w.accept(f, result, err, max(period, result.Interval), err != nil || !result.Warming || round > 0)
		sleep(w.ctx, period-time.Since(began))
	}
}

// readOnce lets a slow reading finish, but withdraws the one before after patience.
func (w *Watcher) readOnce(f *feed, patience time.Duration) (reading.Reading, error) {
	if patience == 0 {
		return f.Read(w.ctx)
	}
	withdrawn := make(chan struct{})
	overdue := time.AfterFunc(patience, func() {
		defer close(withdrawn)
		w.mu.Lock()
		defer w.mu.Unlock()
		f.fail(fleet.SourceStale, fmt.Errorf("no answer for %s; check its load and the network", plain.Duration(patience)))
		w.take(f, readingOfDown(f), false)
	})
	defer func() {
		if !overdue.Stop() {
			<-withdrawn
		}
	}()
	return f.Read(w.ctx)
}

// readingOfDown has only the targets that a silent source itself was, as down.
func readingOfDown(f *feed) *reading.Reading {
	var parts []reading.Part
	for _, e := range f.entries {
		for i, part := range e.parts {
			if e.feeds[i] == f && part.Kind == "" && part.Instance != "" {
				down := *part
				down.Set(reading.Up, 0)
				parts = append(parts, down)
			}
		}
	}
	return &reading.Reading{Parts: parts}
}

// backoff doubles with each failure, and is spread so that consoles do not retry in step.
func backoff(failures int, interval time.Duration) time.Duration {
	longest := min(min(firstBackoff, interval)<<min(failures, 10), max(longestBackoff, 2*interval))
	return longest/2 + rand.N(longest/2+1)
}

// take merges a reading, whose status has been set, and passes it on.
func (w *Watcher) take(f *feed, r *reading.Reading, settles bool) {
	now := time.Now()
	w.model.merge(f, r, now)
	if settles {
		f.settle()
	}
	if f.tell != nil {
		f.tell(r, now)
	}
	signal(w.dirty)
}

func (w *Watcher) accept(f *feed, result reading.Reading, err error, period time.Duration, settles bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.take(f, &result, settles)
	f.status.Notes, f.status.Unread = slices.Concat(w.packNotes, result.Notes), result.Unread
	if err != nil {
		f.status.Interval = result.Interval
		f.fail(fleet.SourceDown, err)
		return
	}
	f.status.SeenAt, f.status.Interval, f.status.Packs = result.At, period, result.Packs
	if len(result.Packs) == 0 {
		f.status.Notes = append(f.status.Notes, "it has no metrics that a pack recognises")
	}
	switch {
	case result.Stale != nil:
		f.fail(fleet.SourceStale, result.Stale)
	case result.Flaw != nil:
		f.fail(fleet.SourcePartial, result.Flaw)
	default:
		f.status.State, f.status.Error = fleet.SourceOK, ""
	}
}
