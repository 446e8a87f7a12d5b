package gate

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = time.Second

	// Each call earns a tenth of a retry. A client begins with two, and saves ten at most.
	callsPerRetry = 10
	firstRetries  = 2
	savedRetries  = 10
)

// A retryBudget holds a client's retries to a tenth of its calls.
type retryBudget struct {
	mu     sync.Mutex
	earned int // in calls; negative while the first retries are on loan
}

func (b *retryBudget) earn() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.earned = min(b.earned+1, (savedRetries-firstRetries)*callsPerRetry)
}

func (b *retryBudget) spend() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.earned-callsPerRetry < -firstRetries*callsPerRetry {
		return false
	}
	b.earned -= callsPerRetry
	return true
}

// run makes the call's attempts.
func (c *call) run(ctx context.Context) (*http.Response, error) {
	c.dependency.budget.earn()
	var resp *http.Response
	var err error
	again := false
	policy := retrypolicy.NewBuilder[any]().
		HandleIf(func(any, error) bool { return again }).
		WithMaxAttempts(c.config.Attempts).
		WithBackoff(firstBackoff, maxBackoff).WithJitterFactor(0.5).
		Build()
	stopped := failsafe.With(policy).WithContext(ctx).Run(func() error {
		if c.attempts > 0 {
			c.dependency.retries.Add(1)
		}
		resp, err = c.attempt(ctx) //nolint:bodyclose // closed below, or by the caller
		if again = c.shouldRetry(ctx, resp, err); again && resp != nil {
			resp.Body.Close()
		}
		return nil
	})
	if again || c.attempts == 0 { // the context ended first
		return nil, stopped
	}
	return resp, err
}

func (c *call) shouldRetry(ctx context.Context, resp *http.Response, err error) bool {
	if err == nil && resp.StatusCode < http.StatusInternalServerError && resp.StatusCode != http.StatusTooManyRequests {
		return false
	}
	if c.attempts < c.config.Attempts && transient(resp, err) && c.repeatable(err) && timeToRetry(ctx) {
		if c.dependency.budget.spend() {
			return true
		}
		c.dependency.retriesDenied.Add(1)
	}
	// This layer has done what can be done. Those above would only multiply the load.
	if x := exchangeOf(ctx); x != nil {
		x.retried.Store(true)
	}
	return false
}

// transient leaves out a server that has asked for a pause, or has retried already.
func transient(resp *http.Response, err error) bool {
	if err != nil {
		return !errors.Is(err, ErrRejected)
	}
	switch resp.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return first(resp.Header, HeaderNoRetry) == "" && first(resp.Header, "Retry-After") == ""
	}
	return false
}

// repeatable reports whether sending the request again can do no harm.
func (c *call) repeatable(err error) bool {
	r := c.request
	if r.Body != nil && r.Body != http.NoBody && r.GetBody == nil {
		return false
	}
	switch r.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPut, http.MethodDelete:
		return true
	}
	op, ok := errors.AsType[*net.OpError](err)
	return (ok && op.Op == "dial") || first(r.Header, "Idempotency-Key") != ""
}

func timeToRetry(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() == nil && (!ok || time.Until(deadline) > 2*firstBackoff)
}
