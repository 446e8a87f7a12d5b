package actions

import (
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/runbooks"
)

// belowFloor reports whether so few of the healthy servers would be left that it needs an override.
func belowFloor(guards config.Guards, left, healthy int) bool {
	return left <= 0 || left*100 < healthy*guards.CapacityFloor()
}

func capacity(d *draft) *refusal {
	for _, m := range d.moves {
		if r := m.capacity(d); m.err == nil && r != nil {
			return r
		}
	}
	return nil
}

func (m move) capacity(d *draft) *refusal {
	guards := d.env.Guards
	switch m.Control {
	case runbooks.Scale:
		if belowFloor(guards, m.amount, m.replicas()) {
			return object("%d replicas would leave none, or under %d%% of those there are; ask for more", m.amount, guards.CapacityFloor())
		}
	case runbooks.Divert:
		if room := m.headroom(); room.limit > 0 && room.needed > float64(room.limit) {
			return object("%s would get about %.0f requests at once, and can take %d; divert less", m.Match, room.needed, room.limit)
		}
	case runbooks.Restart:
		// Those that are down go first, and so are healthy by the time that the rest do.
		ro, healthy, taken := d.stages[m.stage].Rollout, 0, 0
		for _, s := range m.pool.Servers {
			member := ro.member(s.Name)
			if s.Serving() || member != nil && !member.Aside && !s.Backup {
				healthy++
			}
			if s.Serving() && member != nil {
				taken = min(taken+1, ro.Batch)
			}
		}
		if taken > 0 && belowFloor(guards, healthy-taken, healthy) {
			next := map[bool]string{true: "use a smaller batch", false: "add a server first"}[taken > 1]
			return object("restarting %d at a time would leave %d of %s's %d healthy servers; %s", taken, healthy-taken, m.Service, healthy, next)
		}
	}
	return nil
}

func cooldown(d *draft) *refusal {
	for _, s := range d.stages {
		if s.Rollout == nil {
			continue
		}
		for _, member := range s.Rollout.Members {
			if at, ok := s.Rollout.restarted[member.Name]; ok {
				return object("%s was restarted %s ago, and is still cold; wait %s", member.Name,
					plain.Duration(time.Since(at)), plain.Duration(d.env.Guards.Rest()-time.Since(at)))
			}
		}
	}
	return nil
}
