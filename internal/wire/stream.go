package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// ErrGarbled is the cause when an agent sends what the protocol does not allow.
var ErrGarbled = errors.New("it does not speak " + Protocol + ", or breaks its limits; run the same version of spillway at both ends")

// Path is the path and query that take a stream up again after the cursor.
func (c Cursor) Path() string {
	if c.Run == "" {
		return RowsPath
	}
	return fmt.Sprintf("%s?run=%s&after=%d", RowsPath, url.QueryEscape(c.Run), c.Seq)
}

// CursorIn reads what Path wrote. Without a whole one, a stream starts afresh.
func CursorIn(query url.Values) Cursor {
	seq, err := strconv.ParseUint(query.Get("after"), 10, 64)
	if err != nil {
		return Cursor{}
	}
	return Cursor{query.Get("run"), seq}
}

// A Stream is a console's end of an agent's rows. It is for one goroutine.
type Stream struct {
	Welcome Welcome
	conn    *websocket.Conn
	ctx     context.Context
	stop    func()
}

// DialStream connects to an agent's rows. connecting bounds only that, and life the stream.
func DialStream(connecting, life context.Context, url string, via *http.Client) (*Stream, error) {
	conn, first, err := greet(connecting, url, via, MaxUpdate)
	if err != nil {
		return nil, err
	}
	if first.Welcome == nil || first.Welcome.Sources < 0 || first.Welcome.Sources > MaxSources {
		_ = conn.CloseNow()
		return nil, ErrGarbled
	}
	s := &Stream{Welcome: *first.Welcome, conn: conn}
	s.ctx, s.stop = Heartbeat(life, conn)
	return s, nil
}

// Next waits for a whole batch.
func (s *Stream) Next() (batch []Update, end End, err error) {
	for size, bytes := 0, 0; size <= MaxBatch && bytes <= MaxMessage; {
		_, text, err := s.conn.Read(s.ctx)
		if errors.Is(err, websocket.ErrMessageTooBig) {
			break
		} else if err != nil {
			return nil, end, Lost(s.ctx)
		}
		var update Update
		if json.Unmarshal(text, &update) != nil {
			break
		}
		if update.End != nil {
			return batch, *update.End, nil
		}
		if update.Source < 0 || update.Source >= s.Welcome.Sources {
			break
		}
		batch, size, bytes = append(batch, update), size+1+len(update.Parts)+len(update.Gone), bytes+len(text)
	}
	return nil, end, ErrGarbled
}

// Acknowledge lets the agent send another batch. A failure shows in Next.
func (s *Stream) Acknowledge(end End) { _ = wsjson.Write(s.ctx, s.conn, Ack{end.Seq}) }

// Close ends the stream.
func (s *Stream) Close() {
	s.stop()
	_ = s.conn.CloseNow()
}
