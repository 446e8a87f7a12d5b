package agent

import (
	"context"
	"encoding/json"
	"log"
	"sync"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/sources"
)

// unasked is how long an environment is still read after the last question about it.
const unasked = 30 * time.Second

// A monitor reads an environment's sources only while overrides ask about them.
type monitor struct {
	ctx context.Context

	mu      sync.Mutex
	watches map[string]watch
}

type watch struct {
	watcher *sources.Watcher
	end     *time.Timer
}

func newMonitor(ctx context.Context) *monitor {
	return &monitor{ctx: ctx, watches: map[string]watch{}}
}

func (m *monitor) health(env config.Environment, service string) fleet.Health {
	if watcher := m.watcher(env); watcher != nil {
		return healthIn(watcher.Snapshot(), service)
	}
	return fleet.Unknown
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
