package gate

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Proxy returns a reverse proxy to upstream, behind the gate. It passes streams,
// WebSockets and gRPC, and keeps the Host header. To take gRPC without TLS, the
// [http.Server] must have unencrypted HTTP/2 among its Protocols. Failures to
// reach upstream go to the default [slog.Logger], at most one a second.
func (g *Gate) Proxy(upstream *url.URL) http.Handler {
	logging := &rate.Sometimes{Interval: time.Second}
	report := func(text string) {
		logging.Do(func() { slog.Warn("upstream failed", "service", g.config.Service, "error", text) })
	}
	proxy := &httputil.ReverseProxy{
		Rewrite:    func(r *httputil.ProxyRequest) { rewrite(r, upstream) },
		Transport:  newUpstreamTransport(),
		BufferPool: &bufferPool{},
		ErrorLog:   log.New(logWriter(report), "", 0),
		ModifyResponse: func(resp *http.Response) error {
			delete(resp.Header, HeaderTransaction) // the gate has set it already
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			x := exchangeOf(r.Context())
			if errors.Is(x.Err(), context.DeadlineExceeded) {
				return // the gate answers
			}
			if x.Err() == nil && !x.brokenBody.Load() {
				report(err.Error())
			}
			x.fail(w, http.StatusBadGateway, "the service did not answer")
		},
	}
	return g.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Without this the server would guess a type where upstream sent none.
		w.Header()["Content-Type"] = nil
		if r.ContentLength != 0 {
			// Upstream may answer while the body is still arriving. HTTP/2 always allows it.
			_ = http.NewResponseController(w).EnableFullDuplex()
		}
		proxy.ServeHTTP(w, r)
	}))
}

var forwardingHeaders = []string{"Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto", headerRealIP}

// rewrite runs after hop-by-hop headers are gone, so a client cannot remove the
// gate's headers by naming them in Connection.
func rewrite(r *httputil.ProxyRequest, upstream *url.URL) {
	x, in, out := exchangeOf(r.In.Context()), r.In.Header, r.Out.Header
	r.Out.URL.RawQuery = r.In.URL.RawQuery // the gate decides nothing by it, so it goes as sent
	r.SetURL(upstream)
	r.Out.Host = r.In.Host
	if x.trusted {
		out[headerForwardedFor] = in[headerForwardedFor]
	}
	r.SetXForwarded()
	delete(out, headerRealIP)
	for _, name := range forwardingHeaders {
		if x.trusted && in[name] != nil {
			out[name] = in[name]
		}
	}
	for name := range out {
		if impersonates(name) {
			delete(out, name)
		}
	}
	out[HeaderTransaction] = x.id[:]
	if x.class != Normal || out[HeaderClass] != nil {
		out[HeaderClass] = []string{x.class.String()}
	}
	if x.degraded {
		out[HeaderDegraded] = []string{"1"}
	}
	passDeadline(r.Out)
}

// impersonates reports whether CGI, WSGI or Rack would take the header for one
// of the gate's: they read X_Degraded as X-Degraded.
func impersonates(name string) bool {
	if !strings.Contains(name, "_") {
		return false
	}
	name = http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))
	return name == headerForwardedFor || slices.Contains(believedHeaders, name) || slices.Contains(forwardingHeaders, name)
}

// An upstreamTransport speaks HTTP/2 for gRPC, which needs it, and HTTP/1.1 for
// the rest, since every server has that and upgrades need it.
type upstreamTransport struct{ http1, http2 *http.Transport }

func newUpstreamTransport() upstreamTransport {
	http1 := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}
	http2 := http1.Clone()
	http2.Protocols = new(http.Protocols)
	http2.Protocols.SetHTTP2(true)
	http2.Protocols.SetUnencryptedHTTP2(true)
	return upstreamTransport{http1, http2}
}

func (t upstreamTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if isGRPC(r) && !strings.HasPrefix(first(r.Header, "Content-Type"), "application/grpc-web") {
		return t.http2.RoundTrip(r)
	}
	return t.http1.RoundTrip(r)
}

const copyBuffer = 32 << 10

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte {
	if buffer, ok := p.pool.Get().(*[copyBuffer]byte); ok {
		return buffer[:]
	}
	return make([]byte, copyBuffer)
}

func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*[copyBuffer]byte)(buffer)) }

type logWriter func(string)

func (w logWriter) Write(p []byte) (int, error) {
	w(strings.TrimSpace(string(p)))
	return len(p), nil
}
