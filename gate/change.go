package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxOverrides    = 1000
	maxOverrideText = 4096
)

// controls are in the order in which they meet a request.
var controls = []Control{
	BlockIP, BlockUserAgent, BlockPath, StopBatch, Drop, Throttle, Degrade, ForceBreakerOpen, ForceBreakerClosed,
}

var errConflict = errors.New("the override in force is not the one in from; read it and decide again")

// change applies a change, and returns the override that is then in force.
func (g *Gate) change(c Change, now time.Time) (*Override, error) {
	next := &override{Override: Override{Control: c.Control, Match: c.Match}, hits: new(atomic.Uint64)}
	if err := next.parseMatch(); err != nil {
		return nil, err
	}
	g.overrides.changing.Lock()
	defer g.overrides.changing.Unlock()
	var current *override
	var list []*override
	for _, o := range g.overrides.all() {
		if o.live(now) && o.Control == next.Control && o.key == next.key {
			current = o
		} else if o.live(now) {
			list = append(list, o)
		}
	}
	if !sameOverride(c.From, current.public()) {
		return current.public(), errConflict
	}
	if c.To == nil {
		g.overrides.list.Store(&list)
		return nil, nil
	}
	if err := g.checkOverride(c, now, len(list)); err != nil {
		return nil, err
	}
	next.set(*c.To, current)
	list = append(list, next)
	slices.SortStableFunc(list, func(a, b *override) int {
		return cmp.Compare(slices.Index(controls, a.Control), slices.Index(controls, b.Control))
	})
	g.overrides.list.Store(&list)
	return next.public(), nil
}

func sameOverride(a, b *Override) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ID == b.ID && a.Amount == b.Amount && a.Expires.Equal(b.Expires)
}

func (o *override) parseMatch() (err error) {
	o.key = o.Match
	switch o.Control {
	case BlockIP:
		o.ranged, err = parseRange(o.Match)
		o.key = o.ranged.String()
	case BlockPath, Throttle:
		o.key, err = cleanPrefix(o.Match), checkPaths("match", o.Match)
	case BlockUserAgent, ForceBreakerOpen, ForceBreakerClosed:
		if strings.TrimSpace(o.Match) == "" {
			err = fmt.Errorf("%s needs a match", o.Control)
		}
	case Drop, StopBatch, Degrade:
		if o.Match != "" {
			err = fmt.Errorf("%s covers the whole gate; leave match empty", o.Control)
		}
	default:
		err = fmt.Errorf("unknown control %q; use one of %v", o.Control, controls)
	}
	return err
}

func (g *Gate) checkOverride(c Change, now time.Time, others int) error {
	to := c.To
	switch {
	case to.ID == "":
		return errors.New("the override has no id; give it one, so that it can be lifted")
	case !to.Deadline.After(now):
		return fmt.Errorf("the deadline is missing or past; the gate's clock reads %s", now.UTC().Format(time.RFC3339))
	case len(c.Match)+len(to.ID)+len(to.Owner)+len(to.Reason) > maxOverrideText:
		return fmt.Errorf("match, id, owner and reason come to over %d bytes; shorten them", maxOverrideText)
	case c.Control == Drop && (to.Amount < 0 || to.Amount > 100):
		return fmt.Errorf("cannot drop %v%%; give an amount from 0 to 100", to.Amount)
	case c.Control == Throttle && to.Amount < 0:
		return fmt.Errorf("cannot throttle to %v a second; give an amount of 0 or more", to.Amount)
	case c.Control.forcesBreaker() && !slices.Contains(g.breakerNames(), c.Match):
		return fmt.Errorf("no breaker is named %q; there are %q", c.Match, g.breakerNames())
	case others >= maxOverrides:
		return fmt.Errorf("%d overrides are in force already; lift some, or block a range in place of addresses", others)
	}
	return nil
}

// set fills in the override. An adjustment keeps its hits, and an extension of
// a throttle allows no new burst.
func (o *override) set(to Override, current *override) {
	to.Control, to.Match = o.Control, o.Match
	o.Override = to
	if o.Control == Throttle {
		o.bucket = perSecond(o.Amount)
	}
	if current != nil && current.ID == o.ID {
		o.hits = current.hits
		if current.Amount == o.Amount {
			o.bucket = current.bucket
		}
	}
}
