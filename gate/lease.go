package gate

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	leaseTTL    = 2 * time.Second
	leaseAfter  = 5 * time.Second // leases are renewed for this long after a refusal
	maxLeaseTTL = time.Minute
	maxGrantors = 1000
	leaseFormat = "rate=%g, ttl=%g"
	// grantedBy is followed by the granting gate's process.
	grantedBy = ", by="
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

// A heldLease is the client's side: a rate that it keeps to until a time. Several
// gates may stand behind one name, so it is the sum of their grants, and there is
// none while any of them answers without one.
type heldLease struct {
	mu     sync.Mutex
	grants map[string]grant
	bucket *rate.Limiter
	until  time.Time
	// roomAt is when a gate last served a call and asked for no restraint.
	roomAt time.Time
}

type grant struct {
	allowed float64
	until   time.Time
}

func (l *heldLease) renew(header string, served bool, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if header == "" {
		if served && len(l.grants) > 0 {
			l.roomAt = now
		}
		return
	}
	var granted, ttl float64
	terms, grantor, _ := strings.Cut(header, grantedBy)
	if _, err := fmt.Sscanf(terms, leaseFormat, &granted, &ttl); err != nil || !(granted >= 0 && granted < 1e9 && ttl > 0) || len(grantor) > 64 {
		return
	}
	if l.grants == nil || len(l.grants) == maxGrantors {
		l.grants = map[string]grant{}
	}
	until := now.Add(time.Duration(min(ttl, maxLeaseTTL.Seconds()) * float64(time.Second)))
	l.grants[grantor] = grant{granted, until}
	allowed := 0.0
	for name, g := range l.grants {
		if now.Before(g.until) {
			allowed += g.allowed
		} else {
			delete(l.grants, name)
		}
	}
	if fresh := perSecond(allowed); now.Before(l.until) {
		l.bucket.SetLimitAt(now, fresh.Limit())
		l.bucket.SetBurstAt(now, fresh.Burst())
	} else {
		l.bucket = fresh
	}
	l.until = until
}

func (l *heldLease) check(now time.Time) (held, allows bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held = now.Before(l.until) && now.Sub(l.roomAt) > leaseTTL
	return held, held && l.bucket.AllowN(now, 1)
}
