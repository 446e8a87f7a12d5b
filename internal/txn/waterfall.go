package txn

import (
	"maps"
	"slices"
	"time"

	"github.com/spillway-console/spillway/internal/wire"
)

// A Waterfall is a transaction's course through its services.
type Waterfall struct {
	// Start and End are zero if no record has a time.
	Start, End time.Time
	// Spans are one for each service, in the order in which they began.
	Spans []Span
	// FirstError is the index of the failed record that ended first, or else of the shed one; -1 if there is none.
	FirstError int
}

// A Span is one service's part, from the start of its first record to the end of its last.
type Span struct {
	Service    string
	Start, End time.Time
	// Records are indexes, in time order.
	Records      []int
	Failed, Shed bool
}

// NewWaterfall lays out records that are in time order.
func NewWaterfall(records []Record) Waterfall {
	w := Waterfall{FirstError: firstToEnd(records, Record.Failed)}
	if w.FirstError < 0 {
		w.FirstError = firstToEnd(records, func(r Record) bool { return r.Shed })
	}
	spanOf := map[string]int{}
	for i, r := range records {
		if _, ok := spanOf[r.Service]; !ok {
			spanOf[r.Service], w.Spans = len(w.Spans), append(w.Spans, Span{Service: r.Service})
		}
		s := &w.Spans[spanOf[r.Service]]
		s.Records, s.Failed, s.Shed = append(s.Records, i), s.Failed || r.Failed(), s.Shed || r.Shed
		widen(&s.Start, &s.End, r)
		widen(&w.Start, &w.End, r)
	}
	slices.SortStableFunc(w.Spans, func(a, b Span) int { return compareTimes(a.Start, b.Start) })
	return w
}

// firstToEnd goes by the end, since a proxy's 503 is stamped before the error that caused it.
func firstToEnd(records []Record, is func(Record) bool) int {
	first := -1
	for i, r := range records {
		if is(r) && (first < 0 || compareEnds(r, records[first]) < 0) {
			first = i
		}
	}
	return first
}

// compareEnds takes a time in whole seconds to cover its second. Where that
// leaves the order open, a response comes after a record that may be its cause.
func compareEnds(a, b Record) int {
	aLast, bLast := a.latestEnd(), b.latestEnd()
	if !aLast.Before(b.End()) && !bLast.Before(a.End()) && (a.Status == 0) != (b.Status == 0) {
		return a.Status - b.Status
	}
	return compareTimes(aLast, bLast)
}

func (r Record) latestEnd() time.Time {
	if r.WholeSeconds && !r.Time.IsZero() {
		return r.End().Add(time.Second - 1)
	}
	return r.End()
}

func widen(start, end *time.Time, r Record) {
	if compareTimes(r.Start(), *start) < 0 {
		*start = r.Start()
	}
	if r.End().After(*end) {
		*end = r.End()
	}
}

// Bar says which of width cells a stretch of the transaction fills: at least one, or none if it has no time.
func (w Waterfall) Bar(start, end time.Time, width int) (from, to int) {
	if start.IsZero() || width < 1 {
		return 0, 0
	}
	cell := func(at time.Time) float64 {
		return float64(width) * min(max(float64(at.Sub(w.Start))/float64(max(w.End.Sub(w.Start), 1)), 0), 1)
	}
	from = min(int(cell(start)), width-1)
	return from, max(from+1, int(cell(end)+0.5))
}

// Moment is the time around the transaction in which an event may bear on it.
func (w Waterfall) Moment() (from, to time.Time) {
	return w.Start.Add(-time.Minute), w.End.Add(time.Minute)
}

// Actions picks from an audit trail, oldest first, what was done in the
// transaction's moment, after the entries that put in force what still was then.
func (w Waterfall) Actions(trail []wire.AuditEntry) []wire.AuditEntry {
	if w.Start.IsZero() {
		return nil
	}
	from, to := w.Moment()
	inForce := map[string]wire.AuditEntry{}
	var during []wire.AuditEntry
	for _, e := range trail {
		switch {
		case e.Time.After(to), e.Outcome == wire.OutcomeRefused, e.Outcome == wire.OutcomeUndoing:
		case !e.Time.Before(from):
			// The outcome of an override follows its start at once.
			if last := len(during) - 1; last >= 0 && during[last].ID == e.ID && during[last].Outcome == wire.OutcomeStarted {
				during = during[:last]
			}
			during = append(during, e)
		case slices.Contains([]wire.Outcome{wire.OutcomeStarted, wire.OutcomeApplied, wire.OutcomePartial, wire.OutcomePutBack, wire.OutcomeReapplied}, e.Outcome):
			inForce[e.ID] = e
		case slices.Contains([]wire.Outcome{wire.OutcomeFailed, wire.OutcomeUndone, wire.OutcomeExpired, wire.OutcomeSwept, wire.OutcomeDisplaced, wire.OutcomeAborted, wire.OutcomeDone}, e.Outcome):
			delete(inForce, e.ID)
		}
	}
	return append(slices.SortedFunc(maps.Values(inForce), func(a, b wire.AuditEntry) int { return a.Time.Compare(b.Time) }), during...)
}
