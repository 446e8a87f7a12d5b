package gate

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

const (
	// buffered is how much of a body the server takes without waiting for the client.
	buffered = 2048
	// stallTimeout ends a request whose client has stopped sending or reading.
	stallTimeout = time.Minute
	// leastProgress is how much of a response a client must take in that time.
	leastProgress = 128 << 10
)

// A response watches what a handler writes. Once the client sets the pace, by a
// long body, a flush or a hijack, it gives the request's slot back.
type response struct {
	http.ResponseWriter
	exchange  *exchange
	status    int
	written   int
	streaming bool
	longLived bool // an upgrade or an event stream, whose latency means nothing
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *response) begin(status int) {
	if w.status != 0 {
		return
	}
	w.status = status
	h, x := w.Header(), w.exchange
	w.longLived = status == http.StatusSwitchingProtocols || isEventStream(first(h, "Content-Type"))
	if h[HeaderTransaction] == nil { // a reverse proxy clears the headers after a 1xx
		h[HeaderTransaction] = x.id[:]
	}
	if status >= http.StatusInternalServerError && x.retried.Load() {
		h[HeaderNoRetry] = []string{"1"}
	}
}

func (w *response) WriteHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		w.begin(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (int, error) {
	w.begin(http.StatusOK)
	if w.written += len(p); w.written <= buffered || len(p) == 0 {
		return w.ResponseWriter.Write(p)
	}
	// Each piece has its own deadline, so that a long body may take a slow client long.
	written := 0
	for piece := range slices.Chunk(p, leastProgress) {
		done := w.awaitClient()
		n, err := w.ResponseWriter.Write(piece)
		done()
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *response) Flush() { _ = w.FlushError() } // http.Flusher has no way to report it

func (w *response) FlushError() error {
	w.begin(http.StatusOK)
	defer w.awaitClient()()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, rw, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.begin(http.StatusSwitchingProtocols)
		w.stream()
	}
	return conn, rw, err
}

// SetWriteDeadline and SetReadDeadline serve [http.ResponseController]. A handler
// that sets a deadline has taken the matter over.
func (w *response) SetWriteDeadline(deadline time.Time) error {
	w.exchange.ownWriteDeadline.Store(true)
	return http.NewResponseController(w.ResponseWriter).SetWriteDeadline(deadline)
}

func (w *response) SetReadDeadline(deadline time.Time) error {
	w.exchange.ownReadDeadline.Store(true)
	return http.NewResponseController(w.ResponseWriter).SetReadDeadline(deadline)
}

func (w *response) stream() {
	if w.streaming {
		return
	}
	x, now := w.exchange, time.Now()
	how := x.outcome(true)
	w.streaming = true
	if !x.grpc { // whose status comes last
		x.settle(how, now)
	}
	if x.hasSlot {
		x.gate.limiter.Release(&x.ticket, x.sample(how), now)
	}
}

// awaitClient bounds a write that may block. Call the result after it.
func (w *response) awaitClient() func() {
	w.stream()
	if s := w.exchange.server(); s == nil || s.WriteTimeout > 0 || w.exchange.ownWriteDeadline.Load() {
		return func() {}
	}
	// A writer that has no deadlines goes without.
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
	return func() { _ = control.SetWriteDeadline(time.Time{}) }
}

func (x *exchange) server() *http.Server {
	s, _ := x.Context.Value(http.ServerContextKey).(*http.Server)
	return s
}

// A requestBody tells the limiter when a request is waiting for its client.
type requestBody struct {
	io.ReadCloser
	exchange *exchange
	ended    bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	x := b.exchange
	x.ticket.Reading.Store(true)
	defer x.ticket.Reading.Store(false)
	guarded := !b.ended && x.setStallDeadline(time.Now().Add(stallTimeout))
	n, err := b.ReadCloser.Read(p)
	if b.ended = err != nil; b.ended && err != io.EOF {
		x.brokenBody.Store(true)
	} else if guarded {
		x.setStallDeadline(time.Time{})
	}
	return n, err
}

// setStallDeadline leaves alone gRPC, whose streams may idle, and services that
// have read deadlines of their own.
func (x *exchange) setStallDeadline(deadline time.Time) bool {
	if s := x.server(); s == nil || s.ReadTimeout > 0 || x.grpc || x.ownReadDeadline.Load() {
		return false
	}
	// A proxy's transport may read on after the handler has returned, when the
	// writer is no longer ours.
	x.writerLock.Lock()
	defer x.writerLock.Unlock()
	return !x.finished && http.NewResponseController(x.response.ResponseWriter).SetReadDeadline(deadline) == nil
}
