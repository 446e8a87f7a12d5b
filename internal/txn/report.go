package txn

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const maxProblems = 100

// A report collects what a pass could not read, and what it assumed.
type report struct {
	files atomic.Int64

	mu       sync.Mutex
	problems []string
	unlisted int
	// notes has, for each note, the sources that it is about.
	notes map[string]map[string]bool
}

func (r *report) problem(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case slices.Contains(r.problems, text):
	case len(r.problems) == maxProblems:
		r.unlisted++
	default:
		r.problems = append(r.problems, text)
	}
}

func (r *report) note(text, source string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.notes == nil {
		r.notes = map[string]map[string]bool{}
	}
	if r.notes[text] == nil {
		r.notes[text] = map[string]bool{}
	}
	r.notes[text][source] = true
}

func (r *report) merge(host string, seen Coverage) {
	r.files.Add(int64(seen.Files))
	for _, problem := range seen.Problems {
		r.problem(host + ": " + problem)
	}
	for _, note := range seen.Notes {
		r.note(note, host)
	}
}

func (r *report) unreadable(path string, err error) {
	text := fmt.Sprintf("%s was not searched: %v", path, cause(err))
	if errors.Is(err, fs.ErrPermission) {
		text += "; run as a user who may read it"
	}
	r.problem(text)
}

func (r *report) cutShort(path string, err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		r.problem(path + " is cut off, and was searched up to the cut; if it is still being written, search again")
		return
	}
	r.problem(fmt.Sprintf("%s was searched only in part: %v; look for a sound copy", path, cause(err)))
}

func cause(err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		return inPath.Err
	}
	return err
}

func (r *report) coverage() Coverage {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := Coverage{Files: int(r.files.Load()), Problems: slices.Sorted(slices.Values(r.problems))}
	if r.unlisted > 0 {
		c.Problems = append(c.Problems, fmt.Sprintf("%d more files were not searched in full", r.unlisted))
	}
	for _, note := range slices.Sorted(maps.Keys(r.notes)) {
		c.Notes = append(c.Notes, someOf(slices.Sorted(maps.Keys(r.notes[note])))+": "+note)
	}
	return c
}

func someOf(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
