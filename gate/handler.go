package gate

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-console/spillway/gate/internal/limit"
)

// An exchange is one request on its way through a gate. It is also the
// request's context, which saves an allocation.
type exchange struct {
	context.Context
	gate     *Gate
	response response
	ticket   limit.Ticket

	arrived  time.Time
	id       [1]string // in the form of a header's values
	addr     netip.Addr
	path     requestPath
	resource uint64 // a hash of method, host and path
	class    Class
	route    *route
	client   *client // nil unless this client is being counted
	grpc     bool
	trusted  bool
	degraded bool

	ownTimeout bool // the deadline is Config.Timeout, not the caller's
	hasSlot    bool
	permit     permit
	retried    atomic.Bool // a call made for this request failed past retrying

	brokenBody                        atomic.Bool // the client failed to send it
	ownReadDeadline, ownWriteDeadline atomic.Bool
	writerLock                        sync.Mutex
	finished                          bool // under writerLock
}

func (x *exchange) Value(key any) any {
	if key == (exchangeKey{}) {
		return x
	}
	return x.Context.Value(key)
}

// Handler returns next behind the gate. Handlers of one gate share its limit.
// The context that next receives ends when the caller leaves or its deadline passes.
func (g *Gate) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := g.arrive(w, r)
		defer x.giveUpWriter()
		if timeout, ok := x.timeout(r); ok {
			var cancel context.CancelFunc
			x.Context, cancel = context.WithDeadline(x.Context, x.arrived.Add(timeout))
			defer cancel()
		}
		if why := x.admit(r); why != admitted {
			x.refuse(w, r, why)
			return
		}
		returned := false
		defer func() { x.finish(returned) }()
		next.ServeHTTP(&x.response, x.forward(r))
		returned = true
	})
}

func (g *Gate) arrive(w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{Context: r.Context(), gate: g, arrived: time.Now(), path: pathOf(r.URL.Path), grpc: isGRPC(r)}
	x.response = response{ResponseWriter: w, exchange: x}
	x.id[0] = transactionID(r.Header)
	x.addr, x.trusted = g.clientOf(r)
	x.class = g.classes.classify(r, x.path, x.trusted)
	x.route = g.routeOf(x.path)
	x.degraded = x.trusted && first(r.Header, HeaderDegraded) == "1"
	x.resource = maphash.Comparable(g.seed, [3]string{r.Method, r.Host, x.path.sent})
	x.ticket.Client = maphash.Comparable(g.seed, subscriber(x.addr).As16())
	x.ticket.Route = maphash.String(g.seed, x.route.share(x.path))
	if x.class != Health { // or an operator would be offered the balancer to block
		g.talkers.count(x.arrived, x.addr, first(r.Header, "User-Agent"), x.path.clean)
	}
	w.Header()[HeaderTransaction] = x.id[:]
	return x
}

func (x *exchange) timeout(r *http.Request) (time.Duration, bool) {
	own := x.gate.config.Timeout
	x.ownTimeout = own > 0 && !mayStream(r)
	if x.trusted {
		if asked, ok := readTimeout(r.Header); ok && (!x.ownTimeout || asked < own) {
			x.ownTimeout = false
			return asked, true
		}
	}
	return own, x.ownTimeout
}

// forward returns the request as the service should see it.
func (x *exchange) forward(r *http.Request) *http.Request {
	r = r.WithContext(x)
	forged := !x.trusted && slices.ContainsFunc(believedHeaders, func(name string) bool { return r.Header[name] != nil })
	if forged || x.degraded {
		header := make(http.Header, len(r.Header)+1)
		maps.Copy(header, r.Header)
		r.Header = header
	}
	if forged {
		for _, name := range believedHeaders {
			delete(r.Header, name)
		}
	}
	if x.degraded {
		r.Header[HeaderDegraded] = []string{"1"}
	}
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = &requestBody{ReadCloser: r.Body, exchange: x}
	}
	return r
}

func (x *exchange) finish(returned bool) {
	w := &x.response
	if returned && w.status == 0 {
		if errors.Is(x.Err(), context.DeadlineExceeded) {
			x.fail(w, http.StatusGatewayTimeout, "the deadline passed before the service answered")
		} else {
			w.begin(http.StatusOK)
		}
	}
	now := x.arrived.Add(time.Since(x.arrived))
	how := x.outcome(returned)
	if !w.streaming || x.grpc {
		x.settle(how, now)
	}
	if x.hasSlot {
		x.gate.limiter.Done(&x.ticket, x.sample(how), now)
	}
	x.gate.metrics.requests[x.class][how].Inc()
}

func (x *exchange) giveUpWriter() {
	x.writerLock.Lock()
	x.finished = true
	x.writerLock.Unlock()
}

// settle records how the service answered: at the end of a request, or as soon
// as its response turns out to be a stream.
func (x *exchange) settle(how outcome, now time.Time) {
	if x.class == Health {
		return
	}
	x.gate.notFound.record(x.resource, x.ticket.Client, x.response.status == http.StatusNotFound)
	x.route.record(x.permit, x.verdict(how), now)
	if took := now.Sub(x.arrived); !x.response.longLived && (!x.response.streaming || took < limit.LongLived) {
		x.gate.metrics.latency.Observe(took.Seconds())
	}
}
