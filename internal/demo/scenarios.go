package demo

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spillway-console/spillway/internal/plain"
)

// A Scenario is one kind of incident.
type Scenario struct {
	Name, Summary string
	// Origin is the service where the trouble begins, and Runbook what ends it
	// there. Both are empty where there is no trouble.
	Origin, Runbook string

	// cause and keys are the halves of the hint, which together fit 80 columns.
	cause, keys string
	// lasting is true if the cause is still there once the runbook has worked.
	lasting bool
	// anywhere is true if the runbook also works on the services before the origin.
	anywhere bool
	begin    func(*shop)
}

// DefaultScenario is played unless another is named.
const DefaultScenario = "cascade"

// Scenarios lists them all.
func Scenarios() []Scenario {
	return []Scenario{{
		Name: "calm", Summary: "an ordinary day, with nothing wrong",
		begin: func(*shop) {},
	}, {
		Name: "cascade", Summary: "a slow database blocks threads, then breakers open upstream",
		Origin: "payments", Runbook: "degrade", lasting: true,
		cause: "payments is stuck on a slow query.", keys: "Select it, press r, pick degrade.",
		begin: func(f *shop) { f.indexLost.Store(true) },
	}, {
		Name: "batch-flood", Summary: "a month-end job takes the connections that customers need",
		Origin: "payments", Runbook: "stop-batch", lasting: true,
		cause: "A batch job floods payments.", keys: "Select it, press r, pick stop-batch.",
		begin: func(f *shop) {
			for range f.batch.instances {
				_ = f.request(scheduler, newID(), f.batch, http.MethodPost, fmt.Sprint("/jobs?count=", backlogLimit/3))
			}
		},
	}, {
		Name: "bad-bot", Summary: "one scraper's searches swamp the catalog",
		Origin: "catalog", Runbook: "block-traffic", lasting: true, anywhere: true,
		cause: "One client swamps catalog.", keys: "Select it, press r, pick block-traffic.",
		begin: (*shop).startBot,
	}, {
		Name: "retry-storm", Summary: "a short stall is over, but the retries keep the overload going",
		Origin: "payments", Runbook: "throttle",
		cause: "Retries swamp payments.", keys: "Press r, pick throttle: path /webhooks, rate 10.",
		begin: func(f *shop) {
			f.redelivers.Store(true)
			f.payments.lockedUntil.Store(time.Now().Add(4 * time.Second).UnixNano())
		},
	}, {
		Name: "chain-reaction", Summary: "each server that dies of a leak hastens the death of the next",
		Origin: "catalog", Runbook: "recover",
		cause: "catalog's servers die one by one.", keys: "Select it, press r, pick recover.",
		begin: func(f *shop) {
			f.killsOnOOM.Store(true)
			for i, in := range f.catalog.instances {
				in.process.Load().leak(10 + 110*i)
			}
		},
	}, {
		Name: "cold-start", Summary: "a server gets its full load with an empty cache, and never warms",
		Origin: "catalog", Runbook: "restart",
		cause: "catalog-2 is too cold.", keys: "Press r, pick restart, give servers: catalog-2.",
		begin: func(f *shop) { f.catalog.instances[1].restart() },
	}}
}

// Names lists the scenarios' names.
func Names() (names []string) {
	for _, s := range Scenarios() {
		names = append(names, s.Name)
	}
	return names
}

// Find returns the scenario of that name.
func Find(name string) (Scenario, error) {
	for _, s := range Scenarios() {
		if s.Name == name {
			return s, nil
		}
	}
	return Scenario{}, fmt.Errorf("there is no scenario %q; %s", name, plain.Suggest(name, Names()))
}
