package testbed

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// StateDir is the user's state folder.
func (u *User) StateDir() string { return filepath.Join(u.Home, "state", "spillway") }

// AgentRunning reports whether a private agent holds the user's state folder.
func (u *User) AgentRunning() bool {
	lock := flock.New(filepath.Join(u.StateDir(), "agent.lock"))
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

// KillAgent ends the user's private agent, if one runs, with no chance to tidy up.
func (u *User) KillAgent() {
	u.t.Helper()
	Eventually(u.t, func() error {
		if !u.AgentRunning() {
			return nil
		}
		text, _ := os.ReadFile(filepath.Join(u.StateDir(), "agent.pid"))
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			if agent, err := os.FindProcess(pid); err == nil {
				_ = agent.Kill()
			}
		}
		return errors.New("the private agent still runs")
	})
}
