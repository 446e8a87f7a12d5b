package agent

import (
	"context"
	"encoding/json"
	"log"
	"sync"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/sources"
	"github.com/spillway-console/spillway/sources/prometheus"
)

// unasked is how long an environment is still read after the last question about it.
const unasked = 30 * time.Second

// A monitor reads an environment's sources only while overrides ask about them.
type monitor struct {
	ctx context.Context
	// own is a deployed agent's watcher, which is always reading its one environment.
	own *sources.Watcher

	mu      sync.Mutex
	watches map[string]watch
}

type watch struct {
	watcher *sources.Watcher
	end     *time.Timer
}

// Health gives the latest health of a service.
func (m *monitor) Health(env config.Environment, service string) fleet.Health {
	if watcher := m.watcher(env); watcher != nil {
		return healthIn(watcher.Snapshot(), service)
	}
	return fleet.Unknown
}

// Holds asks the environment's Prometheus servers in turn, until one answers.
func (*monitor) Holds(ctx context.Context, env config.Environment, promQL string) (holds bool, err error) {
	for _, source := range env.Of(config.Prometheus) {
		if holds, err = prometheus.Holds(ctx, source, promQL); err == nil {
			break
		}
	}
	return holds, err
}

// A world is what an agent gives its runner.
type world struct {
	*monitor
	*announcer
}

func newWorld(ctx context.Context) world {
	return world{&monitor{ctx: ctx, watches: map[string]watch{}}, &announcer{backlog: map[config.Webhook][]wire.AuditEntry{}}}
}

// healthIn gives the worst health among the services of that name.
func healthIn(snapshot *fleet.Snapshot, service string) fleet.Health {
	for _, s := range snapshot.Services {
		if s.Service == service {
			return s.Health
		}
	}
	return fleet.Unknown
}

func (m *monitor) watcher(env config.Environment) *sources.Watcher {
	if m.own != nil {
		return m.own
	}
	identity, _ := json.Marshal(env.Sources)
	key := env.Name + string(identity)
	m.mu.Lock()
	defer m.mu.Unlock()
	if w, ok := m.watches[key]; ok && w.end.Reset(unasked) {
		return w.watcher
	}
	ctx, stop := context.WithCancel(m.ctx)
	watcher, err := sources.Watch(ctx, []config.Environment{env})
	if err != nil {
		log.Printf("services cannot be watched after a lift: %v", err)
	}
	var end *time.Timer
	end = time.AfterFunc(unasked, func() {
		stop()
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.watches[key].end == end {
			delete(m.watches, key)
		}
	})
	m.watches[key] = watch{watcher, end}
	return watcher
}
