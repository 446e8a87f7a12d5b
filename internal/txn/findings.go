package txn

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxRecords   = 10_000
	maxTextBytes = 32 << 20
	maxProblems  = 100
)

var errFull = fmt.Errorf("the search stopped at its limit of %d records or %d MiB of them; give a longer ID or fewer logs", maxRecords, maxTextBytes>>20)

// A place names a record. One entry has several parts if it is a batch.
type place struct {
	file   *logFile
	offset int64
	part   int
}

// findings collects what the workers find.
type findings struct {
	files atomic.Int64

	mu        sync.Mutex
	records   map[place]parsed
	textBytes int
	problems  []string
	unlisted  int
}

func (f *findings) add(at place, record parsed) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, seen := f.records[at]; seen { // it straddles two sections
		return nil
	}
	if len(f.records) == maxRecords || f.textBytes > maxTextBytes {
		return errFull
	}
	if f.records == nil {
		f.records = map[place]parsed{}
	}
	f.records[at] = record
	f.textBytes += len(record.Text)
	return nil
}

func (f *findings) problem(text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case slices.Contains(f.problems, text):
	case len(f.problems) == maxProblems:
		f.unlisted++
	default:
		f.problems = append(f.problems, text)
	}
}

func (f *findings) unreadable(path string, err error) {
	text := fmt.Sprintf("%s was not searched: %v", path, cause(err))
	if errors.Is(err, fs.ErrPermission) {
		text += "; run as a user who may read it"
	}
	f.problem(text)
}

func (f *findings) cutShort(path string, err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		f.problem(path + " is cut off, and was searched up to the cut; if it is still being written, search again")
		return
	}
	f.problem(fmt.Sprintf("%s was searched only in part: %v; look for a sound copy", path, cause(err)))
}

func cause(err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		return inPath.Err
	}
	return err
}

func (f *findings) result(id string) Result {
	result := Result{ID: id, Files: int(f.files.Load()), Problems: slices.Sorted(slices.Values(f.problems))}
	if f.unlisted > 0 {
		result.Problems = append(result.Problems, fmt.Sprintf("%d more files were not searched in full", f.unlisted))
	}
	places := slices.SortedFunc(maps.Keys(f.records), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.file.order, b.file.order), cmp.Compare(a.offset, b.offset), cmp.Compare(a.part, b.part))
	})
	noted := map[string][]string{}
	for _, at := range places {
		record := f.records[at]
		result.Records = append(result.Records, record.Record)
		for _, note := range record.notes() {
			noted[note] = append(noted[note], filepath.Base(record.File))
		}
	}
	slices.SortStableFunc(result.Records, func(a, b Record) int { return compareTimes(a.Time, b.Time) })
	for _, note := range slices.Sorted(maps.Keys(noted)) {
		result.Notes = append(result.Notes, someOf(noted[note])+": "+note)
	}
	return result
}

// compareTimes puts unknown times last.
func compareTimes(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

func someOf(names []string) string {
	const most = 3
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
