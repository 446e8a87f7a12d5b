package gate_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-console/spillway/gate"
)

// A pipeListener hands a real server connections that work in simulated time.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }
func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestOnlyAStalledClientIsCutOff(t *testing.T) {
	const post, fetch = "POST / HTTP/1.1\r\nHost: app\r\nContent-Length: 4\r\n\r\n", "GET / HTTP/1.1\r\nHost: app\r\n\r\n"
	const quarter = 256 << 10
	for name, c := range map[string]struct {
		request string
		steps   int // that the client takes, 50 s apart, of the four that are needed
		cut     bool
		after   time.Duration
	}{
		"stalled sender": {post, 1, true, 110 * time.Second},
		"slow sender":    {post, 4, false, 200 * time.Second},
		"stalled reader": {fetch, 0, true, time.Minute},
		"slow reader":    {fetch, 4, false, 200 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, listener, ended, start := newGate(t, gate.Config{}), make(pipeListener), make(chan error, 1), time.Now()
				server := &http.Server{ReadHeaderTimeout: time.Second, Handler: g.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_, err := io.ReadAll(r.Body)
					if r.Method == http.MethodGet {
						_, err = w.Write(make([]byte, 4*quarter))
					}
					ended <- err
				}))}
				go func() { _ = server.Serve(listener) }()
				defer server.Close()
				client, accepted := net.Pipe()
				defer client.Close()
				listener <- accepted
				fmt.Fprint(client, c.request)
				for range c.steps {
					if time.Sleep(50 * time.Second); c.request == post {
						fmt.Fprint(client, "x")
					} else if _, err := io.CopyN(io.Discard, client, quarter); err != nil {
						t.Fatal(err)
					}
				}
				if !c.cut {
					go func() { _, _ = io.Copy(io.Discard, client) }()
				}
				want(t, "cut off", <-ended != nil, c.cut)
				want(t, "ended after", time.Since(start), c.after)
				synctest.Wait()
				wantMetric(t, g, "in_flight 0")
				wantMetric(t, g, "streams 0")
			})
		})
	}
}
