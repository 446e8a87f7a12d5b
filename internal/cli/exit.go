package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
)

const (
	exitFailed  = 1
	exitUsage   = 2
	exitRefused = 3
)

// An exitError ends the command with a code other than the usual exitFailed.
// With no cause it prints nothing, for a command that has already said why.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func usagef(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

func report(stderr io.Writer, err error) (code int) {
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitFailed, err}
	}
	if wire.KindOf(err) == wire.Usage {
		exit.code = exitUsage
	}
	if exit.cause != nil {
		fmt.Fprintln(stderr, "spillway:", plain.Line(err.Error()))
	}
	return exit.code
}
