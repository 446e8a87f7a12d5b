package demo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/runbooks"
)

// The balancer is an actions.Lever and an actions.Balancer. It never starts anew,
// since it lasts as long as the agent that gives it orders.
const balancerProcess = "demo"

func (b *balancer) Read(context.Context) (actions.State, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return actions.State{
		Process: balancerProcess, Clock: time.Now(), Services: slices.Sorted(maps.Keys(b.backends)), Holds: maps.Clone(b.locks),
		Abilities: map[runbooks.Control]actions.Ability{
			runbooks.Restart:    {},
			runbooks.Scale:      {WhyNot: "the demo's fleet has a fixed size"},
			runbooks.HoldChecks: {WhyNot: "the demo's balancer takes out only servers that are dead"},
			runbooks.Divert:     {WhyNot: "the demo has no second site"},
		},
	}, nil
}

func (*balancer) Traffic(context.Context) (actions.Traffic, error) { return actions.Traffic{}, nil }

func (b *balancer) Set(_ context.Context, setting actions.Setting, from, to *actions.Hold) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if held, ok := b.locks[setting]; ok != (from != nil) || ok && held != *from {
		return actions.ErrChanged
	}
	if delete(b.locks, setting); to != nil {
		b.locks[setting] = *to
	}
	return nil
}

func (*balancer) Commands(setting actions.Setting, _, to *actions.Hold) []string {
	if to == nil {
		return []string{"unlock " + setting.Service}
	}
	return []string{"lock " + setting.Service}
}

func (b *balancer) Pool(_ context.Context, service string) (actions.Pool, error) {
	return actions.Pool{Process: balancerProcess, MaxWeight: usualWeight, Lockable: true, Servers: b.backends[service].list()}, nil
}

func (b *backend) list() (servers []actions.Server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.servers {
		servers = append(servers, s.Server)
	}
	return servers
}

func (b *balancer) Order(_ context.Context, service string, orders []actions.Order) error {
	backend := b.backends[service]
	backend.mu.Lock()
	defer backend.mu.Unlock()
	for _, order := range orders {
		switch s := backend.servers[slices.IndexFunc(backend.servers, func(s *server) bool { return s.Name == order.Server })]; {
		case order.Weight != nil:
			s.Weight = *order.Weight
		case order.Recheck:
			s.Up, s.dissent, s.doubted = false, 0, time.Now()
		default:
			s.Mode = order.Mode
		}
	}
	return nil
}

func (*balancer) OrderCommands(_ string, orders []actions.Order) (commands []string) {
	for _, order := range orders {
		change := fmt.Sprint("state ", order.Mode)
		if order.Weight != nil {
			change = fmt.Sprint("weight ", *order.Weight)
		} else if order.Recheck {
			change = "health down"
		}
		commands = append(commands, "set "+order.Server+" "+change)
	}
	return commands
}
