package gate

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// ClientConfig sets up a [Gate.Transport]. The zero value is complete and safe.
type ClientConfig struct {
	// Name is the service that is called, and names its breaker and metrics.
	// Transports with one name share them. Without a name, each host has its own.
	Name string

	// Base sends the requests. The default is [http.DefaultTransport].
	Base http.RoundTripper

	// Timeout bounds a call, with its retries and the reading of its body, but
	// not upgrades, event streams or gRPC. The default is 30 s; negative means none.
	Timeout time.Duration

	// MaxConcurrent is the size of the bulkhead. The default is 256.
	MaxConcurrent int

	// Attempts is the most tries of one call. The default is 3.
	Attempts int
}

type transport struct {
	gate   *Gate
	config ClientConfig
	named  *dependency
}

// Transport returns a RoundTripper for calls to other services. Give each call
// the context of the request that it serves: it then passes on the deadline,
// class and transaction ID, and a failure is retried at one layer only.
func (g *Gate) Transport(config ClientConfig) http.RoundTripper {
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.MaxConcurrent = cmp.Or(max(config.MaxConcurrent, 0), 256)
	config.Attempts = cmp.Or(max(config.Attempts, 0), 3)
	if config.Base == nil {
		config.Base = http.DefaultTransport
	}
	t := &transport{gate: g, config: config}
	if config.Name != "" {
		t.named = g.dependencies.get(dependencyName(config.Name), config.MaxConcurrent, false)
	}
	return t
}

// dependencyName leaves names that begin with a slash to the routes.
func dependencyName(name string) string { return printable(strings.TrimLeft(name, "/")) }

func (t *transport) CloseIdleConnections() {
	(&http.Client{Transport: t.config.Base}).CloseIdleConnections()
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	c := &call{transport: t, request: r, dependency: t.named, class: max(ClassOf(r.Context()), Critical)}
	if c.dependency == nil {
		c.dependency = t.gate.dependencies.get(dependencyName(r.URL.Host), t.config.MaxConcurrent, true)
	}
	ctx, cancel := r.Context(), context.CancelFunc(func() {})
	if t.config.Timeout > 0 && !mayStream(r) {
		ctx, cancel = context.WithTimeout(ctx, t.config.Timeout)
	}
	resp, err := c.run(ctx)
	if !c.sent && r.Body != nil {
		r.Body.Close()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	afterBody(resp, cancel)
	return resp, nil
}

// afterBody calls done once, when the response has been read or closed.
func afterBody(resp *http.Response, done func()) {
	if resp.Body == nil || resp.Body == http.NoBody || resp.StatusCode == http.StatusSwitchingProtocols {
		done()
		return
	}
	resp.Body = &watchedBody{resp.Body, sync.OnceFunc(done)}
}

type watchedBody struct {
	io.ReadCloser
	done func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.done()
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}
