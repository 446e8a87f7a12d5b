package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/prometheus/promql"
	"golang.org/x/sync/errgroup"

	"github.com/spillway-console/spillway/sources/packs"
	"github.com/spillway-console/spillway/sources/web"
)

// A batch is the queries of one reading, each asked once.
type batch struct {
	slots chan struct{}
	run   func(ctx context.Context, promQL string) ([]series, string, error)
	keep  func(promQL string, answer []series)
	asked map[string]bool

	mu      sync.Mutex
	answers packs.Answers
	// flaw is why some answer is missing or incomplete.
	flaw error
}

// newBatch returns a batch of instant queries, all at one time so that they agree.
func (r *Reader) newBatch(at time.Time) *batch {
	b := &batch{slots: r.slots, asked: map[string]bool{}, answers: packs.Answers{}}
	b.run = func(ctx context.Context, promQL string) ([]series, string, error) { return r.query(ctx, promQL, at) }
	b.keep = func(promQL string, answer []series) {
		vector := make(promql.Vector, len(answer))
		for i, s := range answer {
			vector[i] = promql.Sample{Metric: s.Metric, F: s.Value.F}
		}
		b.answers[promQL] = vector
	}
	return b
}

// ask first finds each plan's rows, and then asks for the figures of those that have any.
func (b *batch) ask(ctx context.Context, plans []*packs.Plan) error {
	var finding, figures []packs.Query
	for _, plan := range plans {
		finding = append(finding, plan.Queries[0])
	}
	if err := b.askAll(ctx, finding); err != nil {
		return err
	}
	for _, plan := range plans {
		if len(b.answers[plan.Queries[0].PromQL]) > 0 {
			figures = append(figures, plan.Queries[1:]...)
		}
	}
	return b.askAll(ctx, figures)
}

// askAll goes on past a query that is refused or too large. Any other failure
// means that the server is in trouble, and it is asked no more.
func (b *batch) askAll(ctx context.Context, queries []packs.Query) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, query := range queries {
		if !b.asked[query.PromQL] {
			b.asked[query.PromQL] = true
			group.Go(func() error { return b.askOne(ctx, query.PromQL) })
		}
	}
	return group.Wait()
}

func (b *batch) askOne(ctx context.Context, promQL string) error {
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	answer, warning, err := b.run(ctx, promQL)
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, refused := errors.AsType[refusal](err); refused || errors.Is(err, web.ErrTooLarge) {
		b.flaw = cmp.Or(b.flaw, err)
		return nil
	}
	if warning != "" {
		b.flaw = cmp.Or(b.flaw, fmt.Errorf("it answered only in part (%.200s); check the stores behind it", warning))
	}
	if err == nil {
		b.keep(promQL, answer)
	}
	return err
}
