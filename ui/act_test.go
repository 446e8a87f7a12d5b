package ui

import (
	"maps"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spillway-console/spillway/internal/wire"
)

func TestBlockATopTalker(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press("r", "#block-traffic")
		o.sees(`▸ip +203.0.113.7 +1.9k/s +62%`, `user-agent +Mozilla/5.0 \(X11; BadBot\) +410/s +13%`, `service +all: checkout, payments`)
		o.press("down", "enter")
		if got, want := o.desk.planned[0].Arguments, map[string]string{"user-agent": "Mozilla/5.0 (X11; BadBot)"}; !maps.Equal(got, want) {
			o.t.Fatalf("planned %v, want %v", got, want)
		}
		o.sees(`PROD · Preview: block-traffic Mozilla`, `62% of requests`, `add map block.map Mozilla`, `by itself 5m after`, `Lifts .* in 30m`)
		o.press("scraper", "enter")
		o.changed()
		o.press("right", "enter")
		o.changed("confirm hash-of-run1 Mozilla/5.0 (X11; BadBot): scraper []")
		o.sees(`Done: block-traffic`, `read back`, `IN FORCE +block-traffic Mozilla`)
	})
}

func TestTypingReplacesTheOfferedTalker(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press("r", "#block-traffic", "10.1.2.3", "enter")
		o.sees(`Preview: block-traffic 10.1.2.3 ─`)
		o.press("esc", "tab", "tab", "/export", "enter")
		o.sees(`Preview: block-traffic /export ─`)
	})
}

func TestTheFormKeepsItsRowAndWhatWasTyped(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press("j", "r")
		o.publish(calm("other"))
		o.press("#drop-traffic", "300", "enter")
		o.sees(`percent +› 300`, `service +checkout`, `▲ .*percent`)
		o.press("backspace", "tab", "tab", "5", "enter")
		o.sees(`"5" is not a duration`)
		o.press("m", "enter")
		if got := o.desk.planned[0]; got.For != 5*time.Minute || got.Env != "prod" || !maps.Equal(got.Arguments, map[string]string{"percent": "30", "service": "checkout"}) {
			o.t.Fatalf("planned %+v", got)
		}
	})
}

func TestARowWithNoLeverIsNotSwappedForAnother(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press("G", "r")
		o.sees(`no lever on catalog itself`)
		o.press("#throttle")
		o.sees(`throttle is unavailable`, `no throttle map`)
		o.press("esc", "#degrade")
		o.sees(`service +catalog`)
	})
}

func TestRunCommandSendsExactlyWhatWasTyped(t *testing.T) {
	operate(t, duringIncident, func(o *operator) {
		o.press(`:run block-traffic user-agent="Bad Bot" service=payments for=90s`, "enter")
		if got := o.desk.planned[0]; got.For != 90*time.Second || !maps.Equal(got.Arguments, map[string]string{"user-agent": "Bad Bot", "service": "payments"}) {
			o.t.Fatalf("planned %+v", got)
		}
	})
}

func TestHabitConfirmsNothing(t *testing.T) {
	for name, habit := range map[string]func(*operator){
		"enter held down":   func(o *operator) { o.press("why", "enter", "enter", "enter", "enter") },
		"y for yes":         func(o *operator) { o.press("why", "enter", "y", "enter") },
		"no reason":         func(o *operator) { o.press(" ", "enter", "right", "enter") },
		"a paste as keys":   func(o *operator) { o.press("why", "enter", "tab", "enter", "tab", "more", "enter", "enter") },
		"a pasted newline":  func(o *operator) { o.press("why", "enter", "right"); o.send(tea.PasteMsg{Content: "\n"}) },
		"a pasted key name": func(o *operator) { o.press("why", "enter", "right"); o.send(tea.PasteMsg{Content: "enter"}) },
		"a hidden dialog":   func(o *operator) { o.resize(20, 5); o.press("why", "enter", "right", "enter") },
	} {
		t.Run(name, func(t *testing.T) {
			operate(t, duringIncident, func(o *operator) {
				o.press("r", "#block-traffic", "enter")
				o.sees(`Preview`)
				habit(o)
				o.changed()
			})
		})
	}
}

func TestAWidePlanNeedsItsPhrase(t *testing.T) {
	operate(t, func() Console { return fakeConsole(incident(), &fakeDesk{phrase: "payments"}) }, func(o *operator) {
		o.press("r", "#drop-traffic", "80", "enter", "overload", "enter", "enter", "right", "enter", "checkout", "enter")
		o.sees(`type payments exactly`)
		o.changed()
		o.press("ctrl+u", "payments", "enter", "right", "enter")
		o.changed("confirm hash-of-run1 payments 80: overload []")
	})
}

func TestARefusalNamesItsGuardAndIsPassedOnlyOnPurpose(t *testing.T) {
	operate(t, func() Console { return fakeConsole(incident(), &fakeDesk{guard: "blast-radius", passable: true}) }, func(o *operator) {
		o.press(":run block-traffic ip=10.0.0.0/8", "enter")
		o.sees(`Refused by the blast-radius guard`, `wider than /16`)
		o.press("o")
		o.sees(`OVERRIDES +the blast-radius guard`)
		o.press("botnet", "enter", "enter", "right", "enter")
		o.changed()
		o.press("blast-radius", "enter", "right", "enter")
		o.changed("confirm hash-of-run2 10.0.0.0/8: botnet [blast-radius]")
	})
	operate(t, func() Console { return fakeConsole(incident(), &fakeDesk{guard: "read-only"}) }, func(o *operator) {
		o.press(":run block-traffic ip=10.0.0.1", "enter", "o")
		o.sees(`Refused by the read-only guard`)
		o.seesNo(`(?i)override`)
	})
}

func TestNoKeyWaitsForTheDesk(t *testing.T) {
	operate(t, func() Console { return fakeConsole(incident(), &fakeDesk{stall: make(chan struct{})}) }, func(o *operator) {
		o.press("r", "#block-traffic", "enter")
		o.sees(`Planning`)
		o.press("esc", "esc", "3")
		o.desk.stall <- struct{}{}
		o.wait(time.Second)
		o.sees(`4 pools`)
		o.seesNo(`Preview`) // the operator had moved on

		o.press("r", "#block-traffic", "enter")
		o.desk.stall <- struct{}{}
		o.wait(time.Second)
		o.press("why", "enter", "right", "enter", "enter", "esc", "2")
		o.sees(`3 breakers`)
		close(o.desk.stall)
		o.wait(time.Second)
		o.sees(`Done: block-traffic`)
		o.changed("confirm hash-of-run2 203.0.113.7: why []")
	})
}

func TestUndoAndExtendAskFirst(t *testing.T) {
	operate(t, withBlock, func(o *operator) {
		o.press("u", "enter", "enter")
		o.sees(`Cancelled`)
		o.press("e", "soon", "enter")
		o.sees(`not a duration`)
		o.press("ctrl+u", "enter", "enter", "right", "enter", "enter")
		o.press("u", "over", "enter", "right", "enter", "enter")
		o.changed("extend k7f2 30m0s", "undo k7f2 over")
		o.seesNo(`IN FORCE`)
		o.press("u")
		o.sees(`Nothing is known to be in force`)
	})
}

func TestUndoNeverFallsToAnotherOverride(t *testing.T) {
	operate(t, withBlock, func(o *operator) {
		first, second := o.desk.active.Overrides[0], override("m3x9", "10.0.0.2", time.Hour)
		set := func(overrides ...wire.Override) {
			o.desk.active = wire.Active{Overrides: overrides}
			o.wait(2 * time.Second)
		}
		set(first, second)
		o.press("u")
		set(second, first)
		o.press("2", "enter", "right", "enter", "enter")
		o.changed("undo m3x9")

		o.press("6")
		set(second)
		o.press("u")
		o.sees(`No row is selected`)
	})
}
