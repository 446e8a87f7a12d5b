package ui

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

func TestTheSevenStepsAreForTheSelectedService(t *testing.T) {
	operate(t, withBlock, func(o *operator) {
		o.press("j", "6")
		o.sees(`Runbooks for checkout DEGRADED`,
			`(?s)1 scale +ready +Add to its 12 servers.*2 hold-health-checks.*3 restart .*4 degrade +ready +Serve cheaper answers to its 1.2k/s`+
				`.*5 stop-batch.*6 block-traffic .*203.0.113.7 at 1.9k/s.*7 drop-traffic.*\n +throttle +unavailable`)
		o.press("jjjj", "enter")
		o.sees(`degrade`, `service +checkout`)
		o.press("esc", "]")
		o.sees(`Runbooks for search NO DATA`, `4 degrade +not here +It has no lever on search`)
		o.press("[[")
		o.sees(`Runbooks for payments CRITICAL`)
	})
}

func TestRunbooksThatComeLaterOrAreBroken(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.resize(100, 30)
		o.press("r")
		o.desk.more = []runbooks.Runbook{{Name: "failover", Summary: "An agent's own"}, {Name: "typo", Broken: "typo.yaml:3: unknown key"}}
		o.wait(2 * time.Second)
		o.sees(`failover +ready`, `typo +BROKEN`)
		o.press("esc", "6G")
		o.sees(`typo +BROKEN +typo.yaml:3`)
		o.press("enter")
		o.sees(`typo is unavailable`, `Why +typo.yaml:3: unknown key`)
	})
}

func TestARowOfNoServiceOpens(t *testing.T) {
	operate(t, func() Console {
		s, shed := incident(), row(fleet.Shed, "frontends", fleet.Degraded, "shedding 20/s", figures{fleet.ShedRate: 20})
		shed.Env, shed.Service = "prod", "haproxy"
		s.Rows[fleet.Shed] = []*fleet.Row{shed}
		return fakeConsole(s, &fakeDesk{})
	}, func(o *operator) {
		o.press("5", "enter")
		o.sees(`haproxy shed frontends · DEGRADED`, `20/s`)
		o.press("r")
		o.sees(`block-traffic +ready`)
	})
}

func TestTwoHundredAgents(t *testing.T) {
	operate(t, func() Console {
		desk := busyDesk()
		for i := range 197 {
			desk.active.Overrides[0].Agents = append(desk.active.Overrides[0].Agents, fmt.Sprintf("agent wss://lb%03d:7420", i))
		}
		return fakeConsole(withAgents(incident(), 200, 0), desk)
	}, func(o *operator) {
		o.sees(`agents 200/200`, `on 197 agents`)
		o.seesNo(`MISSING`)
		o.publish(withAgents(incident(), 200, 2))
		o.sees(`agents 198/200 +2 MISSING`, `2 agents fail \(:agents lists them\)`)
		o.press(":agents", "enter")
		o.sees(`▸wss://lb198:7420 +DOWN +41s +.*refused`, `lb199:7420 +DOWN`, `lb000:7420 +ok .* block-traffic 203.0.113.0/24`, `1 of 200`)
		o.press("u")
		o.sees(`Unknown on +wss://lb198:7420, wss://lb199:7420`, `Not on +wss://lb197:7420 `, `Held by +197 of 200 agents`)
		o.fits()
	})
}

func TestAResultOnElevenOfTwelveAgents(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.desk.result = &wire.Run{ID: "x", State: wire.Failed, Runbook: "degrade", Target: "payments", Message: "in force on 11 of 12 agents"}
		for i := range 11 {
			o.desk.result.Steps = append(o.desk.result.Steps, wire.Step{Lever: fmt.Sprint("lb", i), Change: "degrade payments", State: wire.StepDone})
		}
		o.desk.result.Steps = append(o.desk.result.Steps, wire.Step{Lever: "lb11", Change: "not reached", State: wire.StepFailed, Error: "refused"})
		o.press("r", "#degrade", "enter", "why", "enter", "right", "enter")
		o.sees(`Partly done: degrade`, `(?s)11 of 12 agents.*FAILED +not reached.*on +lb11.*read back +degrade payments.*11 levers: lb0, lb1`)
	})
}
