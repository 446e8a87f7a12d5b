package actions

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/wire"
)

// A balancer is one of a rollout's tier, as the journal stores it.
type balancer struct {
	Lever    config.Source `json:"lever"`
	Lockable bool          `json:"lockable,omitempty"`
	Process  string        `json:"process,omitempty"`
	// Weights are those to go back to, and Factor what they are multiplied by meanwhile.
	Weights map[string]int `json:"weights,omitempty"`
	Factor  int            `json:"factor,omitempty"`
	// Written is what was last read back. While Writing, a server may have that or what is wanted.
	Written map[string]place `json:"written,omitempty"`
	Writing bool             `json:"writing,omitempty"`
	// Theirs names the servers whose weight someone else has changed. It is left alone.
	Theirs []string `json:"theirs,omitempty"`
	// Yielded names the kept-out servers whose mode someone else has changed here.
	Yielded []string `json:"yielded,omitempty"`
	// Recheck names those that have yet to be marked down after their restart.
	Recheck []string `json:"recheck,omitempty"`
}

// A place is a server's weight and, unless that is left to others, its mode.
type place struct {
	Weight int  `json:"weight"`
	Mode   Mode `json:"mode,omitempty"`
}

func (c *conductor) lever(b *balancer) *lever {
	return c.runner.levers.of(&change{Lever: b.Lever}, c.Env)
}

// rebase takes the pool's weights as those to go back to. A weight of 1 has no
// tenth, so small ones are multiplied for as long as the ramp lasts.
func (b *balancer) rebase(pool Pool, ro *rollout) {
	b.Process, b.Weights, b.Written, b.Theirs = pool.Process, map[string]int{}, map[string]place{}, nil
	least, most := math.MaxInt, 1
	for _, s := range pool.Servers {
		b.Weights[s.Name], b.Written[s.Name], most = s.Weight, place{Weight: s.Weight}, max(most, s.Weight)
		if s.Weight > 0 && ro.member(s.Name) != nil {
			least = min(least, s.Weight)
		}
	}
	const roomy = 100
	if b.Factor = 1; len(ro.Ramp) > 1 && least < roomy/2 {
		b.Factor = max(min(pool.MaxWeight/most, (roomy+least-1)/least), 1)
	}
}

func (b *balancer) weight(server string, percent int) int {
	full := b.Weights[server] * b.Factor
	return max(int(math.Round(float64(full*percent)/100)), min(full, 1))
}

func (ro *rollout) recheck(m *member) {
	for _, b := range ro.Tier {
		b.Recheck = append(b.Recheck, m.Name)
	}
}

// want returns each server's place on a balancer at this point of the rollout.
func (ro *rollout) want(b *balancer) map[string]place {
	want := map[string]place{}
	for name, weight := range b.Weights {
		if ro.Scaled {
			weight *= b.Factor
		}
		want[name] = place{Weight: weight}
	}
	for _, m := range ro.Members {
		p, here := want[m.Name]
		switch {
		case !here, m.Aside, slices.Contains(b.Yielded, m.Name):
			continue
		case m.Phase == keptOut, m.busy() && !ro.Scaled:
			p.Mode = Drained
		case m.Phase == ramping:
			p = place{b.weight(m.Name, ro.Ramp[m.Step]), Ready}
		case m.Phase == returning:
			p.Mode = Ready
		case m.busy(): // the low weight is set before the restart, in case the balancer will not have it
			p = place{b.weight(m.Name, ro.Ramp[0]), Drained}
		}
		want[m.Name] = p
	}
	return want
}

// enforce makes one balancer as the rollout wants it, and reports whether it already was.
func (c *conductor) enforce(ctx context.Context, ro *rollout, b *balancer, pool Pool) (settled bool, err error) {
	reloaded := pool.Process != b.Process
	if reloaded {
		c.afterReload(ro, b, pool)
	}
	want := ro.want(b)
	var orders []Order
	for _, s := range pool.Servers {
		p, ours := want[s.Name]
		if !ours {
			continue
		}
		if last := b.Written[s.Name]; !b.Writing && !reloaded && c.meddled(ro, b, s, last) {
			return false, nil
		}
		orders = append(orders, b.orders(s, p)...)
	}
	if len(orders) == 0 {
		changed := !maps.Equal(b.Written, want)
		b.Written, b.Writing, b.Recheck = want, false, nil
		if changed {
			c.commit()
		}
		return true, nil
	}
	b.Writing = true
	c.commit()
	if err := c.lever(b).order(ctx, ro.Service, orders); err != nil {
		return false, err
	}
	b.Recheck = nil
	return false, nil
}

func (b *balancer) orders(s Server, want place) (orders []Order) {
	if s.Weight != want.Weight && !slices.Contains(b.Theirs, s.Name) {
		orders = append(orders, Order{Server: s.Name, Weight: &want.Weight})
	}
	if want.Mode == Drained && s.Mode == Ready {
		orders = append([]Order{{Server: s.Name, Mode: Drained}}, orders...)
	} else if want.Mode == Ready && s.Mode == Drained {
		orders = append(orders, Order{Server: s.Name, Mode: Ready})
	}
	if s.Checked && slices.Contains(b.Recheck, s.Name) {
		orders = append(orders, Order{Server: s.Name, Recheck: true})
	}
	return orders
}

// afterReload starts again from the weights that the new process has, and trusts
// nothing that it says of a server in mid-restart.
func (c *conductor) afterReload(ro *rollout, b *balancer, pool Pool) {
	first := b.Process == ""
	// With a state file the new process has our weights, not its config's.
	kept := slices.ContainsFunc(pool.Servers, func(s Server) bool {
		weight, known := b.Weights[s.Name]
		return known && s.Weight != weight && (s.Weight == b.Written[s.Name].Weight || b.Writing)
	})
	if b.Process = pool.Process; !kept {
		b.rebase(pool, ro)
	}
	b.Writing = true
	for _, m := range ro.Members {
		m.Unseen = m.Unseen || m.Phase == draining && !first
		if m.Phase == starting {
			b.Recheck = append(b.Recheck, m.Name)
		}
	}
	clear(c.trials)
}

// meddled notices that a person has changed a server since we last wrote, and gives way to them.
func (c *conductor) meddled(ro *rollout, b *balancer, s Server, last place) bool {
	weight := s.Weight != last.Weight && !slices.Contains(b.Theirs, s.Name)
	mode := last.Mode != "" && s.Mode != last.Mode
	if weight {
		b.Theirs = append(b.Theirs, s.Name)
	}
	if mode {
		b.Written[s.Name] = place{Weight: last.Weight}
	}
	m := ro.member(s.Name)
	how := "someone else changed " + s.Name + " on " + leverName(b.Lever)
	switch {
	case m == nil, !weight && !mode:
	case m.busy(), m.Phase == keptOut && mode:
		if c.State != wire.Stopped {
			c.fail("%s", how)
		}
		if m.enter(keptOut, how); mode {
			b.Yielded = append(b.Yielded, m.Name)
		}
		if ro.holding(m) == 0 {
			m.enter(skipped, how+", and it is theirs now")
		}
	case m.Phase == waiting:
		m.enter(skipped, how)
	}
	return weight || mode
}

// holding counts the balancers on which a kept-out server is still in our hands.
func (ro *rollout) holding(m *member) (n int) {
	for _, b := range ro.Tier {
		if _, here := b.Weights[m.Name]; here && !slices.Contains(b.Yielded, m.Name) {
			n++
		}
	}
	return n
}
