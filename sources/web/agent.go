package web

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/spillway-console/spillway/internal/wire"
)

// DialAgent connects to a path of the agent at base.
func (c *Client) DialAgent(ctx context.Context, base, path string) (*wire.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	client, err := wire.Dial(ctx, strings.TrimSuffix(base, "/")+path, c.http)
	if _, answered := errors.AsType[wire.Unwelcome](err); err == nil || answered {
		return client, err
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return nil, errors.New("it does not speak TLS; on loopback use ws://, or start it with --dir")
	}
	return nil, c.explain(err)
}
