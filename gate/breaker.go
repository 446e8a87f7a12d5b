package gate

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"
)

const (
	breakerDelay = 2 * time.Second
	// trialTimeout is how long a half-open breaker waits for its trials.
	trialTimeout = 10 * time.Second
)

type verdict int

const (
	noVerdict verdict = iota
	worked
	failed
	rejected
)

var breakerResults = [...]string{noVerdict: "ignored", worked: "success", failed: "failure", rejected: "rejected"}

type permit int

const (
	denied permit = iota
	granted
	trial
	forced // closed by an operator, against the breaker's own state
)

// A breaker opens when half of at least 20 calls in 10 s have failed, and closes
// when two of three trials work.
type breaker struct {
	name    string
	circuit circuitbreaker.CircuitBreaker[any]
	trialAt atomic.Int64 // Unix nanoseconds
	calls   [len(breakerResults)]atomic.Uint64
}

func newCircuit() circuitbreaker.CircuitBreaker[any] {
	return circuitbreaker.NewBuilder[any]().
		WithFailureRateThreshold(0.5, 20, 10*time.Second).
		WithSuccessThresholdRatio(2, 3).
		WithDelay(breakerDelay).WithJitterFactor(0.25).
		Build()
}

// refuses reports whether there is no point in asking for a permit.
func (g *Gate) refuses(b *breaker, now time.Time) bool {
	if o := g.overrides.forcing(b.name, now); o != nil {
		return o.Control == ForceBreakerOpen && o.hit()
	}
	return b.circuit.RemainingDelay() > 0
}

// permit asks the breaker. Pass the answer to its record method.
func (g *Gate) permit(b *breaker, now time.Time) permit {
	o := g.overrides.forcing(b.name, now)
	switch {
	case o != nil && o.Control == ForceBreakerOpen:
		o.hit()
		return denied
	case b.circuit.IsClosed():
		return granted
	case b.circuit.TryAcquirePermit():
		b.trialAt.Store(now.UnixNano())
		return trial
	case b.circuit.IsHalfOpen() && now.Sub(time.Unix(0, b.trialAt.Load())) > trialTimeout:
		b.circuit.Open() // the trials hang; opening makes room for new ones
	}
	if o != nil {
		o.hit()
		return forced
	}
	return denied
}

func (b *breaker) record(p permit, v verdict) {
	b.calls[v].Add(1)
	switch {
	case p == denied, p == forced, p == granted && !b.circuit.IsClosed():
		// Only trials may decide a breaker that has opened.
	case v == worked:
		b.circuit.RecordSuccess()
	case v == failed, p == trial: // a trial's permit comes back only with a result
		b.circuit.RecordFailure()
	}
}

var breakerStates = []string{"closed", "open", "half_open", "forced_open", "forced_closed"}

// states returns the state in effect, and the one that the breaker computed.
func (g *Gate) states(b *breaker, now time.Time) (effective, computed string) {
	computed = strings.ReplaceAll(b.circuit.State().String(), "-", "_")
	if computed == "open" && b.circuit.RemainingDelay() == 0 {
		computed = "half_open" // the circuit only notices at the next call
	}
	if o := g.overrides.forcing(b.name, now); o != nil {
		return "forced_" + strings.TrimPrefix(string(o.Control), "force-breaker-"), computed
	}
	return computed, computed
}

// A route is a path prefix with a breaker.
type route struct {
	breaker
	prefix   string
	fallback http.Handler
	implicit bool
	workedAt atomic.Int64 // Unix nanoseconds
}

func newRoutes(configured []Route) []*route {
	var routes []*route
	for i, r := range append(slices.Clone(configured), Route{Prefix: "/"}) {
		prefix := cleanPrefix(r.Prefix)
		if !slices.ContainsFunc(routes, func(r *route) bool { return r.prefix == prefix }) {
			routes = append(routes, &route{
				breaker: breaker{name: r.Prefix, circuit: newCircuit()},
				prefix:  prefix, fallback: r.Fallback, implicit: i == len(configured),
			})
		}
	}
	slices.SortStableFunc(routes, func(a, b *route) int { return cmp.Compare(len(b.prefix), len(a.prefix)) })
	return routes
}

func (g *Gate) routeOf(p requestPath) *route {
	return g.routes[slices.IndexFunc(g.routes, func(r *route) bool { return strings.HasPrefix(p.clean, r.prefix) })]
}

// share names the unit of fair shares: the route or, under "/", the first segment.
func (r *route) share(p requestPath) string {
	if r.prefix != "/" {
		return r.prefix
	}
	segment, _, _ := strings.Cut(p.clean[1:], "/")
	return segment
}

// record counts a failure of the implicit route only while nothing on it works.
// It stands for a whole service, which one broken page must not close.
func (r *route) record(p permit, v verdict, now time.Time) {
	if r.implicit {
		quiet := now.Sub(time.Unix(0, r.workedAt.Load()))
		if v == worked && quiet > breakerDelay/10 {
			r.workedAt.Store(now.UnixNano())
		} else if p == granted && (v == worked || quiet < breakerDelay) {
			r.calls[v].Add(1)
			return
		}
	}
	r.breaker.record(p, v)
}
