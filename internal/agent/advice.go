package agent

import (
	"context"
	"slices"
	"time"

	"github.com/spillway-console/spillway/actions/levers/haproxy"
	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/parallel"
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
		for _, source := range env.Of(config.HAProxy) {
			sockets = append(sockets, source.HAProxy)
		}
	}
	advice := parallel.Each(sockets, func(socket string) Advice {
		lines, _ := haproxy.New(socket).Missing(ctx) // its source says why it is down
		return Advice{"haproxy " + socket, lines}
	})
	return slices.DeleteFunc(advice, func(a Advice) bool { return len(a.Lines) == 0 })
}
