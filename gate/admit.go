package gate

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/spillway-console/spillway/gate/internal/limit"
)

// admit runs the checks in order, cheapest first, and takes a slot.
func (x *exchange) admit(r *http.Request) cause {
	g := x.gate
	if why := g.overrides.apply(x, first(r.Header, "User-Agent")); why != admitted {
		return why
	}
	if x.class == Health {
		if g.clients.get(subscriber(x.addr)).checkHealth(x.arrived) {
			return admitted
		}
		return x.takeSlot(Normal) // a flood of health checks earns no privilege
	}
	wantsLease := first(r.Header, HeaderLease) != ""
	if wantsLease || g.config.ClientRate > 0 {
		x.client = g.clients.get(subscriber(x.addr))
	}
	why := x.screen()
	if why == admitted {
		why = x.takeSlot(x.class)
	}
	if why == admitted {
		why = x.takePermit()
	}
	if wantsLease {
		if lease := x.client.lease(x.arrived, x.class, why, g.config.ClientRate); lease != "" {
			x.response.Header()[HeaderLease] = []string{lease + grantedBy + g.process}
		}
	}
	return why
}

// screen refuses what need not wait in the queue to be refused.
func (x *exchange) screen() cause {
	g := x.gate
	switch {
	case g.config.ClientRate > 0 && !x.client.allow(x.arrived, g.config.ClientRate):
		return causeClientRate
	case g.refuses(&x.route.breaker, x.arrived):
		return causeBreaker
	case g.busy.sheds(x.class, x.arrived):
		return causeBusy
	case x.class > Critical && (g.config.ShedNotFound || g.limiter.Shedding(x.arrived)) &&
		g.notFound.repeats(x.resource, x.ticket.Client):
		return causeNotFound
	}
	return admitted
}

func (x *exchange) takeSlot(as Class) cause {
	err := x.Err()
	if err == nil {
		x.ticket.Priority = int(as - Critical)
		err = x.gate.limiter.Acquire(x.Context, &x.ticket, x.arrived)
	}
	switch {
	case err == nil:
		x.hasSlot = true
		return admitted
	case errors.Is(err, limit.ErrQueueFull):
		return causeQueueFull
	case errors.Is(err, limit.ErrQueueTimeout):
		return causeQueueTimeout
	case errors.Is(err, context.DeadlineExceeded):
		return causeDeadline
	}
	return callerLeft
}

// takePermit comes after the queue, so that a half-open breaker's few trials
// are not spent on requests that are then shed.
func (x *exchange) takePermit() cause {
	if x.permit = x.gate.permit(&x.route.breaker, x.arrived); x.permit == denied {
		x.gate.limiter.Done(&x.ticket, limit.Ignored, time.Now())
		return causeBreaker
	}
	return admitted
}
