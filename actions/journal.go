package actions

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

const journalVersion = 1

// A Journal is a folder with a file for each unfinished override, and the audit
// trail. Any process may read it, but only the agent that holds it may write.
type Journal struct {
	dir   string
	trail trail
}

// OpenJournal returns the journal in dir, which need not exist yet.
func OpenJournal(dir string) *Journal {
	return &Journal{dir: dir, trail: trail{path: filepath.Join(dir, "audit.jsonl")}}
}

func (j *Journal) overridesDir() string { return filepath.Join(j.dir, "overrides") }

func (j *Journal) path(id string) string { return filepath.Join(j.overridesDir(), id+".json") }

// save is durable when it returns.
func (j *Journal) save(o *override) error {
	stored := *o
	stored.Version, stored.Env = journalVersion, o.Env.WithoutSecrets()
	data, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return err
	}
	if err := os.Mkdir(j.overridesDir(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := maybe.WriteFile(j.path(o.ID), data, 0o600); err != nil {
		return err
	}
	if dir, err := os.Open(j.overridesDir()); err == nil {
		_ = dir.Sync() // not every system can
		_ = dir.Close()
	}
	return nil
}

func (j *Journal) forget(id string) error { return os.Remove(j.path(id)) }

// Unfinished reports whether the journal holds work for an agent.
func (j *Journal) Unfinished() bool {
	overrides, _ := j.load()
	return len(overrides) > 0
}

// load returns the unfinished overrides, and an error for each that cannot be read.
func (j *Journal) load() (overrides []*override, problems []error) {
	entries, err := os.ReadDir(j.overridesDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, []error{fmt.Errorf("journal: %w; check the folder's permissions", err)}
	}
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok || !ValidID(id) {
			continue
		}
		switch o, err := j.read(id); {
		case errors.Is(err, fs.ErrNotExist): // it has just finished
		case err != nil:
			problems = append(problems, fmt.Errorf("journal %s: %w", j.path(id), err))
		default:
			overrides = append(overrides, o)
		}
	}
	return overrides, problems
}

func (j *Journal) read(id string) (*override, error) {
	data, err := os.ReadFile(j.path(id))
	if err != nil {
		return nil, err
	}
	var o override
	err = json.Unmarshal(data, &o)
	if o.Version > journalVersion {
		return nil, fmt.Errorf("format %d is newer than this spillway reads; upgrade spillway", o.Version)
	}
	if err != nil || o.ID != id || !o.all(func(c *change) bool { return c != nil && c.Lever.Valid() }) {
		return nil, errors.New("the file is damaged; undo the override by its ID with its source flags, then delete the file")
	}
	return &o, nil
}
