package haproxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/haproxy"
)

const maxWeight = 256

// The bits of srv_admin_state and srv_check_state.
const (
	inMaintenance = 0x01 | 0x02 | 0x20 | 0x40
	inDrain       = 0x08 | 0x10
	checksExist   = 0x02
	checksEnabled = 0x04
)

// A backend is a pool, with what only HAProxy's own controls need.
type backend struct {
	actions.Pool
	// held names the servers that have checks, but switched off; untried, those that have had none yet.
	held, untried []string
}

// Pool reads one backend's servers.
func (l *Lever) Pool(ctx context.Context, service string) (actions.Pool, error) {
	b, err := l.backend(ctx, service)
	return b.Pool, err
}

func (l *Lever) backend(ctx context.Context, service string) (backend, error) {
	session, err := haproxy.Open(ctx, l.socket)
	if err != nil {
		return backend{}, err
	}
	defer session.Close()
	return readBackend(session, service)
}

func readBackend(session *haproxy.Session, service string) (b backend, err error) {
	info, err := session.Info()
	if err != nil {
		return b, err
	}
	files, err := mapFiles(session)
	if err != nil {
		return b, err
	}
	// `show stat` hides a drain behind DOWN, so the states come from here.
	command := "show servers state " + haproxy.Word(service)
	states, err := session.Ask(command)
	if err != nil {
		return b, err
	}
	lines := strings.Split(states, "\n")
	if len(lines) < 2 || !strings.HasPrefix(lines[1], "# ") {
		return b, session.Unexpected(command, states)
	}
	b.Pool = actions.Pool{Process: info.Process(), MaxWeight: maxWeight, Lockable: len(files[haproxy.LeversMap]) == 1}
	for _, line := range lines[2:] {
		b.addServer(strings.Fields(lines[1])[1:], strings.Fields(line))
	}
	stats, err := session.StatsOf(service)
	b.addStats(stats)
	return b, err
}

func (b *backend) addServer(columns, cells []string) {
	text := func(column string) string {
		if i := slices.Index(columns, column); i >= 0 && i < len(cells) {
			return cells[i]
		}
		return ""
	}
	number := func(column string) int {
		n, _ := strconv.Atoi(text(column))
		return n
	}
	const starting, running = 1, 2
	s := actions.Server{
		Name: text("srv_name"), Address: net.JoinHostPort(text("srv_addr"), text("srv_port")), Weight: number("srv_uweight"), Mode: actions.Ready,
		Up: number("srv_op_state") == starting || number("srv_op_state") == running, Checked: number("srv_check_state")&checksEnabled != 0,
	}
	if text("srv_addr") == "-" {
		s.Address = ""
	}
	if admin := number("srv_admin_state"); admin&inMaintenance != 0 {
		s.Mode = actions.Maintenance
	} else if admin&inDrain != 0 {
		s.Mode = actions.Drained
	}
	if !s.Checked && number("srv_check_state")&checksExist != 0 {
		b.held = append(b.held, s.Name)
	}
	b.Servers = append(b.Servers, s)
}

func (b *backend) addStats(stats []haproxy.Stat) {
	place := map[string]*actions.Server{}
	for i := range b.Servers {
		place[b.Servers[i].Name] = &b.Servers[i]
	}
	for _, stat := range stats {
		sum := func(columns ...string) (total float64) {
			for _, column := range columns {
				n, _ := stat.Number(column)
				total += n
			}
			return total
		}
		b.Queue += int(sum("qcur"))
		if algorithm := stat.Text("algo"); algorithm == "static-rr" || algorithm == "first" {
			b.Rigid = fmt.Sprintf("%s has `balance %s`, which cannot give a server part of its share", stat.Text("pxname"), algorithm)
		}
		s := place[stat.Text("svname")]
		if s == nil || stat.Text("type") != haproxy.Server {
			continue
		}
		if strings.HasSuffix(stat.Text("check_status"), "INI") {
			b.untried = append(b.untried, s.Name)
		}
		// A redispatch is a request that this server failed and another saved.
		unanswered := sum("econ", "eresp", "wredis")
		s.Errors, s.Requests = unanswered+sum("hrsp_5xx"), unanswered+sum("hrsp_2xx", "hrsp_3xx", "hrsp_4xx", "hrsp_5xx", "hrsp_other")
		if stat.Text("mode") != "http" {
			s.Requests = sum("stot")
		}
		s.Active, s.Limit, s.Backup = int(sum("scur")), int(sum("slim")), sum("bck") > 0
		s.Slowest = time.Duration(sum("rtime_max")) * time.Millisecond
	}
}

// OrderCommands returns what Order would send.
func (*Lever) OrderCommands(service string, orders []actions.Order) (commands []string) {
	for _, order := range orders {
		set := "set server " + haproxy.Word(service+"/"+order.Server)
		switch {
		case order.Weight != nil:
			commands = append(commands, fmt.Sprint(set, " weight ", *order.Weight))
		case order.Recheck:
			commands = append(commands, set+" health down")
		default:
			commands = append(commands, set+" state "+string(order.Mode))
		}
	}
	return commands
}

// Order sends the orders over one connection, so that weights are out of step for as short a time as can be.
func (l *Lever) Order(ctx context.Context, service string, orders []actions.Order) error {
	session, err := haproxy.Open(ctx, l.socket)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, command := range l.OrderCommands(service, orders) {
		err := session.Do(command)
		if _, refused := errors.AsType[*haproxy.Refusal](err); refused {
			return actions.Rejected(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
