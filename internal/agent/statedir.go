package agent

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// A stateDir holds a journal, and the files of the one agent that writes it.
type stateDir string

func (d stateDir) path(name string) string { return filepath.Join(string(d), name) }

func (d stateDir) make() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("the state folder cannot be made: %w; fix its permissions, or set XDG_STATE_HOME", err)
	}
	return nil
}

// lock takes the folder for this process. It returns nil if another agent has it.
func (d stateDir) lock() (*flock.Flock, error) {
	if err := d.make(); err != nil {
		return nil, err
	}
	lock := flock.New(d.path("agent.lock"))
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	_ = os.WriteFile(d.path("agent.pid"), fmt.Appendln(nil, os.Getpid()), 0o600) // only for people
	return lock, nil
}

// withSocket calls use with a path to the agent's socket. A socket's path can
// be only about 100 bytes long, so a deep folder is reached through a link.
func (d stateDir) withSocket(use func(path string) error) error {
	const name, longest = "agent.sock", 100
	if len(d.path(name)) <= longest {
		return use(d.path(name))
	}
	short, err := os.MkdirTemp("", "spillway")
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "d")
	if err := os.Symlink(string(d), link); err != nil {
		return err
	}
	return use(filepath.Join(link, name))
}
