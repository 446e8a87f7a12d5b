package invoke

import (
	"os"
	"syscall"
)

// Detached makes a process that outlives its parent and its terminal.
func Detached() *syscall.SysProcAttr {
	const detachedProcess = 0x8
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | detachedProcess}
}

func kill(p *os.Process) { _ = p.Kill() }

// Running reports whether a command that an earlier agent started is still there.
func Running(pid int) bool {
	p, err := os.FindProcess(pid)
	return pid > 0 && err == nil && p.Release() == nil
}
