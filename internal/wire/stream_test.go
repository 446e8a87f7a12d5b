package wire

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// A pipe is a listener with one connection in memory, so that a test's own clock can run it.
type pipe struct {
	net.Listener
	waiting chan net.Conn
}

func (p pipe) Accept() (net.Conn, error) {
	if conn, ok := <-p.waiting; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (pipe) Close() error { return nil }

// A proxied connection notes when it last carried something, and loses all that is written once silent.
type proxied struct {
	net.Conn
	silent    atomic.Bool
	lastWrite atomic.Int64
}

func (p *proxied) Write(data []byte) (int, error) {
	if p.lastWrite.Store(time.Now().UnixMilli()); p.silent.Load() {
		return len(data), nil
	}
	return p.Conn.Write(data)
}

func TestAnIdleStreamIsKeptBusyAndASilentOneEndsWithinFiveSeconds(t *testing.T) {
	for phase := time.Duration(1); phase < pingEvery; phase += 250 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			link, listener := &proxied{Conn: near}, pipe{waiting: make(chan net.Conn, 1)}
			listener.waiting <- far
			close(listener.waiting)
			_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				conn, _ := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{Protocol}})
				_ = wsjson.Write(t.Context(), conn, Message{Welcome: &Welcome{}})
				_, _, _ = conn.Read(t.Context())
				_ = conn.CloseNow()
			}))
			via := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return link, nil }}}
			stream, err := DialStream(t.Context(), t.Context(), "ws://localhost", via)
			if err != nil {
				t.Fatal(err)
			}
			defer stream.Close()
			const idle = 30 * time.Second
			began := time.Now()
			time.AfterFunc(idle+phase, func() {
				if quiet := time.Since(time.UnixMilli(link.lastWrite.Load())); quiet > 2*time.Second {
					t.Errorf("nothing was sent for %s", quiet)
				}
				link.silent.Store(true)
			})
			_, _, err = stream.Next()
			if after := time.Since(began) - idle - phase; !errors.Is(err, errSilent) || after < 0 || after >= 5*time.Second {
				t.Errorf("it ended %s after the silence began: %v", after, err)
			}
		})
	}
}
