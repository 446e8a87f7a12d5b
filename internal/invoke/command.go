package invoke

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// run leaves the command running if ctx ends: one that is cut off half way, as
// between a stop and a start, does more harm than one that is not waited for.
// For the same reason its output goes to files, which outlive this process.
func (c Call) run(ctx context.Context) (string, error) {
	cmd := exec.Command(c.Command[0], c.Command[1:]...)
	cmd.Dir, cmd.SysProcAttr = c.Dir, Detached()
	stdout, stderr := scratch(), scratch()
	for file, stream := range map[*os.File]*io.Writer{stdout: &cmd.Stdout, stderr: &cmd.Stderr} {
		if file != nil {
			*stream = file
			defer file.Close()
		}
	}
	if err := cmd.Start(); err != nil {
		return "", Refusal{fmt.Errorf("%w; check that it is installed where the agent runs", err)}
	}
	if c.Started != nil {
		c.Started(cmd.Process.Pid)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(c.Timeout):
		kill(cmd.Process)
		return "", fmt.Errorf("it did not end within %s, and was killed; run it by hand, or raise its timeout", c.Timeout)
	case err := <-exited:
		if _, failed := errors.AsType[*exec.ExitError](err); failed {
			return "", Refusal{fmt.Errorf("%w: %s; run it by hand to see why", err, gist(contents(stdout)+" "+contents(stderr)))}
		}
		return contents(stdout), err
	}
}

// scratch returns a file with no name, or nil if the disk has no room for one.
func scratch() *os.File {
	file, err := os.CreateTemp("", "spillway")
	if err != nil {
		return nil
	}
	_ = os.Remove(file.Name())
	return file
}

func contents(file *os.File) string {
	if file == nil {
		return ""
	}
	text, _ := io.ReadAll(io.NewSectionReader(file, 0, maxOutput))
	return string(text)
}
