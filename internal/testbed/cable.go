package testbed

import (
	"net"
	"sync/atomic"
	"testing"
)

// A Cable carries TCP connections to a server, and can go silent as a failed network does.
type Cable struct {
	Address string
	// breaks counts the times that it has gone silent and been mended, so it is odd while silent.
	breaks atomic.Int32
}

// StartCable listens on loopback, and passes connections on to target.
func StartCable(t testing.TB, target string) *Cable {
	t.Helper()
	c := &Cable{Address: FreeAddress(t)}
	listener, err := net.Listen("tcp", c.Address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			born := c.breaks.Load()
			go c.carry(near, far, born)
			go c.carry(far, near, born)
		}
	}()
	return c
}

// carry passes on nothing, not even the end, of a connection that has met a silence.
func (c *Cable) carry(from, to net.Conn, born int32) {
	defer from.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if born%2 == 0 && c.breaks.Load() == born {
			if _, _ = to.Write(buffer[:n]); err != nil {
				_ = to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}

// Silence drops all that is sent from now on, and closes nothing.
func (c *Cable) Silence() { c.breaks.Add(1) }

// Mend lets new connections through, after Silence.
func (c *Cable) Mend() { c.breaks.Add(1) }
