package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/txn"
)

type fakeLogs struct {
	find   func(context.Context, txn.Query, func(txn.Record)) (txn.Result, error)
	digest txn.Digest
	// stuck keeps Browse from answering.
	stuck bool

	browsed []txn.Filter
	// next is the tail's, while one runs.
	next func(txn.Record)
}

func (*fakeLogs) Places() (files, others []string) { return []string{"/var/log/app/*.log"}, nil }

func (l *fakeLogs) Browse(ctx context.Context, filter txn.Filter) (txn.Digest, error) {
	if l.browsed = append(l.browsed, filter); l.stuck {
		<-ctx.Done()
	}
	d := l.digest
	d.Transactions, d.Errors = slices.Clone(d.Transactions), slices.Clone(d.Errors)
	return d, ctx.Err()
}

func (l *fakeLogs) Find(ctx context.Context, query txn.Query, found func(txn.Record)) (txn.Result, error) {
	return l.find(ctx, query, found)
}

func (l *fakeLogs) Follow(ctx context.Context, query txn.Query, first func(txn.Result), next func(txn.Record), _ func(string)) error {
	result, _ := l.find(ctx, query, nil)
	first(result)
	l.next = next
	<-ctx.Done()
	l.next = nil
	return ctx.Err()
}

func (o *operator) logs() *fakeLogs { return o.model.Logs.(*fakeLogs) }

func badOnes(messages ...string) txn.Digest {
	var d txn.Digest
	for _, message := range messages {
		d.Transactions = append(d.Transactions, txn.Transaction{Kind: txn.Failed, Record: txn.Record{Service: "payments", Message: message, Text: message}})
	}
	return d
}

func TestAPastedIDOpensOnItsFirstError(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press("7")
		o.send(tea.PasteMsg{Content: " order-77\n"})
		o.press("enter")
		o.sees(`order-77 · .*2 records over 3s`, `payments +\+3s +·+■ ● first error`, `checkout .*INFO +POST /orders`, `▸\S+ +payments +\+3s +ERROR +● no connection`, `at Pool.take`)
		o.press(":txn nothing", "enter")
		o.sees(`Not found in 3 files`)
		o.logs().find = func(context.Context, txn.Query, func(txn.Record)) (txn.Result, error) { return txn.Result{}, nil }
		o.press(":txn nothing", "enter")
		o.sees(`No logs to search`)
	})
}

func TestRecordsStreamAndAStoppedSearchSaysSo(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		running := 0
		o.logs().find = func(ctx context.Context, query txn.Query, found func(txn.Record)) (txn.Result, error) {
			if running++; query.ID == "some" {
				found(txn.Record{Time: time.Now(), Service: "late", Text: "password=hunter2"})
				found(txn.Record{Time: time.Now().Add(-time.Second), Service: "early", Text: "hello"})
			}
			<-ctx.Done()
			running--
			return txn.Result{}, ctx.Err()
		}
		o.press("T", "some", "enter")
		o.wait(time.Second)
		o.sees(`searching…`, `early .*hello *\n.*late .*password=\[masked\]`, `esc stop`)
		o.press("esc")
		o.sees(`search was stopped, so records may be missing`, `hello`)
		o.press("v")
		o.sees(`# Incomplete: the search was stopped`)

		o.press("T", "none", "enter", "esc")
		o.sees(`not everything could be searched`)
		o.seesNo(`(?i)not found`)
		if o.press("T", "none", "enter", "1"); running != 0 {
			o.t.Fatalf("%d searches were left running", running)
		}
	})
}

func TestATailIsBoundedAndEndsWithItsPage(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press(":txn order-77", "enter", "f")
		o.wait(time.Second)
		for range mostRecords + 5 {
			o.logs().next(txn.Record{Time: time.Now(), Service: "edge", Text: "again"})
		}
		o.wait(time.Second)
		o.sees(`TAILING`, fmt.Sprintf(`%d of %[1]d`, mostRecords), `later records are left out`)
		if o.press("esc"); o.logs().next != nil {
			o.t.Fatal("the tail outlived its page")
		}
	})
}

func TestTheListIsReadAgainOnlyWhileItIsWatchedFromTheTop(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.logs().digest = badOnes("old one", "old two")
		o.press("t")
		o.sees(`Transactions · payments`, `▸.*old one`)
		o.press("j")
		o.logs().digest = badOnes("new one")
		o.wait(time.Minute)
		o.sees(`▸.*old two`, `read 1m ago|read 60s ago`)
		o.press("k")
		o.wait(2 * time.Second)
		o.sees(`▸.*new one`)
		o.press("1")
		if o.wait(time.Minute); len(o.logs().browsed) != 2 {
			o.t.Fatalf("read the logs for %v", o.logs().browsed)
		}
	})
}

func TestEscStopsABrowseUntilItIsAskedFor(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.logs().stuck = true
		o.press("7")
		o.sees(`Searching`)
		o.press("esc")
		o.wait(time.Minute)
		o.sees(`The search was stopped`)
		o.logs().stuck, o.logs().digest = false, badOnes("at last")
		o.press("enter")
		o.sees(`at last`)
	})
}

func TestTheMomentHasTheTripsOfTheTransactionsServices(t *testing.T) {
	operate(t, withBlock, func(o *operator) {
		snapshot, start := incident(), time.Now().Add(-time.Minute)
		snapshot.Transitions = nil
		change := func(after time.Duration, row, to string, health fleet.Health) {
			service, name, _ := strings.Cut(row, " ")
			key := fleet.Key{ServiceKey: fleet.ServiceKey{Service: service}, Kind: fleet.Breaker, Name: name}
			snapshot.Transitions = append(snapshot.Transitions, fleet.Transition{At: start.Add(after), Key: key, To: to, Health: health})
		}
		change(-20*time.Minute, "checkout mended", "open", fleet.Critical)
		change(-10*time.Minute, "checkout mended", "closed", fleet.OK)
		change(-5*time.Minute, "checkout bank", "open", fleet.Critical)
		change(-time.Second, "search elsewhere", "open", fleet.Critical)
		change(2*time.Second, "batch payments", "open", fleet.Critical)
		change(9*time.Second, "batch payments", "half_open", fleet.Degraded)
		o.publish(snapshot)
		o.resize(120, 40)
		o.press(":txn order-77", "enter")
		o.sees(`trips are seen from`, `\n +-5m +checkout breaker bank +open.*\n +\+2s +batch breaker payments +open.*\n +\+30s +block-traffic 203.0.113.0/24 +▲ applied`)
		o.seesNo(`mended|elsewhere|half_open`)

		stuck := row(fleet.Breaker, "ledger", fleet.Critical, "", nil)
		stuck.State, stuck.Since = fleet.BreakerOpen, time.Time{}
		o.publish(snapshotOf(service("checkout", fleet.Critical, "", nil, stuck)))
		o.sees(`checkout breaker ledger +already OPEN`)
	})
}

func TestARootCauseIsShownAboveALongTrace(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.logs().find = func(_ context.Context, query txn.Query, _ func(txn.Record)) (txn.Result, error) {
			frames := strings.Repeat("\tat Orders.save\n", 80)
			trace := frames + "Caused by: SQLException: no write\n" + frames + "Caused by: IOException: disk full\n" + frames
			return txn.Result{ID: query.ID, Files: 1, Records: []txn.Record{{Service: "orders", Level: "ERROR", Message: "not saved", Detail: trace}}}, nil
		}
		o.press(":txn order-77", "enter")
		o.sees(`not saved *\n *Root cause: IOException: disk full *\n *at Orders.save`)
		o.logs().find = func(_ context.Context, query txn.Query, _ func(txn.Record)) (txn.Result, error) {
			return txn.Result{ID: query.ID, Files: 1}, nil
		}
		o.press(":txn id=order-77", "enter")
		o.sees(`try the value alone`)
	})
}

func TestATransactionIsExportedFromItsRecordsToo(t *testing.T) {
	for _, opens := range []string{"v", "enter"} {
		operate(t, duringIncident, func(o *operator) {
			o.press(":txn order-77", "enter", opens, "x")
			o.sees(`Export to: txn-order-77.log`)
		})
	}
}

func TestErrorPatternsGiveWayToAFilterAndToEsc(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.logs().digest = badOnes("one", "two")
		o.logs().digest.Errors = []txn.ErrorGroup{{Pattern: "pool is empty", Count: 2}}
		o.press("7")
		o.sees(`pool is empty`, `Newest 2 failed`)
		o.press("/two", "enter")
		o.seesNo(`pool is empty|Newest 2 failed`)
		o.press("esc", "v")
		o.sees(`Errors · all services`)
		o.press("esc")
		o.sees(`Transactions · all services`)
	})
}
