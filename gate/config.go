package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"strings"
	"time"
	"unicode/utf8"
)

// Config sets up a [Gate]. The zero value is complete and safe.
type Config struct {
	// Service is the service label of every metric. The default is "gate".
	Service string

	// Critical and Batch are the path prefixes of those classes. The longest
	// match wins.
	Critical, Batch []string

	// HealthPaths are the exact paths of health checks. Nil means
	// [DefaultHealthPaths].
	HealthPaths []string

	// Routes each get a breaker and a fair share of their own. Every other path
	// falls to the route "/".
	Routes []Route

	// TrustedProxies are the addresses and CIDR ranges whose X-Forwarded-For,
	// X-Class, X-Degraded and deadline headers are believed. They must remove the
	// last three from the requests of their own clients.
	TrustedProxies []string

	// Token is the bearer token that the levers of [Gate.Admin] ask for. Without
	// one they are off.
	Token string

	// ShedStatus answers a request that is shed for overload: 503, the default,
	// or 429 where a mesh or client would retry every 503.
	ShedStatus int

	// ClientRate is the most requests a second from one client address. Zero
	// means no limit.
	ClientRate float64

	// ShedNotFound refuses repeated 404s at all times, and not only in overload.
	ShedNotFound bool

	// Timeout is the deadline of a request that brings no shorter one. It does
	// not apply to upgrades, event streams or gRPC. Zero means none.
	Timeout time.Duration

	// WarmUp is how long after [New] the concurrency limit takes to grow from 4
	// to MaxConcurrent. Zero means at once.
	WarmUp time.Duration

	// MaxConcurrent caps the adaptive concurrency limit. The default is 10,000.
	MaxConcurrent int

	// BusyDelay is the mean wait for a CPU at which this process counts as too
	// busy. The default is 50 ms; a negative value turns the signal off.
	BusyDelay time.Duration
}

// A Route is a part of a service that can fail by itself.
type Route struct {
	// Prefix is the path prefix, and the name of the breaker.
	Prefix string
	// Fallback, if set, answers in place of a refusal while the breaker is open.
	Fallback http.Handler
}

// DefaultHealthPaths returns the health checks that a gate knows unless told.
func DefaultHealthPaths() []string {
	return []string{"/healthz", "/health", "/livez", "/readyz", "/grpc.health.v1.Health/Check"}
}

func (c Config) withDefaults() Config {
	c.Service = cmp.Or(c.Service, "gate")
	c.ShedStatus = cmp.Or(c.ShedStatus, http.StatusServiceUnavailable)
	c.MaxConcurrent = cmp.Or(c.MaxConcurrent, 10_000)
	c.BusyDelay = cmp.Or(c.BusyDelay, 50*time.Millisecond)
	if c.HealthPaths == nil {
		c.HealthPaths = DefaultHealthPaths()
	}
	return c
}

func (c Config) check() error {
	switch {
	case !utf8.ValidString(c.Service):
		return fmt.Errorf("service name %q is not UTF-8 text", c.Service)
	case c.ShedStatus != http.StatusServiceUnavailable && c.ShedStatus != http.StatusTooManyRequests:
		return fmt.Errorf("shed status %d does not tell a client to come back; use 503 or 429", c.ShedStatus)
	case !(c.ClientRate >= 0) || math.IsInf(c.ClientRate, 0):
		return fmt.Errorf("client rate %v is not a rate; give requests a second, or 0 for no limit", c.ClientRate)
	case c.Timeout < 0 || c.WarmUp < 0 || c.MaxConcurrent < 0:
		return errors.New("the timeout, warm-up and concurrency cap cannot be negative; use 0 for the default")
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("the token has a space, a line break or a character outside ASCII; use one word of printable ASCII")
	}
	var routes []string
	for _, r := range c.Routes {
		routes = append(routes, r.Prefix)
	}
	return cmp.Or(
		checkPaths("critical prefix", c.Critical...),
		checkPaths("batch prefix", c.Batch...),
		checkPaths("health path", c.HealthPaths...),
		checkPaths("route", routes...),
	)
}

func checkPaths(what string, paths ...string) error {
	for _, p := range paths {
		switch {
		case !strings.HasPrefix(p, "/"):
			return fmt.Errorf("%s %q is not a path; begin it with /", what, p)
		case strings.ContainsAny(p, "?*") || !utf8.ValidString(p):
			return fmt.Errorf("%s %q is not a plain path; leave out any query or wildcard", what, p)
		}
	}
	return nil
}

// parseRange reads an address or a CIDR range. IPv4-mapped ones become IPv4.
func parseRange(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
		prefix, err = addr.Prefix(addr.BitLen())
	}
	if err != nil {
		return prefix, fmt.Errorf("%q is not an address or a CIDR range such as 203.0.113.0/24", text)
	}
	if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
	}
	return prefix.Masked(), nil
}
