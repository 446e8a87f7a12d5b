package gate

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"strconv"
)

// A cause is why a request was not admitted.
type cause int

const (
	callerLeft cause = iota - 2
	admitted
	causeQueueFull
	causeQueueTimeout
	causeBusy
	causeDeadline
	causeBreaker
	causeClientRate
	causeNotFound
	causeBlocked
	causeThrottle
	causeDrop
	causeStopBatch

	causeCount = iota - 2
)

var causes = [causeCount]struct {
	name       string
	status     int // 0 stands for Config.ShedStatus
	retryAfter int // seconds, before jitter
	text       string
}{
	causeQueueFull:    {"queue-full", 0, 1, "the service is overloaded"},
	causeQueueTimeout: {"queue-timeout", 0, 1, "the service is overloaded"},
	causeBusy:         {"too-busy", 0, 1, "the service is short of CPU"},
	causeDeadline:     {"deadline", 0, 1, "the deadline passed before work could begin"},
	causeBreaker:      {"breaker-open", 0, 2, "this part of the service is failing"},
	causeClientRate:   {"client-rate", http.StatusTooManyRequests, 1, "too many requests from this client"},
	causeNotFound:     {"not-found", http.StatusTooManyRequests, 5, "too many requests for what is not there"},
	causeBlocked:      {"blocked", http.StatusForbidden, 0, "an operator has blocked this request"},
	causeThrottle:     {"throttle", http.StatusTooManyRequests, 1, "an operator has throttled this path"},
	causeDrop:         {"drop", 0, 5, "an operator is dropping some traffic"},
	causeStopBatch:    {"stop-batch", http.StatusTooManyRequests, 30, "an operator has stopped batch work"},
}

func (x *exchange) refuse(w http.ResponseWriter, r *http.Request, why cause) {
	m := x.gate.metrics
	if why == callerLeft {
		m.requests[x.class][outcomeCanceled].Inc()
		// Nobody may be listening, but a half-closed connection must not read 200.
		x.fail(w, x.gate.config.ShedStatus, "the request was canceled")
		return
	}
	m.requests[x.class][outcomeShed].Inc()
	m.shed[x.class][why].Inc()
	c := causes[why]
	w.Header()[HeaderCause] = []string{c.name}
	if why == causeBreaker {
		x.route.breaker.record(denied, rejected)
		if x.route.fallback != nil {
			x.route.fallback.ServeHTTP(w, x.forward(r))
			return
		}
	}
	if c.retryAfter > 0 {
		// Jitter keeps those refused together from coming back together.
		seconds := c.retryAfter + rand.IntN(c.retryAfter+1)
		w.Header()["Retry-After"] = []string{strconv.Itoa(seconds)}
		if x.grpc {
			w.Header()["Grpc-Retry-Pushback-Ms"] = []string{strconv.Itoa(seconds * 1000)}
		}
	}
	if r.ProtoMajor == 1 && r.ContentLength != 0 {
		// The server would otherwise wait for the body before it sent the refusal.
		w.Header()["Connection"] = []string{"close"}
	}
	x.fail(w, cmp.Or(c.status, x.gate.config.ShedStatus), c.name+": "+c.text)
}

var grpcStatusFor = map[int]string{
	http.StatusForbidden:       grpcPermissionDenied,
	http.StatusTooManyRequests: grpcResourceExhausted,
	http.StatusGatewayTimeout:  grpcDeadlineExceeded,
}

// fail answers for the service, in the caller's protocol. text is plain ASCII.
func (x *exchange) fail(w http.ResponseWriter, status int, text string) {
	if !x.grpc {
		http.Error(w, text, status)
		return
	}
	h := w.Header()
	h.Set("Content-Type", "application/grpc")
	h.Set("Grpc-Status", cmp.Or(grpcStatusFor[status], grpcUnavailable))
	h.Set("Grpc-Message", text)
	w.WriteHeader(http.StatusOK)
}
