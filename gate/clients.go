package gate

import (
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxClients = 32_768
	// healthRate is the health checks a second from one address that pass the queue.
	healthRate = 50
)

// A client is what a gate remembers of one address.
type client struct {
	mu               sync.Mutex
	requests, health *rate.Limiter
	admitted         decaying
	refusedAt        time.Time
}

// perSecond returns a limiter that allows a second's worth at once.
func perSecond(n float64) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(n), int(min(math.Ceil(n), math.MaxInt32)))
}

func (c *client) allow(now time.Time, n float64) bool { return c.take(&c.requests, now, n) }

func (c *client) checkHealth(now time.Time) bool { return c.take(&c.health, now, healthRate) }

func (c *client) take(bucket **rate.Limiter, now time.Time, n float64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if *bucket == nil {
		*bucket = perSecond(n)
	}
	return (*bucket).AllowN(now, 1)
}

// decaying is a count that forgets: at a steady rate it nears rate × span.
type decaying struct {
	value float64
	at    time.Time
}

func (d *decaying) add(n float64, now time.Time, span time.Duration) float64 {
	if now.After(d.at) {
		d.value *= math.Exp(-float64(now.Sub(d.at)) / float64(span))
		d.at = now
	}
	d.value += n
	return d.value
}
