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
	return client, c.explainAgent(err)
}

// StreamAgent follows the rows of the agent at base, until ctx ends.
func (c *Client) StreamAgent(ctx context.Context, base string, after wire.Cursor) (*wire.Stream, error) {
	connecting, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	stream, err := wire.DialStream(connecting, ctx, strings.TrimSuffix(base, "/")+after.Path(), c.http)
	return stream, c.explainAgent(err)
}

func (c *Client) explainAgent(err error) error {
	_, answered := errors.AsType[wire.Unwelcome](err)
	switch {
	case err == nil, answered, errors.Is(err, wire.ErrGarbled):
		return err
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("it does not speak TLS; on loopback use ws://, or start it with --dir")
	case cutShort(err):
		return errors.New("it closed the connection before answering; check the port, and whether it needs wss://")
	}
	return c.explain(err)
}
