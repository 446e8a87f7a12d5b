package testbed

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// An Agent is `spillway agent` on loopback, with TLS.
type Agent struct {
	t    testing.TB
	host *User
	args []string
	// Dir holds its certificate and tokens.
	Dir, Address, URL string
	Process           *Process
}

// InitAgentDir runs `agent init`, and returns the folder.
func InitAgentDir(t testing.TB) string {
	t.Helper()
	admin := NewUser(t, "admin")
	dir := filepath.Join(admin.Home, "agent")
	admin.Run("agent", "init", "--dir", dir).Want(0)
	return dir
}

// StartAgent starts an agent with the folder from InitAgentDir and these source flags.
func StartAgent(t testing.TB, dir string, flags ...string) *Agent {
	t.Helper()
	a := &Agent{t: t, host: NewUser(t, "spillway"), Dir: dir, Address: FreeAddress(t)}
	a.URL, a.args = "wss://"+a.Address, append([]string{"agent", "--listen", a.Address, "--dir", dir}, flags...)
	a.Start()
	return a
}

// Start starts the agent, again if it was killed, and returns once it listens.
func (a *Agent) Start() {
	a.t.Helper()
	a.Process = Start(a.t, a.host.Command(a.args...))
	Eventually(a.t, func() error {
		if output := a.Process.Output(); !strings.Contains(output, "Serving") {
			return fmt.Errorf("the agent printed %q", output)
		}
		return nil
	})
}

// AgentFlags are the flags that reach the agents, which share a folder, with the named token.
func AgentFlags(token string, agents ...*Agent) []string {
	dir := agents[0].Dir
	flags := []string{"--ca-file", filepath.Join(dir, "cert.pem"), "--token-file", filepath.Join(dir, token+".token")}
	for _, a := range agents {
		flags = append(flags, "--agent", a.URL)
	}
	return flags
}
