package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/sources/web"
)

const (
	dialTimeout = 4 * time.Second
	// askTimeout leaves an agent the time to wait for its own levers.
	askTimeout = 10 * time.Second
)

// A remote is a desk's line to one deployed agent.
type remote struct {
	name string
	url  string
	env  config.Environment
	web  *web.Client

	mu     sync.Mutex
	client *wire.Client
	// dialing is closed when the attempt under way ends, and failure is how the last one did.
	dialing chan struct{}
	failure error

	trailMu sync.Mutex
	trail   []wire.AuditEntry
}

func newRemote(env config.Environment, source config.Source) (*remote, error) {
	client, err := web.New(source, dialTimeout)
	return &remote{name: "agent " + source.Label(), url: source.Address(), env: env, web: client}, err
}

// connect returns a connection. Unless patient, it does not wait for an agent
// that failed last time, so that one which is away delays no other's answer.
func (r *remote) connect(ctx context.Context, patient bool) (*wire.Client, error) {
	r.mu.Lock()
	if r.client != nil && r.client.Open() {
		defer r.mu.Unlock()
		return r.client, nil
	}
	if r.dialing == nil {
		r.dialing = make(chan struct{})
		go r.dial(context.WithoutCancel(ctx))
	}
	dialing, failure := r.dialing, r.failure
	r.mu.Unlock()
	if failure != nil && !patient {
		return nil, failure
	}
	select {
	case <-dialing:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.client, r.failure
}

func (r *remote) dial(ctx context.Context) {
	client, err := r.web.DialAgent(ctx, r.url, wire.CallsPath)
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.dialing)
	r.client, r.failure, r.dialing = client, err, nil
}

func (r *remote) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.client != nil {
		r.client.Close()
	}
}

// call makes a call, and again on a new connection if the first one is lost.
func (r *remote) call(ctx context.Context, call wire.Call) (wire.Reply, error) {
	call.Local, call.ReadOnly = nil, r.env.ReadOnly
	return r.send(ctx, call, true)
}

// ask makes a call that changes nothing.
func (r *remote) ask(ctx context.Context, call wire.Call) (wire.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return r.send(ctx, call, false)
}

func (r *remote) send(ctx context.Context, call wire.Call, patient bool) (reply wire.Reply, err error) {
	sent := false
	for range 2 {
		var client *wire.Client
		if client, err = r.connect(ctx, patient); err != nil {
			break
		}
		reply, err = client.Call(ctx, call)
		if _, answered := errors.AsType[*wire.Error](err); answered || err == nil {
			sent = false
			break
		}
		sent = true
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no answer in time; check its host")
	}
	switch {
	case err == nil:
		return reply, nil
	case sent && patient && call.Method != wire.MethodPlan:
		return reply, fmt.Errorf("%s: %w; the outcome there is unknown until spillway active shows it", r.name, err)
	}
	return reply, fmt.Errorf("%s: %w", r.name, err)
}

// audit returns the agent's audit trail, asking only for what is new.
func (r *remote) audit(ctx context.Context) ([]wire.AuditEntry, error) {
	r.trailMu.Lock()
	defer r.trailMu.Unlock()
	for {
		reply, err := r.ask(ctx, wire.Call{Method: wire.MethodAudit, From: len(r.trail)})
		if err == nil && reply.Total < len(r.trail) { // begun anew
			r.trail = nil
			continue
		}
		for _, entry := range reply.Audit {
			entry.Env, entry.Agents = r.env.Name, []string{r.name}
			r.trail = append(r.trail, entry)
		}
		if len(reply.Audit) == 0 || len(r.trail) >= reply.Total {
			return r.trail, err
		}
	}
}
