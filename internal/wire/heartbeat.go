package wire

import (
	"context"
	"errors"
	"time"

	"github.com/coder/websocket"
)

// Together these find a dead peer within 5 s, and keep proxies from cutting an idle link.
const (
	pingEvery   = 1500 * time.Millisecond
	pongTimeout = 3 * time.Second
)

var errSilent = errors.New("it has gone silent; check the network and its host")

// Heartbeat pings the peer until stopped. The context that it returns ends if the
// peer stops answering. Something must be reading conn, or no answer is seen.
func Heartbeat(parent context.Context, conn *websocket.Conn) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pingEvery):
			}
			silence := time.AfterFunc(pongTimeout, func() { cancel(errSilent) })
			_ = conn.Ping(ctx) // any other failure ends the reader too
			silence.Stop()
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Lost says why a connection with this heartbeat has ended.
func Lost(heartbeat context.Context) error {
	if errors.Is(context.Cause(heartbeat), errSilent) {
		return errSilent
	}
	return errors.New("it closed the connection; check that it is still running")
}
