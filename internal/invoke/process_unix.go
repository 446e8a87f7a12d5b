//go:build unix

package invoke

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
)

// Detached makes a process that outlives its parent and its terminal.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// kill ends a detached process and all that it started.
func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// Running reports whether a command that an earlier agent started is still there.
func Running(pid int) bool {
	// The state follows the name. Where no init reaps orphans, one that has ended stays as Z.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return pid > 0 && syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}
