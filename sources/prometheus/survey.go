package prometheus

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/spillway-console/spillway/sources/packs"
)

const (
	lookback = 5 * time.Minute
	// resurvey is how often to look for new libraries; a server that had none, or was new, is asked sooner.
	resurvey = 30 * time.Second
	// mostJobs are sampled for their scrape intervals.
	mostJobs = 200
	// Metrics that are pushed have no `up` to give their interval, which is a minute at most as a rule.
	pushInterval = time.Minute
	// A rate covers four scrapes, so that it survives a lost one.
	scrapesInWindow = 4
)

// A survey is what a server holds, and how often it scrapes.
type survey struct {
	at              time.Time
	metrics, labels map[string]bool
	rules           packs.Rules
	unread          []string
	// fastest and slowest are the scrape intervals of the jobs that matter; zero before a second scrape.
	fastest, slowest time.Duration
	// since is when the oldest of those samples was taken.
	since time.Time
}

// window is the time for rates to cover. It shrinks to the samples that a new server holds.
func (s *survey) window(now time.Time) time.Duration {
	if s.slowest == 0 {
		return 0
	}
	return min(scrapesInWindow*s.slowest, now.Sub(s.since).Truncate(time.Millisecond)+time.Millisecond)
}

func (s *survey) holds(now time.Time) bool {
	return s != nil && now.Sub(s.at).Abs() < resurvey && len(s.rules) > 0 && s.slowest > 0 && s.at.Sub(s.since) > scrapesInWindow*s.slowest
}

func (r *Reader) takeSurvey(ctx context.Context, now time.Time) (*survey, error) {
	r.sets.empty()
	s := &survey{at: now}
	var err error
	if s.labels, err = r.names(ctx, "labels", now); err != nil && ctx.Err() != nil {
		return nil, err
	}
	if s.metrics, err = r.names(ctx, "label/__name__/values", now); err != nil {
		if s.metrics, err = r.namesByQuery(ctx, now); err != nil {
			return nil, err
		}
	}
	for metric := range s.metrics {
		if r.set.Resembles(metric) != "" {
			s.unread = append(s.unread, metric)
		}
	}
	if s.rules = r.set.Recognised(s.metrics, s.labels); len(s.rules) == 0 {
		return s, nil
	}
	return s, r.findIntervals(ctx, s)
}

// names returns nil for a server that does not list them.
func (r *Reader) names(ctx context.Context, endpoint string, now time.Time) (map[string]bool, error) {
	var list []string
	if _, err := r.call(ctx, endpoint, url.Values{"start": {seconds(now.Add(-historySpan))}}, &list); err != nil {
		return nil, err
	}
	names := make(map[string]bool, len(list))
	for _, name := range list {
		names[name] = true
	}
	return names, nil
}

func (r *Reader) namesByQuery(ctx context.Context, now time.Time) (map[string]bool, error) {
	wanted := append(slices.Collect(maps.Keys(r.set.Metrics())), "up")
	query := &parser.AggregateExpr{Op: parser.COUNT, Grouping: []string{model.MetricNameLabel}, Expr: having(model.MetricNameLabel, wanted)}
	found, _, err := r.query(ctx, query.String(), now)
	names := map[string]bool{}
	for _, s := range found {
		names[s.Metric.Get(model.MetricNameLabel)] = true
	}
	return names, err
}

func having(label string, values []string) *parser.VectorSelector {
	return &parser.VectorSelector{LabelMatchers: []*labels.Matcher{packs.OneOf(label, values)}}
}

// findIntervals reads the times of recent scrapes of one target in each job
// that has recognised metrics. Unlike the targets endpoint, this works on
// every server, and its reply does not grow with the fleet.
func (r *Reader) findIntervals(ctx context.Context, s *survey) error {
	var markers, jobs, instances []string
	for _, rule := range s.rules {
		markers = append(markers, rule.Marker())
	}
	oneEach := &parser.AggregateExpr{Op: parser.TOPK, Param: &parser.NumberLiteral{Val: 1}, Grouping: []string{"job"}, Expr: having(model.MetricNameLabel, markers)}
	targets, _, err := r.query(ctx, oneEach.String(), s.at)
	if err != nil || len(targets) == 0 {
		return err
	}
	for _, target := range targets[:min(len(targets), mostJobs)] {
		jobs, instances = append(jobs, target.Metric.Get("job")), append(instances, target.Metric.Get("instance"))
	}
	up := &parser.VectorSelector{Name: "up", LabelMatchers: []*labels.Matcher{packs.OneOf("job", jobs), packs.OneOf("instance", instances)}}
	scrapes, _, err := r.query(ctx, (&parser.MatrixSelector{VectorSelector: up, Range: lookback}).String(), s.at)
	if len(scrapes) == 0 {
		s.fastest, s.slowest, s.since = pushInterval, pushInterval, s.at.Add(-lookback)
	}
	for _, target := range scrapes {
		s.learn(target.Values)
	}
	return err
}

func (s *survey) learn(scrapes []point) {
	if len(scrapes) < 2 {
		return
	}
	gaps := make([]time.Duration, len(scrapes)-1)
	for i := range gaps {
		gaps[i] = time.Duration(scrapes[i+1].T-scrapes[i].T) * time.Millisecond
	}
	slices.Sort(gaps)
	interval, first := max(gaps[(len(gaps)-1)/2].Round(50*time.Millisecond), 50*time.Millisecond), time.UnixMilli(scrapes[0].T)
	if s.slowest == 0 {
		s.fastest, s.since = interval, first
	}
	s.fastest, s.slowest = min(s.fastest, interval), max(s.slowest, interval)
	if first.Before(s.since) {
		s.since = first
	}
}
