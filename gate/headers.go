package gate

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// The headers that gates and their clients exchange.
const (
	// HeaderClass names a request's [Class].
	HeaderClass = "X-Class"
	// HeaderDegraded is "1" on requests while degraded mode is on.
	HeaderDegraded = "X-Degraded"
	// HeaderTimeout is the milliseconds that the caller will still wait.
	HeaderTimeout = "X-Timeout-Ms"
	// HeaderTransaction carries the transaction ID, on requests and responses.
	HeaderTransaction = "X-Request-Id"
	// HeaderCause says why a request was refused.
	HeaderCause = "X-Shed-Cause"
	// HeaderLease is "accept" on a request whose client obeys leases, and
	// "rate=N, ttl=SECONDS, by=GATE" on a response that grants one.
	HeaderLease = "X-Lease"
	// HeaderNoRetry is "1" on a failure that a lower layer has already retried.
	HeaderNoRetry = "X-No-Retry"

	headerForwardedFor = "X-Forwarded-For"
	headerRealIP       = "X-Real-Ip"
	headerGRPCTimeout  = "Grpc-Timeout"
)

// believedHeaders are removed from the requests of all but trusted proxies.
var believedHeaders = []string{HeaderClass, HeaderDegraded, HeaderTimeout}

// first is Header.Get for a name that is already canonical, at a third of the cost.
func first(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (g *Gate) trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(g.trusted, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// clientOf returns who sent a request, and whether it came by a trusted proxy.
// X-Forwarded-For is read from the right, since the client wrote the left.
func (g *Gate) clientOf(r *http.Request) (client netip.Addr, trusted bool) {
	client = parseHop(r.RemoteAddr)
	if !g.trusts(client) {
		return client, false
	}
	for _, line := range slices.Backward(r.Header[headerForwardedFor]) {
		for line != "" {
			comma := strings.LastIndexByte(line, ',')
			hop := parseHop(strings.TrimSpace(line[comma+1:]))
			if !hop.IsValid() {
				return client, true
			}
			if client = hop; !g.trusts(client) {
				return client, true
			}
			line = line[:max(comma, 0)]
		}
	}
	return client, true
}

func parseHop(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	addr := withPort.Addr()
	if err != nil {
		addr, _ = netip.ParseAddr(text) // the zero address stands for unknown
	}
	return addr.Unmap().WithZone("")
}

// subscriber is the unit of rate limits and fair shares. One IPv6 customer has
// a whole /64.
func subscriber(addr netip.Addr) netip.Addr {
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return addr
}

// transactionID returns the request's own ID if it is fit for a log line, else
// its W3C trace ID, else a new one.
func transactionID(h http.Header) string {
	if id := first(h, HeaderTransaction); isID(id) {
		return id
	}
	if parent := first(h, "Traceparent"); len(parent) >= 55 && isID(parent[3:35]) {
		return parent[3:35]
	}
	var raw [16]byte
	var text [32]byte
	binary.LittleEndian.PutUint64(raw[:], rand.Uint64())
	binary.LittleEndian.PutUint64(raw[8:], rand.Uint64())
	hex.Encode(text[:], raw[:])
	return string(text[:])
}

func isID(id string) bool {
	return id != "" && len(id) <= 128 && !strings.ContainsFunc(id, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"'\<>`, r)
	})
}

func isGRPC(r *http.Request) bool {
	return strings.HasPrefix(first(r.Header, "Content-Type"), "application/grpc")
}

func isEventStream(mediaTypes string) bool { return strings.Contains(mediaTypes, "text/event-stream") }

// mayStream reports whether a request may rightly last for hours.
func mayStream(r *http.Request) bool {
	return first(r.Header, "Upgrade") != "" || isEventStream(first(r.Header, "Accept")) || isGRPC(r)
}
