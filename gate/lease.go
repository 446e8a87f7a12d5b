package gate

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	leaseTTL    = 2 * time.Second
	leaseAfter  = 5 * time.Second // leases are renewed for this long after a refusal
	maxLeaseTTL = time.Minute
	leaseFormat = "rate=%g, ttl=%g"
)

// lease counts a request and returns the lease to send with its response, if
// this client has lately been refused for load. The queue has already shared
// capacity fairly, so the lease is what the client has been getting, and a little
// more with which to find capacity that has come free. Critical calls are outside it.
func (c *client) lease(now time.Time, class Class, why cause, clientRate float64) string {
	if class <= Critical {
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch why {
	case admitted:
		c.admitted.add(1, now, time.Second)
	case causeQueueFull, causeQueueTimeout, causeBusy, causeClientRate:
		c.refusedAt = now
	}
	if now.Sub(c.refusedAt) > leaseAfter {
		return ""
	}
	allowed := float64(int(c.admitted.add(0, now, time.Second)*1.25) + 2)
	if clientRate > 0 {
		allowed = min(allowed, clientRate)
	}
	return fmt.Sprintf(leaseFormat, allowed, leaseTTL.Seconds())
}

// A heldLease is the client's side: a rate that it keeps to until a time.
type heldLease struct {
	mu     sync.Mutex
	bucket *rate.Limiter
	until  time.Time
}

func (l *heldLease) renew(header string, now time.Time) {
	if header == "" {
		return
	}
	var allowed, ttl float64
	if _, err := fmt.Sscanf(header, leaseFormat, &allowed, &ttl); err != nil || !(allowed >= 0 && allowed < 1e9 && ttl > 0) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if fresh := perSecond(allowed); now.Before(l.until) {
		l.bucket.SetLimitAt(now, fresh.Limit())
		l.bucket.SetBurstAt(now, fresh.Burst())
	} else {
		l.bucket = fresh
	}
	l.until = now.Add(time.Duration(min(ttl, maxLeaseTTL.Seconds()) * float64(time.Second)))
}

func (l *heldLease) check(now time.Time) (held, allows bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held = now.Before(l.until)
	return held, held && l.bucket.AllowN(now, 1)
}
