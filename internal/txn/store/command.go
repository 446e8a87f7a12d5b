package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/invoke"
)

const commandTimeout = 2 * time.Minute

func readCommand(ctx context.Context, s config.LogSource, q Question, sink Sink) (notes []string, err error) {
	part := plainPart(q.ID)
	if part == "" && slices.ContainsFunc(s.Command, config.Placeholder.MatchString) {
		if q.ID == "" {
			return nil, errors.New("its command needs an ID; to browse it too, give a command without {id}")
		}
		return nil, errors.New("the ID has no ASCII letter or digit to put in its command; give a longer one")
	}
	call, err := invoke.Fill(config.Action{Command: s.Command, Dir: s.Dir, Timeout: s.Timeout}, invoke.Values{"id": part}, commandTimeout)
	if err != nil {
		return nil, err
	}
	complaint, err := call.Stream(ctx, sink.Text)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case exited && exit.ExitCode() == 1 && complaint == "" && slices.ContainsFunc(s.Command, isGrep): // nothing matched
		return nil, nil
	case exited:
		return nil, fmt.Errorf("%w: %s; run it by hand to see why", err, cmp.Or(complaint, "no message"))
	case err == nil && complaint != "":
		notes = append(notes, "it also printed, on standard error, which is not searched: "+complaint)
	}
	return notes, err
}

func isGrep(argument string) bool {
	return slices.ContainsFunc(strings.Fields(argument), func(word string) bool { return strings.HasSuffix(word, "grep") || word == "rg" })
}
