package testbed

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// A Cut is a relay on loopback that can lose one reply.
type Cut struct {
	Address string
	after   atomic.Pointer[string]
}

// StartCut relays connections to a server, on the network "tcp" or "unix".
func StartCut(t testing.TB, network, server string) *Cut {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	c := &Cut{Address: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go c.relay(client, network, server)
		}
	}()
	return c
}

// LoseReplyTo has the server get the next request that holds text, and the client get no answer.
func (c *Cut) LoseReplyTo(text string) { c.after.Store(&text) }

func (c *Cut) relay(client net.Conn, network, address string) {
	defer client.Close()
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer server.Close()
	var losing atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			if text := c.after.Load(); text != nil && bytes.Contains(data, []byte(*text)) && c.after.CompareAndSwap(text, nil) {
				losing.Store(true)
			}
			return server.Write(data)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
		if losing.Load() {
			return 0, io.ErrClosedPipe
		}
		return client.Write(data)
	}), server)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }
