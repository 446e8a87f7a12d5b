package gate

import (
	"context"
	"errors"
	"net/http"

	"github.com/spillway-console/spillway/gate/internal/limit"
)

type outcome int

const (
	outcomeOK outcome = iota
	outcomeError
	outcomeTimeout
	outcomeCanceled
	outcomeShed

	outcomeCount = iota
)

var outcomeNames = [outcomeCount]string{"ok", "error", "timeout", "canceled", "shed"}

// outcome says how an admitted request has gone. returned is false after a panic.
func (x *exchange) outcome(returned bool) outcome {
	w := &x.response
	err := x.Err()
	switch {
	case w.streaming && err != nil && w.status < http.StatusInternalServerError:
		return outcomeOK // hanging up is how a stream ends
	case errors.Is(err, context.DeadlineExceeded):
		return outcomeTimeout
	case err != nil || x.brokenBody.Load():
		return outcomeCanceled
	case !returned || w.status >= http.StatusInternalServerError || (x.grpc && grpcServerFault(grpcStatus(w.Header()))):
		return outcomeError
	}
	return outcomeOK
}

// sample says what the limiter should make of the request's latency.
func (x *exchange) sample(how outcome) limit.Result {
	w := &x.response
	switch {
	case w.longLived || x.class == Health:
		return limit.Ignored
	case how == outcomeTimeout || how == outcomeCanceled:
		return limit.Abandoned
	case how != outcomeOK || w.status >= http.StatusBadRequest:
		return limit.Ignored
	case x.grpc && grpcStatus(w.Header()) != grpcOK:
		return limit.Ignored
	}
	return limit.Succeeded
}

// verdict says what the route's breaker should make of the request. No caller
// can open a breaker by leaving, or by asking for a short deadline.
func (x *exchange) verdict(how outcome) verdict {
	switch {
	case how == outcomeError && first(x.response.Header(), HeaderCause) != "":
		return noVerdict // a gate further on is shedding, and has it in hand
	case how == outcomeError, how == outcomeTimeout && x.ownTimeout:
		return failed
	case how == outcomeOK:
		return worked
	}
	return noVerdict
}

// gRPC status codes, as they are sent.
const (
	grpcOK                = "0"
	grpcUnknown           = "2"
	grpcDeadlineExceeded  = "4"
	grpcPermissionDenied  = "7"
	grpcResourceExhausted = "8"
	grpcInternal          = "13"
	grpcUnavailable       = "14"
	grpcDataLoss          = "15"
)

// grpcStatus returns the status in a response's headers or trailers; OK if there is none yet.
func grpcStatus(h http.Header) string {
	for _, name := range []string{"Grpc-Status", http.TrailerPrefix + "Grpc-Status"} {
		if status := first(h, name); status != "" {
			return status
		}
	}
	return grpcOK
}

func grpcServerFault(status string) bool {
	switch status {
	case grpcUnknown, grpcDeadlineExceeded, grpcInternal, grpcUnavailable, grpcDataLoss:
		return true
	}
	return false
}
