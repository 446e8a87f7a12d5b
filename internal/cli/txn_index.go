package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/txn"
)

func (o *txnOptions) buildIndex(ctx context.Context, logs *txn.Logs) error {
	const width = 30
	onTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	summary, err := logs.Index(ctx, func(done, total int64) {
		if filled := int(width * done / max(total, 1)); onTerminal {
			fmt.Fprintf(o.errOut, "\rIndexing [%s%s] %s of %s ", strings.Repeat("#", filled), strings.Repeat(".", width-filled), txnMiB(done), txnMiB(total))
		}
	})
	if onTerminal {
		fmt.Fprint(o.errOut, "\r\x1b[K")
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("indexing was interrupted; searches work without it")
	case err != nil:
		return err
	case o.json:
		err = printJSON(o.out, summary)
	case summary.Files > 0:
		say(o.out, "Indexed %s in %s; the index takes %s.", txnMiB(summary.LogBytes), plain.Count(summary.Files, "file"), txnMiB(summary.IndexBytes))
	case len(summary.Problems) == 0:
		say(o.out, "Nothing to index; only local, uncompressed files of 1 MiB or more get an index.")
	}
	if o.warn(txn.Coverage{Problems: summary.Problems}); err == nil && len(summary.Problems) > 0 {
		return exitError{code: exitFailed}
	}
	return err
}

func txnMiB(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
