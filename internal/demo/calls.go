package demo

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/spillway-console/spillway/gate"
)

const (
	forwardedFor = "X-Forwarded-For"
	callTimeout  = 3 * time.Second
	bulkhead     = 60
)

// A refusal is any answer but success.
type refusal struct {
	from       string
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("%s answered %d %s", r.from, r.status, http.StatusText(r.status))
}

// send makes one call, such as "GET" of "http://catalog/products/7".
func send(ctx context.Context, via http.RoundTripper, method, url string, header http.Header) error {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return err
	}
	request.Header = header
	response, err := via.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return refusal{request.Host, response.StatusCode, time.Duration(seconds) * time.Second}
}

// A dependency is another service, as one instance calls it: through its gate's
// breaker and bulkhead, then the balancer.
type dependency struct {
	name string
	via  http.RoundTripper
}

func (in *instance) dependsOn(s *service) dependency {
	return dependency{s.name, in.gate.Transport(gate.ClientConfig{Name: s.name, Base: s.backend, Timeout: callTimeout, MaxConcurrent: bulkhead, Attempts: 1})}
}

// call calls the dependency on behalf of r's client.
func (d dependency) call(r *http.Request, method, path string) error {
	// It takes no lease, like most callers, so that an overload reaches the service that has it.
	header := http.Header{forwardedFor: r.Header[forwardedFor], "User-Agent": r.Header["User-Agent"], gate.HeaderLease: nil}
	return send(r.Context(), d.via, method, "http://"+d.name+path, header)
}

// pass hands the request on as it is.
func (d dependency) pass(r *http.Request) error { return d.call(r, r.Method, r.URL.RequestURI()) }
