package actions

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

const journalVersion = 1

// A Journal is a folder with a file for each unfinished override or procedure, and the audit
// trail. Any process may read it, but only the agent that holds it may write.
type Journal struct {
	dir   string
	trail trail
	// wrote is called after each write: these are the points that a crash can leave it at.
	wrote func()
}

// OpenJournal returns the journal in dir, which need not exist yet.
func OpenJournal(dir string) *Journal {
	return &Journal{dir: dir, trail: trail{path: filepath.Join(dir, "audit.jsonl")}, wrote: func() {}}
}

// The journal's folders.
const (
	overridesDir  = "overrides"
	proceduresDir = "procedures"
)

func (j *Journal) path(folder, id string) string { return filepath.Join(j.dir, folder, id+".json") }

func (j *Journal) saveOverride(o *override) error {
	stored := *o
	stored.Version, stored.Env = journalVersion, o.Env.WithoutSecrets()
	data, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return err
	}
	return j.save(overridesDir, o.ID, data)
}

// save is durable when it returns.
func (j *Journal) save(folder, id string, data []byte) error {
	defer j.wrote()
	dir := filepath.Join(j.dir, folder)
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := maybe.WriteFile(j.path(folder, id), data, 0o600); err != nil {
		return err
	}
	if dir, err := os.Open(dir); err == nil {
		_ = dir.Sync() // not every system can
		_ = dir.Close()
	}
	return nil
}

func (j *Journal) forget(folder, id string) error {
	defer j.wrote()
	return os.Remove(j.path(folder, id))
}

// Unfinished reports whether the journal holds work for an agent.
func (j *Journal) Unfinished() bool {
	overrides, _ := j.overrides()
	procedures, _ := j.procedures()
	return len(overrides)+len(procedures) > 0
}

func (j *Journal) overrides() ([]*override, []error) { return load(j, overridesDir, j.override) }

func (j *Journal) procedures() ([]*procedure, []error) { return load(j, proceduresDir, j.procedure) }

func (j *Journal) override(id string) (*override, error) {
	return read(j, overridesDir, id, func(o *override) bool {
		return o.ID == id && o.all(func(c *change) bool { return c != nil && c.Lever.Valid() })
	})
}

func (j *Journal) procedure(id string) (*procedure, error) {
	return read(j, proceduresDir, id, func(p *procedure) bool { return p.ID == id && p.At <= len(p.Stages) && !slices.Contains(p.Stages, nil) })
}

// load returns a folder's records, and an error for each that cannot be read.
func load[T any](j *Journal, folder string, read func(id string) (*T, error)) (records []*T, problems []error) {
	entries, err := os.ReadDir(filepath.Join(j.dir, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, []error{fmt.Errorf("journal: %w; check the folder's permissions", err)}
	}
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok {
			continue
		}
		switch record, err := read(id); {
		case errors.Is(err, fs.ErrNotExist): // it has just finished
		case err != nil:
			problems = append(problems, fmt.Errorf("journal %s: %w", j.path(folder, id), err))
		default:
			records = append(records, record)
		}
	}
	return records, problems
}

func read[T any](j *Journal, folder, id string, whole func(*T) bool) (*T, error) {
	if !ValidID(id) {
		return nil, fs.ErrNotExist
	}
	data, err := os.ReadFile(j.path(folder, id))
	if err != nil {
		return nil, err
	}
	var head struct{ Version int }
	if json.Unmarshal(data, &head) == nil && head.Version > journalVersion {
		return nil, fmt.Errorf("format %d is newer than this spillway reads; upgrade spillway", head.Version)
	}
	record := new(T)
	if json.Unmarshal(data, record) != nil || !whole(record) {
		return nil, errors.New("the file is damaged; undo it by its ID with its source flags, then delete the file")
	}
	return record, nil
}
