package e2e

import (
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

func consoleOn(t *testing.T, token string, agents ...*testbed.Agent) *testbed.Terminal {
	t.Helper()
	o := throughAgents(t, token, agents...)
	term := o.Open(testbed.TerminalOptions{Width: 80, Height: 24}, o.flags...)
	term.Want(`agents (1/1|2/2)`, `[▸ ]app `)
	return term
}

func TestTwoConsolesOnOneAgentSeeEachOtherAndApprove(t *testing.T) {
	admin, h := withHAProxy(t)
	dir := testbed.InitAgentDir(t)
	admin.Run("agent", "grant", "second", "--role", "operator", "--dir", dir).Want(0)
	config := admin.WriteFile("agent.yaml", "environments: {prod: {approval: {runbooks: [drop-traffic]}}}")
	a := testbed.StartAgent(t, dir, "--haproxy", h.Socket, "--config", config)
	first, second, viewer := consoleOn(t, "operator", a), consoleOn(t, "second", a), consoleOn(t, "viewer", a)

	viewer.Type(":run degrade service=app\r")
	viewer.Want(`Refused by the permission guard`, `Why .*viewer`, `Changed +nothing`)
	viewer.Type("\r")

	first.Type(":run degrade service=app\r")
	first.Want(`Preview`)
	first.Type("slow pages\r" + confirmKeys)
	first.Want(`Done: degrade`)
	first.Type("\r")
	second.Want(`IN FORCE +degrade app · operator`)
	second.Type("u")
	second.Want(`Reason +slow pages`, `Held by +1 of 1 agent`)
	second.Type("\r" + confirmKeys)
	second.Want(`Done: degrade`)
	second.Type("\r")
	first.Type("8")
	first.Want(`▲ undone +second`)
	first.WantNo(`IN FORCE`)

	ask := func(percent string) {
		first.Type("1:run drop-traffic service=app percent=" + percent + "\r")
		first.Want(`Preview`, `a second person must approve`)
		first.Type("overload\r" + confirmKeys)
		first.Want(`AWAITS APPROVAL +drop-traffic app `+percent, `Nothing has changed yet`)
		second.Want(`APPROVE\? +drop-traffic app ` + percent + `% · operator`)
	}
	ask("10")
	first.Type("A\r" + confirmKeys)
	first.Want(`withdrawn by operator`)
	second.WantNo(`APPROVE\?`)

	ask("20")
	viewer.Want(`APPROVE\? +drop-traffic app 20%`)
	viewer.Type("a")
	viewer.Want(`Asked by`)
	viewer.Type("\r" + confirmKeys)
	viewer.Want(`Refused by the permission guard`)
	second.Type("a")
	second.Want(`Asked by +operator: overload`, `send +add map`)
	wantEmptyMaps(t, h)
	second.Type("agreed\r" + confirmKeys)
	second.Want(`Done: drop-traffic app 20%`)
	first.Want(`DONE`, `IN FORCE +drop-traffic app 20% · operator`)
	awaitReply(t, h, testbed.Visit{}, 503)
}

func TestConsoleShowsAMissingAgentAndWhatItLacks(t *testing.T) {
	t.Parallel()
	dir := testbed.InitAgentDir(t)
	start := func() *testbed.Agent {
		return testbed.StartAgent(t, dir, "--haproxy", testbed.StartHAProxy(t, testbed.HAProxyOptions{}).Socket)
	}
	here, away := start(), start()
	term := consoleOn(t, "operator", here, away)
	term.Want(`agents 2/2`)
	away.Process.Kill()
	term.Want(`agents 1/2 +1 MISSING`)

	term.Type(":run degrade service=app\r")
	term.Want(`Preview`, away.Address+` did not answer, so`)
	term.Type("slow pages\r" + confirmKeys)
	term.Want(`Partly done: degrade app`, `in force on 1 of 2 agents`, `FAILED +not reached`)
	term.Type("\r:agents\r")
	term.Want(`▸\S*`+away.Address+` +(DOWN|STALE)`, here.Address+` +ok .* degrade app`)

	away.Start()
	term.Want(`agents 2/2`)
	term.Type("u")
	term.Want(`Not on +\S*`+away.Address, `Held by +1 of 2 agents: \S*`+here.Address)
}
