// Package ring keeps the last few scrapes of one target, and answers PromQL over them.
package ring

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
)

// MaxSeries is the most series that one ring holds.
const MaxSeries = 1_000_000

// A counter that drops twice within flipScrapes is not just one process's.
const flipScrapes = 12

// A Ring is the recent samples of the series in a target's latest scrape. It
// is not safe for concurrent use.
type Ring struct {
	depth int
	// times holds the scrapes' times in milliseconds, oldest first.
	times   []int64
	scrapes int
	byText  map[string]*Series
	byHash  map[uint64]*Series
	byName  map[string][]*Series
	labels  map[string]bool
	erratic bool
}

// A Series is the recent samples with one set of labels.
type Series struct {
	labels labels.Labels
	points []promql.FPoint
	scrape int
	*counter
}

// New returns a ring that holds depth scrapes.
func New(depth int) *Ring {
	return &Ring{depth: depth, byText: map[string]*Series{}, byHash: map[uint64]*Series{}, byName: map[string][]*Series{}, labels: map[string]bool{}}
}

// Begin starts a scrape, which End must finish.
func (r *Ring) Begin(at time.Time) {
	now := at.UnixMilli()
	if len(r.times) > 0 && now < r.now()-time.Second.Milliseconds() {
		*r = *New(r.depth) // the clock was set back
	}
	if len(r.times) > 0 {
		now = max(now, r.now()+1)
	}
	r.times = push(r.times, now, r.depth)
	r.scrapes++
	r.erratic = false
}

func push[T any](held []T, next T, depth int) []T {
	if len(held) == depth {
		held = held[:copy(held, held[1:])]
	}
	return append(held, next)
}

func (r *Ring) now() int64 { return r.times[len(r.times)-1] }

// Find returns the series that was created with this text, or nil.
func (r *Ring) Find(text []byte) *Series { return r.byText[string(text)] }

// Create returns the series with these labels, which a scrape wrote as text.
// It returns nil when the ring is full. A counter that appears after a whole
// scrape without it is taken to have been at zero.
func (r *Ring) Create(text []byte, set labels.Labels, isCounter, wasZero bool) *Series {
	if len(r.byText) >= MaxSeries {
		return nil
	}
	set = set.WithoutEmpty()
	hash := set.Hash()
	s := r.byHash[hash]
	if s == nil || !labels.Equal(s.labels, set) {
		s = &Series{labels: set, points: make([]promql.FPoint, 0, min(r.depth, 8))}
		if isCounter {
			s.counter = &counter{}
		}
		if isCounter && wasZero {
			for _, earlier := range r.times[:len(r.times)-1] {
				s.points = append(s.points, promql.FPoint{T: earlier})
			}
		}
		name := set.Get(model.MetricNameLabel)
		r.byHash[hash], r.byName[name] = s, append(r.byName[name], s)
		set.Range(func(l labels.Label) { r.labels[l.Name] = true })
	}
	r.byText[string(text)] = s
	return s
}

// Add records a series' value in this scrape. Of duplicates, the first stands.
func (r *Ring) Add(s *Series, value float64) {
	if s.scrape == r.scrapes {
		return
	}
	s.scrape = r.scrapes
	if s.counter != nil {
		value = s.steadied(value, r.scrapes)
		r.erratic = r.erratic || r.scrapes < s.erraticUntil
	}
	s.points = push(s.points, promql.FPoint{T: r.now(), F: value}, r.depth)
}

// End drops the series that the scrape lacked, so that none outlives its target's word.
func (r *Ring) End() {
	gone := func(s *Series) bool { return s.scrape != r.scrapes }
	dropped := false
	for name, all := range r.byName {
		kept := slices.DeleteFunc(all, gone)
		dropped = dropped || len(kept) < len(all)
		if r.byName[name] = kept; len(kept) == 0 {
			delete(r.byName, name)
		}
	}
	if dropped {
		maps.DeleteFunc(r.byText, func(_ string, s *Series) bool { return gone(s) })
		maps.DeleteFunc(r.byHash, func(_ uint64, s *Series) bool { return gone(s) })
	}
}

// Window is the range that covers the scrapes held, and no more, since a rate
// over a part-filled one reads low. It is zero until there are two.
func (r *Ring) Window() time.Duration {
	if len(r.times) < 2 {
		return 0
	}
	return time.Duration(r.now()-r.times[0]+1) * time.Millisecond
}

// Names returns the names of the metrics held, and of their labels.
func (r *Ring) Names() (metrics, labels map[string]bool) {
	metrics = make(map[string]bool, len(r.byName))
	for name := range r.byName {
		metrics[name] = true
	}
	return metrics, r.labels
}

// Erratic reports whether some counter keeps dropping, so that it has no rate.
func (r *Ring) Erratic() bool { return r.erratic }

// A counter turns the values scraped into ones that never drop. PromQL takes a
// drop for a restart and counts the whole new value, which is a spike if the
// scrape merely reached another process behind a balancer.
type counter struct {
	last, offset, beforeDrop float64
	droppedAt, erraticUntil  int
}

func (c *counter) steadied(value float64, scrape int) float64 {
	if math.IsNaN(value) {
		return value
	}
	droppedLately := c.droppedAt > 0 && scrape-c.droppedAt <= flipScrapes
	switch {
	case value < c.last:
		if droppedLately {
			c.erraticUntil = scrape + flipScrapes
		}
		c.offset += c.last - value
		c.beforeDrop, c.droppedAt = c.last, scrape
	case droppedLately && c.last < c.beforeDrop && value >= c.beforeDrop:
		// Back at the first process's count: only what that has added is new.
		c.offset -= c.beforeDrop - c.last
	}
	c.last = value
	if scrape < c.erraticUntil {
		return math.NaN()
	}
	return value + c.offset
}
