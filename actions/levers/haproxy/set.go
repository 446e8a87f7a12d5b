package haproxy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/haproxy"
)

// Commands returns what Set would send, as of the last Read.
func (l *Lever) Commands(setting actions.Setting, from, to *actions.Hold) []string {
	if isBare(setting.Control) {
		return l.bareCommands(setting, from.Value(), to.Value())
	}
	files := (*l.files.Load())[mapOf[setting.Control]]
	if len(files) != 1 {
		return nil
	}
	return []string{command(files[0], keyOf(setting), from, to)}
}

func command(file, key string, from, to *actions.Hold) string {
	place := haproxy.Word(file) + " " + haproxy.Word(key)
	switch {
	case to == nil:
		return "del map " + place
	case from == nil:
		return "add map " + place + " " + haproxy.Word(encode(*to))
	}
	return "set map " + place + " " + haproxy.Word(encode(*to))
}

// Set replaces from with to. HAProxy keeps every entry added under one key and
// obeys the first, so adding and then reading makes a lock.
func (l *Lever) Set(ctx context.Context, setting actions.Setting, from, to *actions.Hold) error {
	session, err := haproxy.Open(ctx, l.socket)
	if err != nil {
		return err
	}
	defer session.Close()
	if isBare(setting.Control) {
		return l.setBare(session, setting, from.Value(), to.Value())
	}
	key := keyOf(setting)
	if !writable(key) || to != nil && !writable(encode(*to)) {
		return actions.Rejected(fmt.Errorf("haproxy %s: the entry for %q cannot be named in a command; change it by hand", l.socket, key))
	}
	files, err := mapFiles(session)
	if err != nil {
		return err
	}
	name := mapOf[setting.Control]
	if whyNot := l.whyNot(name, files); whyNot != "" {
		return actions.Rejected(errors.New(whyNot))
	}
	return slot{session, files[name][0], key}.set(from, to)
}

// A slot is one key of one map.
type slot struct {
	session   *haproxy.Session
	file, key string
}

func (s slot) read() ([]entry, error) {
	all, err := entries(s.session, s.file)
	return slices.DeleteFunc(all, func(e entry) bool { return e.key != s.key }), err
}

func first(entries []entry) *actions.Hold {
	if len(entries) == 0 {
		return nil
	}
	return &entries[0].hold
}

func (s slot) set(from, to *actions.Hold) error {
	before, err := s.read()
	if err != nil {
		return err
	}
	if !actions.Same(first(before), from) {
		return actions.ErrChanged
	}
	if len(before) > 1 {
		err = s.setAmong(before, to)
	} else {
		err = s.session.Do(command(s.file, s.key, from, to))
	}
	if _, refused := errors.AsType[*haproxy.Refusal](err); refused {
		if now, readErr := s.read(); readErr == nil && !actions.Same(first(now), from) {
			return actions.ErrChanged
		}
		return actions.Rejected(err)
	} else if err != nil {
		return err
	}
	return s.readBack(from, to)
}

// setAmong changes the first of several entries with one key. A command that
// named the key would change a colleague's too.
func (s slot) setAmong(entries []entry, to *actions.Hold) error {
	if to != nil {
		return s.session.Do(command(s.file, "#"+entries[0].reference, &entries[0].hold, to))
	}
	return s.deleteCopies(entries, entries[0].hold)
}

func (s slot) deleteCopies(entries []entry, of actions.Hold) error {
	for _, e := range entries {
		if e.hold == of || of.ID != "" && e.hold.ID == of.ID {
			if err := s.session.Do(command(s.file, "#"+e.reference, &e.hold, nil)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s slot) readBack(from, to *actions.Hold) error {
	after, err := s.read()
	switch {
	case err != nil:
		return err
	case actions.Same(first(after), to), to == nil && !actions.Same(first(after), from):
		return nil
	case actions.Same(first(after), from):
		return actions.Rejected(fmt.Errorf("HAProxy accepted the change to %s but did not make it; check that no rule uses that file as a map of integers", s.file))
	case from == nil && len(after) > 1: // a colleague's came first
		if err := s.deleteCopies(after[1:], *to); err != nil {
			return err
		}
	}
	return actions.ErrChanged
}
