package haproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/haproxy"
	"github.com/spillway-console/spillway/runbooks"
)

// These two controls are kept in the servers themselves. The value of held checks
// is the servers whose checks are off, "s1,s2"; that of a diversion, every weight, "s1=70,dr1=30".
func isBare(control runbooks.Control) bool {
	return control == runbooks.HoldChecks || control == runbooks.Divert
}

func (b backend) value(control runbooks.Control) string {
	if control == runbooks.HoldChecks {
		return strings.Join(slices.Sorted(slices.Values(b.held)), ",")
	}
	var weights []string
	for _, s := range b.Servers {
		weights = append(weights, fmt.Sprint(s.Name, "=", s.Weight))
	}
	return strings.Join(weights, ",")
}

func names(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func weights(value string) map[string]int {
	weights := map[string]int{}
	for _, pair := range names(value) {
		name, weight, _ := strings.Cut(pair, "=")
		weights[name], _ = strconv.Atoi(weight)
	}
	return weights
}

// addBare gives a state the means to read bare settings, and to work out their goals from what it read.
func (l *Lever) addBare(state *actions.State) {
	var read sync.Map
	process := state.Process
	state.Value = func(ctx context.Context, setting actions.Setting) (string, bool, error) {
		b, err := l.backend(ctx, setting.Service)
		if err == nil && b.Process != process {
			err = fmt.Errorf("haproxy %s: it is being reloaded; try again", l.socket)
		}
		read.Store(setting.Service, b)
		return b.value(setting.Control), true, err
	}
	state.Goal = func(setting actions.Setting, amount int, before, last string) (string, error) {
		stored, _ := read.Load(setting.Service)
		b, _ := stored.(backend)
		if setting.Control == runbooks.Divert {
			return b.diverted(setting, amount, weights(before))
		}
		if len(b.held) == 0 && !slices.ContainsFunc(b.Servers, func(s actions.Server) bool { return s.Checked }) {
			return "", fmt.Errorf("haproxy %s does not check the servers of %s, so there is nothing to hold", l.socket, setting.Service)
		}
		return b.frozen(last), nil
	}
	state.Salvage = salvage
}

// frozen returns the servers whose checks should be off. One that is down keeps
// its checks, or it could never come back; it is held once it has. After a reload
// every server is up until its first check, so only those held before are believed.
func (b backend) frozen(last string) string {
	b.held = slices.Clone(b.held)
	for _, s := range b.Servers {
		if s.Checked && s.Up && (last == "" || !slices.Contains(b.untried, s.Name) || slices.Contains(names(last), s.Name)) {
			b.held = append(b.held, s.Name)
		}
	}
	return b.value(runbooks.HoldChecks)
}

func salvage(setting actions.Setting, found, written, before string) string {
	parts := names(found)
	if setting.Control == runbooks.HoldChecks {
		ours := func(name string) bool {
			return slices.Contains(names(written), name) && !slices.Contains(names(before), name)
		}
		return strings.Join(slices.DeleteFunc(parts, ours), ",")
	}
	ours, old := names(written), weights(before)
	for i, part := range parts {
		name, _, _ := strings.Cut(part, "=")
		if weight, known := old[name]; known && slices.Contains(ours, part) {
			parts[i] = fmt.Sprint(name, "=", weight)
		}
	}
	return strings.Join(parts, ",")
}

// diverted returns the weights that give the named servers their share, and
// keep the proportions within each group.
func (b backend) diverted(setting actions.Setting, percent int, before map[string]int) (string, error) {
	if b.Rigid != "" {
		return "", errors.New(b.Rigid + "; use roundrobin or leastconn")
	}
	// A pool that stands by at weight 0 has no proportions of its own.
	standby := !slices.ContainsFunc(b.Servers, func(s actions.Server) bool { return s.Among(setting.Match) && before[s.Name] > 0 })
	base := func(s actions.Server) float64 {
		if standby && s.Among(setting.Match) {
			return 1
		}
		return float64(before[s.Name])
	}
	total, share := map[bool]float64{}, map[bool]float64{true: float64(percent), false: float64(100 - percent)}
	for _, s := range b.Servers {
		if s.Up && s.Mode == actions.Ready && !s.Backup {
			total[s.Among(setting.Match)] += base(s)
		}
	}
	if total[true] == 0 || total[false] == 0 {
		side := map[bool]string{true: "named", false: "other than"}[total[true] == 0]
		return "", fmt.Errorf("%s has no server %s %s that is up, ready and no backup; check them, and that both pools are listed in the backend", setting.Service, side, setting.Match)
	}
	exact := func(s actions.Server) float64 {
		return base(s) * share[s.Among(setting.Match)] / total[s.Among(setting.Match)]
	}
	most := exact(slices.MaxFunc(b.Servers, func(x, y actions.Server) int { return cmp.Compare(exact(x), exact(y)) }))
	b.Servers = slices.Clone(b.Servers)
	for i, s := range b.Servers {
		if b.Servers[i].Weight = int(math.Round(exact(s) * maxWeight / most)); exact(s) > 0 {
			b.Servers[i].Weight = max(b.Servers[i].Weight, 1)
		}
	}
	return b.value(setting.Control), nil
}

func (l *Lever) bareCommands(setting actions.Setting, from, to string) (commands []string) {
	if setting.Control == runbooks.Divert {
		old, wanted := weights(from), weights(to)
		var orders []actions.Order
		for name := range old {
			if weight, ok := wanted[name]; ok && weight != old[name] {
				orders = append(orders, actions.Order{Server: name, Weight: &weight})
			}
		}
		// The heaviest first, so that there is never a moment with no weight at all.
		slices.SortFunc(orders, func(a, b actions.Order) int {
			return cmp.Or(cmp.Compare(*b.Weight, *a.Weight), cmp.Compare(a.Server, b.Server))
		})
		return l.OrderCommands(setting.Service, orders)
	}
	for verb, lists := range map[string][2][]string{"disable": {names(to), names(from)}, "enable": {names(from), names(to)}} {
		for _, name := range lists[0] {
			if !slices.Contains(lists[1], name) {
				commands = append(commands, verb+" health "+haproxy.Word(setting.Service+"/"+name))
			}
		}
	}
	slices.Sort(commands)
	return commands
}

func (l *Lever) setBare(session *haproxy.Session, setting actions.Setting, from, to string) error {
	b, err := readBackend(session, setting.Service)
	if err != nil {
		return err
	} else if b.value(setting.Control) != from {
		return actions.ErrChanged
	}
	for i, command := range l.bareCommands(setting, from, to) {
		err := session.Do(command)
		if _, refused := errors.AsType[*haproxy.Refusal](err); refused && i == 0 {
			return actions.Rejected(err)
		} else if err != nil {
			return err
		}
	}
	if b, err = readBackend(session, setting.Service); err == nil && setting.Control == runbooks.HoldChecks {
		err = b.revive(session, setting.Service, from)
	}
	if err == nil && len(l.bareCommands(setting, b.value(setting.Control), to)) > 0 {
		err = fmt.Errorf("haproxy %s: %s reads back as %q, not %q; check its servers", l.socket, setting.Service, b.value(setting.Control), to)
	}
	return err
}

// revive brings back a server that went down in the moment before its checks were held.
func (b backend) revive(session *haproxy.Session, service, heldBefore string) error {
	for _, s := range b.Servers {
		if !s.Up && s.Mode != actions.Maintenance && slices.Contains(b.held, s.Name) && !slices.Contains(names(heldBefore), s.Name) {
			if err := session.Do("set server " + haproxy.Word(service+"/"+s.Name) + " health up"); err != nil {
				return err
			}
		}
	}
	return nil
}
