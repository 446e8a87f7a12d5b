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

func find(ctx context.Context, logs []string, text string, size int64, block int) (Result, error) {
	id, err := parseID(text)
	if err != nil {
		return Result{}, err
	}
	s := &search{id: id, streams: make(chan struct{}, maxStreams)}
	sections := divide(listFiles(ctx, logs, &s.found), size)

	workers, working := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() error { return s.work(working, sections, make([]byte, block+2*id.margin())) })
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
	streams chan struct{}
	found   findings
}

// A section is one worker's share of a log.
type section struct {
	log      *sharedLog
	from, to int64
}

func divide(files []*logFile, size int64) <-chan section {
	var sections []section
	for _, file := range files {
		log := &sharedLog{file: file}
		for from := int64(0); from == 0 || from < file.size; from += size {
			sections = append(sections, section{log, from, from + size})
			log.users.Add(1)
		}
		sections[len(sections)-1].to = math.MaxInt64 // it may have grown
	}
	queue := make(chan section, len(sections))
	for _, next := range sections {
		queue <- next
	}
	close(queue)
	return queue
}

// work empties the queue even once the search is over, to close what is open.
func (s *search) work(ctx context.Context, sections <-chan section, block []byte) (full error) {
	for next := range sections {
		if ctx.Err() == nil && full == nil {
			full = s.searchSection(ctx, next, block)
		}
		next.log.release()
	}
	return full
}

// searchSection notes any problem, and fails only with errFull.
func (s *search) searchSection(ctx context.Context, part section, block []byte) error {
	log := part.log
	if err := log.open(); err != nil {
		s.found.unreadable(log.file.path, err)
		return nil
	}
	if part.from == 0 {
		s.found.files.Add(1)
	}
	if log.decode != nil { // a stream has one reader
		if part.from > 0 {
			return nil
		}
		part.to = math.MaxInt64
	}
	err := s.collect(ctx, part, block)
	if errors.Is(err, errFull) {
		return err
	}
	if err != nil && ctx.Err() == nil {
		s.found.cutShort(log.file.path, err)
	}
	return nil
}

func (s *search) collect(ctx context.Context, part section, block []byte) error {
	log := part.log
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
	records := gatherer{source: source, ends: map[string]int64{}}
	return scan(ctx, source, part.from, part.to, block, s.id, func(offset int64) error {
		entry, ok := records.around(offset)
		if !ok {
			return nil
		}
		for i, record := range parseEntry(entry, s.id, log.file) {
			if err := s.found.add(place{log.file, entry.start, i}, record); err != nil {
				return err
			}
		}
		return nil
	})
}
