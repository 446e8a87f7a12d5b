package gate

import (
	"math/rand/v2"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// overrides is read by every request, and replaced whole by a change.
type overrides struct {
	changing sync.Mutex
	list     atomic.Pointer[[]*override] // in the order of controls
}

type override struct {
	Override
	key    string // Match, in the one spelling that is compared
	ranged netip.Prefix
	bucket *rate.Limiter
	hits   *atomic.Uint64
}

func (o *override) live(now time.Time) bool { return now.Before(o.Deadline) }

func (o *override) hit() bool {
	o.hits.Add(1)
	return true
}

func (o *override) public() *Override {
	if o == nil {
		return nil
	}
	public := o.Override
	public.Hits = o.hits.Load()
	return &public
}

func (s *overrides) all() []*override {
	if list := s.list.Load(); list != nil {
		return *list
	}
	return nil
}

// apply returns the cause of the first override that refuses the request.
func (s *overrides) apply(x *exchange, userAgent string) cause {
	for _, o := range s.all() {
		if why := o.refusal(x, userAgent); why != admitted {
			o.hit()
			return why
		}
	}
	return admitted
}

func (o *override) refusal(x *exchange, userAgent string) cause {
	matches, why := false, causeBlocked
	switch o.Control {
	case BlockIP:
		matches = o.ranged.Contains(x.addr)
	case BlockUserAgent:
		matches = strings.Contains(userAgent, o.key)
	case BlockPath:
		matches = x.path.mayBeUnder(o.key)
	case StopBatch:
		matches, why = x.class == Batch, causeStopBatch
	case Drop:
		matches, why = x.class != Health && rand.Float64()*100 < o.Amount, causeDrop
	case Throttle:
		matches, why = x.class != Health && x.path.mayBeUnder(o.key) && !o.bucket.AllowN(x.arrived, 1), causeThrottle
	case Degrade:
		if o.live(x.arrived) {
			x.degraded = o.hit()
		}
	}
	if matches && o.live(x.arrived) {
		return why
	}
	return admitted
}

// forcing returns the override on a breaker. Forced open comes first in the
// list, and so wins over forced closed.
func (s *overrides) forcing(name string, now time.Time) *override {
	list := s.all()
	var found *override
	for i := len(list) - 1; i >= 0 && list[i].Control.forcesBreaker(); i-- {
		if list[i].key == name && list[i].live(now) {
			found = list[i]
		}
	}
	return found
}

func (c Control) forcesBreaker() bool { return c == ForceBreakerOpen || c == ForceBreakerClosed }
