package gate

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	talkerPeriod = 5 * time.Second
	talkersKept  = 256 // for each dimension and period
	talkersShown = 10
	talkerBytes  = 200
)

// talkers counts requests over the last one to two periods.
type talkers struct {
	mu                sync.Mutex
	current, previous *period
}

type period struct {
	start             time.Time
	requests          int
	addrs             frequent[netip.Addr]
	userAgents, paths frequent[string]
}

func newPeriod(start time.Time) *period {
	return &period{start: start, addrs: frequent[netip.Addr]{}, userAgents: frequent[string]{}, paths: frequent[string]{}}
}

func newTalkers(now time.Time) *talkers {
	return &talkers{current: newPeriod(now), previous: newPeriod(now)}
}

// frequent is a Misra-Gries summary. Its counts fall short by at most one
// request in talkersKept, however many keys there are.
type frequent[K comparable] map[K]*int

func (f frequent[K]) count(key K, keep func(K) K) {
	if n := f[key]; n != nil {
		*n++
	} else if len(f) < talkersKept {
		f[keep(key)] = new(1)
	} else {
		maps.DeleteFunc(f, func(_ K, n *int) bool { *n--; return *n == 0 })
	}
}

func (t *talkers) rotate(now time.Time) {
	if age := now.Sub(t.current.start); age >= 2*talkerPeriod {
		t.current, t.previous = newPeriod(now), newPeriod(now.Add(-talkerPeriod))
	} else if age >= talkerPeriod {
		t.current, t.previous = newPeriod(t.current.start.Add(talkerPeriod)), t.current
	}
}

func (t *talkers) count(now time.Time, addr netip.Addr, userAgent, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rotate(now)
	p := t.current
	p.requests++
	if addr.IsValid() {
		p.addrs.count(addr, func(a netip.Addr) netip.Addr { return a })
	}
	if userAgent != "" {
		p.userAgents.count(userAgent[:min(len(userAgent), talkerBytes)], strings.Clone)
	}
	p.paths.count(path[:min(len(path), talkerBytes)], strings.Clone)
}

// top returns the rate of all requests, and the busiest of each dimension.
func (t *talkers) top(now time.Time) (float64, []Talker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rotate(now)
	a, b := t.current, t.previous
	span := max(now.Sub(b.start), time.Second).Seconds()
	top := busiest([]Talker{}, "ip", span, netip.Addr.String, a.addrs, b.addrs)
	top = busiest(top, "user-agent", span, printable, a.userAgents, b.userAgents)
	top = busiest(top, "path", span, printable, a.paths, b.paths)
	return float64(a.requests+b.requests) / span, top
}

func busiest[K comparable](to []Talker, by string, span float64, text func(K) string, periods ...frequent[K]) []Talker {
	counts := map[string]int{}
	for _, p := range periods {
		for key, n := range p {
			counts[text(key)] += *n
		}
	}
	values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	for _, value := range values[:min(len(values), talkersShown)] {
		to = append(to, Talker{By: by, Value: value, PerSecond: float64(counts[value]) / span})
	}
	return to
}

// printable makes a client's text safe for a terminal and valid as a label.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
