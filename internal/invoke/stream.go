package invoke

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"time"
)

// Stream runs a command that only reads, and hands its output to read as it
// comes. The command and all that it started are killed if ctx ends, read fails
// or the timeout passes. It returns the gist of any standard error.
func (c Call) Stream(ctx context.Context, read func(io.Reader) error) (complaint string, err error) {
	late := fmt.Errorf("it did not end within %s, and was killed; run it by hand, or raise its timeout", c.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, late)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	var stderr lastBytes
	cmd.Dir, cmd.SysProcAttr, cmd.Stderr, cmd.WaitDelay = c.Dir, Detached(), &stderr, time.Second
	cmd.Cancel = func() error {
		kill(cmd.Process)
		return stdout.Close()
	}
	if err := cmd.Start(); err != nil {
		return "", fmt.Errorf("%w; check that it is installed", err)
	}
	readErr := read(stdout)
	if ctx.Err() != nil {
		readErr = context.Cause(ctx)
	} else if readErr != nil {
		cancel()
	}
	if err = cmd.Wait(); readErr != nil {
		err = readErr
	} else if cmd.ProcessState.Success() { // ssh may leave a master behind that holds standard error
		err = nil
	}
	if len(stderr) > 0 {
		complaint = gist(string(stderr))
	}
	return complaint, err
}

type lastBytes []byte

func (b *lastBytes) Write(data []byte) (int, error) {
	const kept = 4096
	*b = append(*b, data...)
	*b = (*b)[max(0, len(*b)-kept):]
	return len(data), nil
}
