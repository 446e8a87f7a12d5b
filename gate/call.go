package gate

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"
)

// A call is one request, with all its attempts.
type call struct {
	*transport
	dependency *dependency
	request    *http.Request
	class      Class
	attempts   int
	sent       bool
}

func (c *call) attempt(ctx context.Context) (*http.Response, error) {
	d := c.dependency
	c.attempts++
	p, err := c.gate.enter(ctx, d, c.class)
	if err != nil {
		return nil, err
	}
	resp, err := c.send(ctx)
	how := attemptOutcome(ctx, resp, err)
	d.attempts[how].Add(1)
	d.record(p, attemptVerdict(how, p))
	if err != nil {
		d.leave()
		return nil, err
	}
	now := time.Now()
	d.throttles[c.class].record(now, how != outcomeShed)
	d.lease.renew(first(resp.Header, HeaderLease), how == outcomeOK && c.class > Critical, now)
	if resp.StatusCode == http.StatusSwitchingProtocols || isEventStream(first(resp.Header, "Content-Type")) {
		d.leave()
	} else {
		afterBody(resp, d.leave)
	}
	return resp, nil
}

func (c *call) send(ctx context.Context) (*http.Response, error) {
	r := c.request.WithContext(ctx)
	if c.sent && r.GetBody != nil {
		var err error
		if r.Body, err = r.GetBody(); err != nil {
			return nil, err
		}
	}
	r.Header = make(http.Header, len(r.Header)+4)
	r.Header[HeaderLease] = []string{"accept"}
	if id := TransactionID(ctx); id != "" {
		r.Header[HeaderTransaction] = []string{id}
	}
	if c.class != Normal {
		r.Header[HeaderClass] = []string{c.class.String()}
	}
	maps.Copy(r.Header, c.request.Header)
	passDeadline(r)
	c.sent = true
	return c.config.Base.RoundTrip(r)
}

func attemptOutcome(ctx context.Context, resp *http.Response, err error) outcome {
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return outcomeTimeout
	case err != nil && ctx.Err() != nil:
		return outcomeCanceled
	case err != nil:
		return outcomeError
	case refusedForLoad(resp):
		return outcomeShed
	case resp.StatusCode >= http.StatusInternalServerError || grpcServerFault(grpcStatus(resp.Header)):
		return outcomeError
	}
	return outcomeOK
}

// refusedForLoad tells a refusal, which the throttler answers, from a failure,
// which the breaker does. A fallback's answer names a cause too, and is neither.
func refusedForLoad(resp *http.Response) bool {
	status := grpcStatus(resp.Header)
	if resp.StatusCode == http.StatusServiceUnavailable || status == grpcUnavailable {
		return first(resp.Header, HeaderCause) != "" || first(resp.Header, "Retry-After") != ""
	}
	return resp.StatusCode == http.StatusTooManyRequests || status == grpcResourceExhausted
}

// attemptVerdict counts any timeout against the dependency: callers' deadlines
// are how a hung one usually shows. A refusal shows a half-open breaker that the
// dependency is back.
func attemptVerdict(how outcome, p permit) verdict {
	switch {
	case how == outcomeOK, how == outcomeShed && p == trial:
		return worked
	case how == outcomeError, how == outcomeTimeout:
		return failed
	}
	return noVerdict
}
