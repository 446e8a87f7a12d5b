package haproxy

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/cidr"
	"github.com/spillway-console/spillway/internal/haproxy"
	"github.com/spillway-console/spillway/internal/wire"
)

// maxRows is about how many rows are asked of a stick table. In a flood it has
// far more, and HAProxy has better things to do than print them.
const maxRows = 5000

var (
	tableLine = regexp.MustCompile(`(?m)^# table: (.+), type: (?:ip|ipv6), size:\d+, used:(\d+)`)
	rateField = regexp.MustCompile(` http_req_rate\((\d+)\)=(\d+)`)
)

// Traffic reads the stick tables that count requests by address.
func (l *Lever) Traffic(ctx context.Context) (actions.Traffic, error) {
	session, err := haproxy.Open(ctx, l.socket)
	if err != nil {
		return actions.Traffic{}, err
	}
	defer session.Close()
	if level, err := session.Ask("show cli level"); err != nil {
		return actions.Traffic{}, err
	} else if level == "user" {
		return actions.Traffic{}, fmt.Errorf("haproxy %s hides its stick tables at `level user`; give the socket `level admin`", l.socket)
	}
	tables, err := session.Ask("show table")
	if err != nil {
		return actions.Traffic{}, err
	}
	count := tally{session: session, rates: map[string]float64{}}
	for _, table := range tableLine.FindAllStringSubmatch(tables, -1) {
		used, _ := strconv.Atoi(table[2])
		if err := count.add(table[1], used); err != nil {
			return actions.Traffic{}, err
		}
	}
	if count.tables == 0 {
		return actions.Traffic{}, fmt.Errorf("haproxy %s has no stick table that counts requests by address; spillway doctor prints the lines to add", l.socket)
	}
	traffic := actions.Traffic{Clients: len(count.rates) + count.unlisted}
	for address, perSecond := range count.rates {
		traffic.Talkers = append(traffic.Talkers, wire.Talker{By: "ip", Value: address, PerSecond: perSecond})
		traffic.PerSecond += perSecond
	}
	traffic.PerSecond = max(traffic.PerSecond, count.frontendRate)
	return traffic, nil
}

type tally struct {
	session          *haproxy.Session
	rates            map[string]float64
	tables, unlisted int
	// frontendRate is read only if some clients are not listed.
	frontendRate float64
}

func (t *tally) add(table string, used int) error {
	floor := 0
	if used > maxRows {
		if err := t.readFrontendRate(); err != nil {
			return err
		}
		const usualWindow = 10 // seconds
		floor = max(1, int(t.frontendRate*usualWindow/maxRows))
	}
	reply, err := t.session.Ask(fmt.Sprintf("show table %s data.http_req_rate gt %d", haproxy.Word(table), floor))
	if err != nil || !strings.HasPrefix(reply, "# table") { // or it stores no such rate
		return err
	}
	t.tables++
	for line := range strings.Lines(reply) {
		_, rest, _ := strings.Cut(line, " key=")
		key, _, _ := strings.Cut(rest, " ")
		address, err := cidr.Parse(key)
		rate := rateField.FindStringSubmatch(rest)
		if err != nil || rate == nil {
			continue
		}
		windowMillis, _ := strconv.ParseFloat(rate[1], 64)
		requests, _ := strconv.ParseFloat(rate[2], 64)
		// Several tables may count the same requests, over different windows.
		t.rates[address.String()] = max(t.rates[address.String()], 1000*requests/max(windowMillis, 1))
		used--
	}
	if floor > 0 {
		t.unlisted += max(used, 0)
	}
	return nil
}

func (t *tally) readFrontendRate() error {
	stats, err := t.session.Stats()
	t.frontendRate = 0
	for _, stat := range stats {
		if rate, ok := stat.Number("req_rate"); ok && stat.Text("type") == haproxy.Frontend {
			t.frontendRate += rate
		}
	}
	return err
}
