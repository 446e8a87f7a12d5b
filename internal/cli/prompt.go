package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/spillway-console/spillway/internal/plain"
)

var errCancelled = errors.New("cancelled; nothing was changed")

func hasTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// dialogue is where previews and questions go: out of the way of JSON, and of a pipe that would hide them.
func (o *options) dialogue(cmd *cobra.Command) io.Writer {
	if o.json || hasTerminal() && !term.IsTerminal(int(os.Stdout.Fd())) {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

var keyboard = bufio.NewReader(os.Stdin)

func prompt(ctx context.Context, w io.Writer, question string) (string, error) {
	fmt.Fprint(w, plain.Line(question))
	answers := make(chan string, 1)
	go func() {
		defer close(answers)
		if line, err := keyboard.ReadString('\n'); err == nil {
			answers <- line
		}
	}()
	select {
	case answer, ok := <-answers:
		if ok {
			return strings.TrimSpace(answer), nil
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(w)
	return "", errCancelled
}

// confirm asks for a yes or, if there is one, for the phrase.
func confirm(ctx context.Context, w io.Writer, verb, phrase string) error {
	question := verb + "? [y/N] "
	if phrase != "" {
		question = fmt.Sprintf("This is a wide change. Type %s to %s it: ", phrase, strings.ToLower(verb))
	}
	answer, err := prompt(ctx, w, question)
	yes := strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
	if phrase != "" {
		yes = answer == phrase
	}
	if err == nil && !yes {
		return errCancelled
	}
	return err
}
