// Package prometheus reads rows from a Prometheus API, which does the rolling up.
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/sources/packs"
	"github.com/spillway-console/spillway/sources/reading"
	"github.com/spillway-console/spillway/sources/web"
)

const (
	timeout = 30 * time.Second
	// A sample is too old after three scrape intervals and this, for slow scrapes and remote writes.
	lateness     = 15 * time.Second
	slowestPoll  = 15 * time.Second
	notableSkew  = 5 * time.Second
	newestSample = "max(timestamp(up)) or vector(0)"
)

// A Reader reads one server. Read is for one goroutine; the rest may run beside it.
type Reader struct {
	api
	// ByInstance, if set before the first reading, has each instance read by itself rather than rolled up.
	ByInstance bool

	set   packs.Set
	scope packs.Scope
	// interval is the user's; zero to follow the server's scrapes.
	interval time.Duration
	// slots bounds the queries in flight.
	slots  chan struct{}
	survey *survey
	twins  twinJobs
	latest atomic.Pointer[view]
}

// A view is how the latest reading was taken.
type view struct {
	scope packs.Scope
	rules packs.Rules
	// ahead is how far the server's clock is ahead of ours.
	ahead time.Duration
}

// NewReader returns a reader of source.
func NewReader(source config.Source, set packs.Set, scope packs.Scope, interval time.Duration) (*Reader, error) {
	client, err := web.New(source, timeout)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(source.Address())
	if err != nil {
		return nil, fmt.Errorf("prometheus %s is not a URL; write it as http://HOST:PORT", source.Label())
	}
	// People paste the address of the API itself, or of the query page.
	if page := strings.TrimSuffix(base.Path, "/"); strings.HasSuffix(page, "/graph") {
		base = base.JoinPath("..")
		base.RawQuery = ""
	} else if strings.HasSuffix(page, "/api/v1") {
		base = base.JoinPath("../..")
	}
	sets := &labelSets{known: map[string]labels.Labels{}}
	return &Reader{api: api{client, base, sets}, set: set, scope: scope, interval: interval, slots: make(chan struct{}, 4)}, nil
}

// Read takes one reading.
func (r *Reader) Read(ctx context.Context) (reading.Reading, error) {
	result := reading.Reading{Interval: r.pace()}
	asked := time.Now()
	clock, _, err := r.query(ctx, newestSample, time.Time{})
	if err == nil && len(clock) != 1 {
		err = errNotAPI
	}
	if err != nil {
		return result, err
	}
	now, trip := time.UnixMilli(clock[0].Value.T), time.Since(asked)
	if !r.survey.holds(now) {
		if r.survey, err = r.takeSurvey(ctx, now); err != nil {
			r.survey = nil
			return result, err
		}
		r.twins.update(ctx, r.api, now)
	}
	v := &view{scope: r.scopeAt(now), rules: r.survey.rules, ahead: now.Sub(asked)}
	r.latest.Store(v)
	if err := r.readRows(ctx, v, now, &result); err != nil {
		return reading.Reading{Interval: result.Interval}, err
	}
	result.At, result.Unread = asked, r.survey.unread
	if newest := clock[0].Value.F; newest > 0 {
		r.noteLag(&result, max(now.Sub(time.UnixMilli(int64(newest*1000))), 0), v.scope.MaxAge)
	}
	if v.ahead.Abs() > notableSkew+trip {
		direction := map[bool]string{true: "ahead of", false: "behind"}[v.ahead > 0]
		result.Notes = append(result.Notes, fmt.Sprintf("its clock is %s %s this machine's; ages and ranges use its own", plain.Duration(v.ahead.Abs()), direction))
	}
	result.Interval = r.pace()
	return result, nil
}

// pace follows the server's scrapes, since it has nothing new between them.
func (r *Reader) pace() time.Duration {
	if r.survey == nil {
		return cmp.Or(r.interval, time.Second)
	}
	return cmp.Or(r.interval, min(max(r.survey.fastest, time.Second), slowestPoll))
}

func (r *Reader) scopeAt(now time.Time) packs.Scope {
	scope := r.scope
	scope.Metrics, scope.Labels, scope.RollUp = r.survey.metrics, r.survey.labels, !r.ByInstance
	scope.Window, scope.MaxAge = r.survey.window(now), 3*cmp.Or(r.survey.slowest, pushInterval)+lateness
	return scope
}

func (r *Reader) noteLag(result *reading.Reading, lag, maxAge time.Duration) {
	result.At = result.At.Add(-lag)
	switch {
	case lag > maxAge:
		result.Stale = fmt.Errorf("its newest sample is %s old; check that it is still scraping", plain.Duration(lag))
	case lag > r.survey.slowest+notableSkew && r.survey.slowest > 0:
		result.Notes = append(result.Notes, fmt.Sprintf("its newest sample is %s old", plain.Duration(lag)))
	}
}

func (r *Reader) readRows(ctx context.Context, v *view, now time.Time, result *reading.Reading) error {
	var plans []*packs.Plan
	for _, rule := range append(slices.Clone(v.rules), packs.Targets) {
		plans = append(plans, rule.Plan(v.scope))
	}
	b := r.newBatch(now)
	if err := b.ask(ctx, plans); err != nil {
		return err
	}
	parts := make([][]reading.Part, len(plans))
	peaked := make([]bool, len(plans))
	for i, plan := range plans {
		parts[i] = plan.Collect(b.answers)
		peaked[i] = plan.AddPeak(parts[i])
	}
	if err := b.ask(ctx, plans); err != nil {
		return err
	}
	for i, plan := range plans {
		if peaked[i] {
			parts[i] = plan.Collect(b.answers)
		}
		plan.Record(result, parts[i])
		result.Warming = result.Warming || plan.WantsWindow && len(parts[i]) > 0
	}
	if result.Flaw = b.flaw; len(b.answers) == 0 {
		return cmp.Or(b.flaw, errors.New("it answered no query; check its own log"))
	}
	result.Notes = notesOn(result.Parts)
	lost, err := r.lostTargets(ctx, v, now, result.Parts)
	result.Parts, result.Flaw = append(result.Parts, lost...), cmp.Or(result.Flaw, err)
	r.twins.join(result.Parts)
	return nil
}

func notesOn(parts []reading.Part) (notes []string) {
	var targets, up float64
	for i := range parts {
		if parts[i].Get(reading.Erratic) > 0 && notes == nil {
			notes = append(notes, reading.ErraticHint)
		}
		if parts[i].Kind == "" {
			targets, up = targets+parts[i].Get(reading.Instances), up+parts[i].Get(reading.Up)
		}
	}
	if up < targets {
		notes = append(notes, fmt.Sprintf("%.0f of its %.0f targets are down", targets-up, targets))
	}
	return notes
}
