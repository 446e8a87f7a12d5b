package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spillway-console/spillway/actions/levers/haproxy"
	"github.com/spillway-console/spillway/internal/config"
)

// Advice is the config that a lever lacks.
type Advice struct {
	Lever string   `json:"lever"`
	Lines []string `json:"lines"`
}

// Advice returns what each HAProxy that answers needs for every runbook to work.
func (d *Desk) Advice(ctx context.Context) []Advice {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var sockets []string
	for _, env := range d.environments {
		for _, source := range env.Sources {
			if source.Kind() == config.HAProxy {
				sockets = append(sockets, source.HAProxy)
			}
		}
	}
	advice := make([]Advice, len(sockets))
	var asking sync.WaitGroup
	for i, socket := range sockets {
		asking.Go(func() {
			lines, _ := haproxy.New(socket).Missing(ctx) // its source says why it is down
			advice[i] = Advice{"haproxy " + socket, lines}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(advice, func(a Advice) bool { return len(a.Lines) == 0 })
}
