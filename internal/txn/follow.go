package txn

import (
	"context"
	"hash/maphash"
	"time"
)

const (
	// pollEvery is also how long a record's further lines are waited for.
	pollEvery = 200 * time.Millisecond
	// maxRemembered bounds the records that a tail knows it has shown.
	maxRemembered = 4 * maxRecords
)

// Follow is Find, whose result it gives to first, and then a tail of the local
// files and Stdin. It gives next each new record and each new problem, one call
// at a time, until ctx ends or, with no files, Stdin does.
func (l *Logs) Follow(ctx context.Context, query Query, first func(Result), next func(Record), problem func(string)) error {
	id, err := parseID(query.ID)
	if err != nil {
		return err
	}
	shown := &shown{next: next, seed: maphash.MakeSeed(), from: map[uint64]*logFile{}}
	f := &follower{pass: l.newPass(id, shown.add), shown: shown}
	f.block = f.newBlock()
	defer f.close()
	f.list(ctx, true) // before the search, so that nothing falls between the two

	past := *l
	past.Stdin = nil
	result, err := past.Find(ctx, query, nil)
	if err != nil {
		return err
	}
	if len(l.sources)+len(l.Hosts) > 0 {
		result.Notes = append(result.Notes, "only local files and standard input are followed; the other sources were searched once")
	}
	told := map[string]bool{}
	for _, text := range result.Problems {
		told[text] = true
	}
	for _, record := range result.Records {
		shown.from[shown.key(record)] = nil
	}
	first(result)

	var stdin *pipeTail
	if l.Stdin != nil {
		stdin = newPipeTail(ctx, l.Stdin, streamed(stdinName, l.usual, 0))
	}
	for round := 1; len(l.globs) > 0 || stdin != nil; round++ {
		if stdin == nil {
			select {
			case <-ctx.Done():
			case <-time.After(pollEvery):
			}
		} else if !stdin.read(ctx, f) {
			stdin = nil
		}
		if round%5 == 0 {
			f.list(ctx, false)
		}
		if f.poll(ctx); ctx.Err() != nil {
			return ctx.Err()
		}
		for _, text := range f.report.coverage().Problems {
			if !told[text] {
				told[text] = true
				problem(text)
			}
		}
	}
	return nil
}

// shown keeps a record from coming again when a rotation copies it to another file.
type shown struct {
	next func(Record)
	seed maphash.Seed
	from map[uint64]*logFile
}

func (s *shown) key(r Record) uint64 {
	return maphash.Comparable(s.seed, [2]string{stemOf(r.File), r.Text})
}

func (s *shown) add(at place, record parsed) bool {
	key := s.key(record.Record)
	// Without a time, the same text in a live log is more likely a new record.
	if file, seen := s.from[key]; seen && file != at.file && (!record.Time.IsZero() || at.file.order == appeared) {
		return true
	}
	if len(s.from) > maxRemembered {
		clear(s.from)
	}
	s.from[key] = at.file
	s.next(record.Record)
	return true
}
