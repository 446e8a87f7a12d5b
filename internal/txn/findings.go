package txn

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spillway-console/spillway/internal/plain"
)

const (
	maxRecords = 10_000
	// Once the records hold maxTextBytes, each further one keeps only stubBytes of its text.
	maxTextBytes = 12 << 20
	stubBytes    = 400
)

// A place names a record. One entry has several parts if it is a batch.
type place struct {
	file   *logFile
	offset int64
	part   int
}

// A rank is where a record comes in a result.
type rank struct {
	time time.Time
	place
}

func (a rank) compare(b rank) int {
	return cmp.Or(compareTimes(a.time, b.time), cmp.Compare(a.file.order, b.file.order), cmp.Compare(a.offset, b.offset), cmp.Compare(a.part, b.part))
}

// compareTimes puts unknown times last.
func compareTimes(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// findings keeps the earliest records that the workers find.
type findings struct {
	found func(Record)

	mu        sync.Mutex
	records   map[place]parsed
	textBytes int
	// horizon is the last record kept, once there have been too many.
	horizon *rank
}

// add says whether the record is early enough to be kept.
func (f *findings) add(at place, record parsed) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, seen := f.records[at]; seen { // it straddles two sections
		return true
	}
	if f.horizon != nil && f.horizon.compare(rank{record.Time, at}) < 0 {
		return false
	}
	if f.textBytes+record.size() > maxTextBytes {
		record.stub = record.shorten(stubBytes)
	}
	f.records[at] = record
	f.textBytes += record.size()
	if f.found != nil {
		f.found(record.Record)
	}
	if len(f.records) > maxRecords+maxRecords/10 {
		f.trim()
	}
	return true
}

func (r *Record) size() int { return len(r.Text) + len(r.Detail) + len(r.Message) }

func (r *Record) shorten(most int) (cut bool) {
	for _, field := range []*string{&r.Text, &r.Detail, &r.Message} {
		if len(*field) > most {
			*field, cut = plain.Clip(*field, most), true
		}
	}
	return cut
}

// trim drops what is past the limit, and returns the rest in order.
func (f *findings) trim() []rank {
	ranks := make([]rank, 0, len(f.records))
	for at, record := range f.records {
		ranks = append(ranks, rank{record.Time, at})
	}
	slices.SortFunc(ranks, rank.compare)
	if len(ranks) <= maxRecords {
		return ranks
	}
	for _, late := range ranks[maxRecords:] {
		record := f.records[late.place]
		f.textBytes -= record.size()
		delete(f.records, late.place)
	}
	f.horizon = new(ranks[maxRecords-1])
	return ranks[:maxRecords]
}

func (f *findings) result(id string, r *report) Result {
	result := Result{ID: id}
	for _, at := range f.trim() {
		record := f.records[at.place]
		result.Records = append(result.Records, record.Record)
		for _, note := range record.notes() {
			r.note(note, at.file.name())
		}
	}
	if f.horizon != nil {
		r.problem(fmt.Sprintf("the search stopped at its limit, and has the earliest %d records; give a longer ID or fewer logs", maxRecords))
	}
	seen := r.coverage()
	result.Files, result.Problems, result.Notes = seen.Files, seen.Problems, seen.Notes
	return result
}
