// Package gate is admission control for HTTP services. It finds a service's
// capacity by itself, and sheds what goes beyond it, least important first.
//
// One [Gate] guards one service:
//
//   - [Gate.Handler] is middleware for a Go service, and [Gate.Proxy] a reverse
//     proxy for any other.
//   - [Gate.Transport] guards the service's own calls with timeouts, a breaker,
//     a bulkhead, budgeted retries and adaptive throttling.
//   - [Gate.Admin] serves metrics and levers, and belongs on a port of its own.
//
// A Gate runs no goroutine and needs no closing.
package gate

import (
	"crypto/rand"
	"fmt"
	"hash/maphash"
	"net/netip"
	"time"

	"github.com/spillway-console/spillway/gate/internal/limit"
)

// A Gate is safe for concurrent use.
type Gate struct {
	config  Config
	process string
	seed    maphash.Seed
	trusted []netip.Prefix
	classes classifier
	routes  []*route // longest prefix first, so "/" is last

	limiter      *limit.Limiter
	busy         *busySignal
	clients      *table[netip.Addr, client]
	notFound     notFound
	overrides    overrides
	dependencies dependencies
	talkers      *talkers
	metrics      *metrics
}

// New returns a gate, or what is wrong with the config.
func New(config Config) (*Gate, error) {
	config = config.withDefaults()
	if err := config.check(); err != nil {
		return nil, err
	}
	classes, err := newClassifier(config)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	g := &Gate{
		config:  config,
		process: rand.Text(),
		seed:    maphash.MakeSeed(),
		classes: classes,
		routes:  newRoutes(config.Routes),
		limiter: limit.New(config.MaxConcurrent, config.WarmUp),
		busy:    newBusySignal(config.BusyDelay, now),
		clients: newTable[netip.Addr, client](maxClients),
		talkers: newTalkers(now),

		dependencies: dependencies{byName: map[string]*dependency{}},
	}
	for _, text := range config.TrustedProxies {
		prefix, err := parseRange(text)
		if err != nil {
			return nil, fmt.Errorf("trusted proxy %w", err)
		}
		g.trusted = append(g.trusted, prefix)
	}
	g.metrics = newMetrics(g)
	return g, nil
}
