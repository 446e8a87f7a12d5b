// Package txn finds the log records of one transaction.
//
// A search has three stages, each dearer than the last and run on less: scan
// finds the ID's bytes, gather takes the lines of the record around them, and
// parse reads that record's time, service and message.
package txn

import (
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Result is what a search found.
type Result struct {
	// ID is what was searched for: of a traceparent, its trace ID.
	ID string
	// Records are in time order. Those with no time come last, in file order.
	Records []Record
	// Files counts the files that were searched, in whole or in part.
	Files int
	// Problems say what could not be searched. With any, records may be missing.
	Problems []string
	// Notes say what was assumed, such as a zone.
	Notes []string
}

// A Record is one log entry, with its stack trace. No field is safe for a
// terminal as it stands.
type Record struct {
	// Time is zero if the record has none.
	Time          time.Time
	Service, File string
	// Level is TRACE, DEBUG, INFO, WARN, ERROR, FATAL or empty.
	Level string
	// Message is one line. Detail holds the further lines, such as a stack
	// trace, without the wrapping of a container runtime or of JSON.
	Message, Detail string
	// Text is the whole record as it was logged.
	Text string
}

const (
	maxWorkers = 8
	// maxStreams bounds the compressed files open at once, since each keeps a history.
	maxStreams = 3
	// sectionSize is the share of a plain file that one worker takes.
	sectionSize = 16 << 20
)

// Find searches logs, which are absolute globs, files or folders. It fails only
// with ErrBadID, or when ctx ends.
func Find(ctx context.Context, logs []string, id string) (Result, error) {
	return find(ctx, logs, id, sectionSize, blockSize)
}

func find(ctx context.Context, logs []string, text string, section int64, block int) (Result, error) {
	id, err := parseID(text)
	if err != nil {
		return Result{}, err
	}
	s := &search{id: id, section: section, streams: make(chan struct{}, maxStreams)}
	s.blocks.New = func() any { return new(make([]byte, block+2*id.margin())) }
	files := listFiles(ctx, logs, &s.found)

	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkers))
	for _, file := range files {
		if working.Err() != nil {
			break
		}
		s.start(working, workers, file)
	}
	if errors.Is(workers.Wait(), errFull) {
		s.found.problem(errFull.Error())
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	return s.found.result(id.text), nil
}

type search struct {
	id      *transactionID
	section int64
	blocks  sync.Pool
	streams chan struct{}
	found   findings
}

// start hands a file to the workers. It stays open until its last section is
// done, so that a rotation meanwhile loses nothing.
func (s *search) start(ctx context.Context, workers *errgroup.Group, file *logFile) {
	log, err := openLog(file)
	if err != nil {
		s.found.unreadable(file.path, err)
		return
	}
	s.found.files++
	sections := int64(1)
	if log.decode == nil {
		sections = max(1, (file.size+s.section-1)/s.section)
	}
	log.users.Store(sections)
	for i := range sections {
		from, to := i*s.section, (i+1)*s.section
		if i == sections-1 {
			to = math.MaxInt64
		}
		workers.Go(func() error {
			defer log.release()
			err := s.searchSection(ctx, log, from, to)
			if err == nil || errors.Is(err, errFull) {
				return err
			}
			if ctx.Err() == nil {
				s.found.cutShort(file.path, err)
			}
			return nil
		})
	}
}

func (s *search) searchSection(ctx context.Context, log *openedLog, from, to int64) error {
	var source io.ReaderAt = log.handle
	if log.decode != nil {
		s.streams <- struct{}{}
		defer func() { <-s.streams }()
		decoded, err := log.decode(log.handle)
		if err != nil {
			return err
		}
		source = &history{source: decoded}
	}
	block := s.blocks.Get().(*[]byte)
	defer s.blocks.Put(block)
	records := gatherer{source: source, ends: map[string]int64{}}
	return scan(ctx, source, from, to, *block, s.id, func(offset int64) error {
		entry, ok := records.around(offset)
		if !ok {
			return nil
		}
		for part, record := range parseEntry(entry, s.id, log.file) {
			if err := s.found.add(place{log.file, entry.start, part}, record); err != nil {
				return err
			}
		}
		return nil
	})
}
