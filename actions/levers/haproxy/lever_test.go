package haproxy

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/testbed"
	"github.com/spillway-console/spillway/runbooks"
)

func TestAnyTextSurvivesSetReadAndRemoval(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	lever, ctx := New(h.Socket), t.Context()
	awkward := rapid.StringOfN(rapid.RuneFrom([]rune(`ab0x #;<>\|%"'@/é漢`)), 1, 24, -1)
	rapid.Check(t, func(t *rapid.T) {
		text, err := runbooks.Text.Clean(awkward.Draw(t, "text"))
		if err != nil {
			t.Skip(err)
		}
		setting := actions.Setting{Control: runbooks.BlockUserAgent, Match: text}
		hold := actions.Hold{ID: "id", Owner: awkward.Draw(t, "owner"), Reason: rapid.String().Draw(t, "reason"), Expires: 1, Deadline: 2}
		if err := lever.Set(ctx, setting, nil, &hold); err != nil {
			t.Fatal(err)
		}
		if state, err := lever.Read(ctx); err != nil || len(state.Holds) != 1 || state.Holds[setting] != hold {
			t.Fatalf("read %+v, %v", state.Holds, err)
		}
		if err := lever.Set(ctx, setting, &hold, nil); err != nil {
			t.Fatal(err)
		}
	})
	if left := h.Map("block_ua.map"); left != "" {
		t.Errorf("the map still holds %q", left)
	}
}

func TestSetLeavesAColleaguesDuplicateAlone(t *testing.T) {
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	lever, setting := New(h.Socket), actions.Setting{Control: runbooks.Drop, Service: "app"}
	ours, adjusted := &actions.Hold{ID: "ours", Amount: 1}, &actions.Hold{ID: "ours", Amount: 2}
	if err := lever.Set(t.Context(), setting, nil, ours); err != nil {
		t.Fatal(err)
	}
	if err := lever.Set(t.Context(), setting, nil, adjusted); !errors.Is(err, actions.ErrChanged) {
		t.Errorf("setting a held key as if it were free gave %v", err)
	}
	h.Ask("add map " + h.Dir + "/levers.map app/drop 9|them|theirs|5|9|why")
	if err := errors.Join(lever.Set(t.Context(), setting, ours, adjusted), lever.Set(t.Context(), setting, adjusted, nil)); err != nil {
		t.Fatal(err)
	}
	if _, left, _ := strings.Cut(h.Map("levers.map"), " "); left != "app/drop 9|them|theirs|5|9|why" {
		t.Errorf("the map holds %q, want only the colleague's entry", left)
	}
}

func TestFloodedStickTableIsReadInPart(t *testing.T) {
	h := testbed.StartHAProxy(t, testbed.HAProxyOptions{})
	for i := range 6000 {
		h.Ask(fmt.Sprintf("set table fe key ::ffff:10.0.%d.%d data.http_req_rate 1", i/100, i%100))
	}
	h.Ask("set table fe key ::ffff:192.0.2.1 data.http_req_rate 50000")
	traffic, err := New(h.Socket).Traffic(t.Context())
	if err != nil || len(traffic.Talkers) != 1 || traffic.Talkers[0].Value != "192.0.2.1" || traffic.Clients != 6001 {
		t.Errorf("got %d talkers of %d clients, %v; want only 192.0.2.1, of 6001", len(traffic.Talkers), traffic.Clients, err)
	}
}
