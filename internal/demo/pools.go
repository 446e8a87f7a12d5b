package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	threads     = 12
	queueLimit  = 50
	connections = 6

	// A request gets its answer or a timeout within patience, but its task keeps
	// its place in line until taskLife. So an overloaded instance works for nobody.
	patience = time.Second
	taskLife = 2 * time.Second

	slowQuery = 250 * time.Millisecond
)

var (
	errQueueFull = errors.New("every worker thread is busy, and their queue is full")
	errTimeout   = errors.New("timed out")
)

// A pool hands out a fixed number of places, first come first served.
type pool struct {
	places            chan struct{}
	waiting, timeouts atomic.Int64
}

func newPool(size int) *pool { return &pool{places: make(chan struct{}, size)} }

func (p *pool) acquire(ctx context.Context) error {
	select {
	case p.places <- struct{}{}:
		return nil
	default:
	}
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	select {
	case p.places <- struct{}{}:
		return nil
	case <-ctx.Done():
		p.timeouts.Add(1)
		return ctx.Err()
	}
}

func (p *pool) release() { <-p.places }

// A task is work for a worker thread. Nothing stops one that its caller has left.
type task struct {
	context.Context
	instance *instance
	// doing is what it would be stuck on, for the line that reports a timeout.
	doing atomic.Value
	done  chan error
}

// submit queues work for the instance's worker threads.
func (in *instance) submit(ctx context.Context, work func(*task) error) (*task, error) {
	if in.workers.waiting.Load() >= queueLimit {
		return nil, errQueueFull
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), taskLife)
	t := &task{Context: ctx, instance: in, done: make(chan error, 1)}
	t.doing.Store(in.waitingFor("a worker thread"))
	go func() {
		defer cancel()
		err := in.workers.acquire(ctx)
		if err == nil {
			err = work(t)
			in.workers.release()
		}
		t.done <- err
	}()
	return t, nil
}

func (in *instance) waitingFor(what string) string {
	if sql, ok := in.slowest.Load().(string); ok {
		what += ", behind: " + sql
	}
	return "waiting for " + what
}

// work has a worker thread do the work, and waits for it.
func (in *instance) work(ctx context.Context, work func(*task) error) error {
	t, err := in.submit(ctx, work)
	if err != nil {
		return err
	}
	select {
	case err := <-t.done:
		return err
	case <-time.After(patience):
		return fmt.Errorf("%w after %s %s", errTimeout, patience, t.doing.Load())
	}
}

// A query is a statement, and about how long the database needs for it.
type query struct {
	sql  string
	cost time.Duration
}

// run takes one of the instance's connections, and runs the queries on it.
func (t *task) run(queries ...query) error {
	in := t.instance
	t.doing.Store(in.waitingFor("a connection"))
	if err := in.database.acquire(t); err != nil {
		return err
	}
	defer in.database.release()
	for _, q := range queries {
		if t.doing.Store("in the query: " + q.sql); q.cost >= slowQuery {
			in.slowest.Store(q.sql)
		}
		began := time.Now()
		in.service.awaitUnlock()
		if time.Sleep(about(q.cost)); time.Since(began) >= slowQuery {
			in.note(t, slog.LevelWarn, "slow query: "+q.sql, "duration_ms", time.Since(began).Milliseconds())
		}
	}
	return nil
}

// about returns d, give or take a quarter.
func about(d time.Duration) time.Duration { return d*3/4 + rand.N(d/2+1) }
