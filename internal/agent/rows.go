package agent

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/spillway-console/spillway/internal/wire"
)

const (
	// batchesInFlight may be unacknowledged. More would only wait in a slow
	// console's buffers, and reach it as old news.
	batchesInFlight = 4
	longestAck      = 1024
)

// serveRows streams the agent's rows to one console.
func (a *Deployed) serveRows(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols: []string{wire.Protocol}, CompressionMode: websocket.CompressionNoContextTakeover, CompressionThreshold: wire.CompressFrom,
	})
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // there is nobody left to tell
	conn.SetReadLimit(longestAck)
	ctx, stop := wire.Heartbeat(r.Context(), conn)
	defer stop()
	if conn.Subprotocol() != wire.Protocol || wsjson.Write(ctx, conn, wire.Message{Welcome: &a.outlet.Welcome}) != nil {
		return
	}
	a.meters.consoles.Inc()
	defer a.meters.consoles.Dec()

	inFlight := make(chan struct{}, batchesInFlight)
	go func() {
		defer stop()
		for wsjson.Read(ctx, conn, &wire.Ack{}) == nil {
			select {
			case <-inFlight:
			default:
				return // nothing was sent to acknowledge
			}
		}
	}()
	follower := a.outlet.Follow(wire.CursorIn(r.URL.Query()))
	for {
		select {
		case inFlight <- struct{}{}:
		case <-ctx.Done():
			return
		}
		batch, err := follower.Next(ctx)
		if err != nil || a.send(ctx, conn, batch) != nil {
			return
		}
	}
}

func (a *Deployed) send(ctx context.Context, conn *websocket.Conn, batch []wire.Update) error {
	for _, update := range batch {
		text, err := json.Marshal(update)
		if err == nil {
			err = conn.Write(ctx, websocket.MessageText, text)
		}
		if err != nil {
			return err
		}
		a.meters.sent.Add(float64(len(text)))
		if update.End != nil && update.End.Gap {
			a.meters.gaps.Inc()
		}
	}
	a.meters.batches.Inc()
	return nil
}
