package prometheus

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/sources/packs"
	"github.com/spillway-console/spillway/sources/reading"
)

const (
	historySpan = 15 * time.Minute
	historyStep = 15 * time.Second
)

// narrowed returns plans that between them cover these rows, and little else:
// one for each rule that could make them and label that could name their service.
func (v *view) narrowed(scope packs.Scope, keys []fleet.Key) []*packs.Plan {
	var plans []*packs.Plan
	for _, rule := range append(slices.Clone(v.rules), packs.Targets) {
		own := slices.DeleteFunc(slices.Clone(keys), func(key fleet.Key) bool { return key.Kind != rule.Kind })
		if len(own) == 0 {
			continue
		}
		serviceLabels := rule.ServiceLabels(scope)
		if len(serviceLabels) == 0 || slices.ContainsFunc(own, func(key fleet.Key) bool { return key.Service == scope.Service }) {
			serviceLabels = []string{""}
		}
		for i := range serviceLabels {
			scope.Matchers = rule.Narrow(serviceLabels[:i+1], own)
			plans = append(plans, rule.Plan(scope))
		}
	}
	return plans
}

func collect(plans []*packs.Plan, answers packs.Answers, keys []fleet.Key) []reading.Part {
	var parts []reading.Part
	for _, plan := range plans {
		parts = append(parts, plan.Collect(answers)...)
	}
	return slices.DeleteFunc(parts, func(part reading.Part) bool { return !slices.Contains(keys, part.Key) })
}

// Instances fetches each instance's part of these rows.
func (r *Reader) Instances(ctx context.Context, keys []fleet.Key) ([]reading.Part, error) {
	v := r.latest.Load()
	scope := v.scope
	scope.RollUp, scope.Instance = false, "all"
	plans, b := v.narrowed(scope, keys), r.newBatch(time.Now().Add(v.ahead))
	err := b.ask(ctx, plans)
	return collect(plans, b.answers, keys), cmp.Or(err, b.flaw)
}

// A Moment is some rows as they were at one time, on the local clock.
type Moment struct {
	At    time.Time
	Parts []reading.Part
}

// Past fetches the recent history of these rows, oldest first.
func (r *Reader) Past(ctx context.Context, keys []fleet.Key) ([]Moment, error) {
	v := r.latest.Load()
	end := time.Now().Add(v.ahead).Truncate(time.Millisecond)
	start := end.Add(-historySpan)
	scope := v.scope
	scope.Window = max(scope.Window, historyStep) // so that no burst falls between two steps
	steps := make([]packs.Answers, historySpan/historyStep+1)
	for i := range steps {
		steps[i] = packs.Answers{}
	}
	b := r.newBatch(end)
	b.run = func(ctx context.Context, promQL string) ([]series, string, error) {
		return r.queryRange(ctx, promQL, start, end, historyStep)
	}
	b.keep = func(promQL string, answer []series) {
		b.answers[promQL] = make(promql.Vector, len(answer))
		spread(steps, promQL, answer, start)
	}
	plans := v.narrowed(scope, keys)
	if err := b.ask(ctx, plans); err != nil {
		return nil, err
	}
	moments := make([]Moment, len(steps))
	for i, answers := range steps {
		moments[i] = Moment{start.Add(time.Duration(i)*historyStep - v.ahead), collect(plans, answers, keys)}
	}
	return moments, nil
}

// spread files a range query's points as the answers of one instant query a step.
func spread(steps []packs.Answers, promQL string, answer []series, start time.Time) {
	for _, answers := range steps {
		answers[promQL] = nil
	}
	for _, s := range answer {
		for _, p := range s.Values {
			if i := int(time.UnixMilli(p.T).Sub(start).Round(historyStep) / historyStep); i >= 0 && i < len(steps) {
				steps[i][promQL] = append(steps[i][promQL], promql.Sample{Metric: s.Metric, F: p.F})
			}
		}
	}
}
