package sources

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/sources/reading"
)

// A rig is agents and a console with no network between them. Readings are made and batches carried by hand.
type rig struct {
	t         *testing.T
	console   *Watcher
	agents    []*Outlet
	followers []*Follower
}

// newRig has an agent on each host, which scrapes these addresses.
func newRig(t *testing.T, hosts []wire.Host, addresses ...string) *rig {
	r := &rig{t: t, followers: make([]*Follower, len(hosts))}
	var scrapes, links []config.Source
	for _, address := range addresses {
		scrapes = append(scrapes, config.Source{Scrape: address})
	}
	for i, host := range hosts {
		o, err := newOutlet(t.Context(), config.Environment{Sources: scrapes})
		if err != nil {
			t.Fatal(err)
		}
		o.Welcome.Host = host
		r.agents, links = append(r.agents, o), append(links, config.Source{Agent: fmt.Sprint("ws://127.0.0.1:", i+1)})
	}
	r.console, _ = newWatcher(t.Context(), envOf(links...))
	return r
}

var oneHost = []wire.Host{{ID: "1", Name: "web1"}}

const local = "http://127.0.0.1:8080"

func poolPart(instance, name string, inUse float64) reading.Part {
	part := reading.Part{Key: keyOf("web", fleet.Pool, name), Instance: instance, Origin: &reading.Origin{}}
	part.Set(reading.Instances, 1)
	part.Set(reading.InUse, inUse)
	part.Set(reading.Limit, 10)
	return part
}

func (r *rig) read(agent, source int, parts ...reading.Part) {
	o := r.agents[agent]
	o.accept(o.feeds[source], reading.Reading{Parts: parts, At: time.Now(), Packs: []string{"hikaricp"}}, nil, time.Second, true)
}

// carry takes one batch to the console, which then takes a snapshot.
func (r *rig) carry(agent int) []wire.Update {
	defer r.console.publish()
	return r.deliver(agent)
}

func (r *rig) deliver(agent int) (batch []wire.Update) {
	f := r.console.feeds[agent]
	var welcome *wire.Welcome
	if r.followers[agent] == nil {
		welcome, r.followers[agent] = &r.agents[agent].Welcome, r.agents[agent].Follow(f.link.cursor)
	}
	sent, _ := r.followers[agent].Next(r.t.Context())
	batch = make([]wire.Update, len(sent))
	for i, update := range sent {
		text, err := json.Marshal(update)
		if err = errors.Join(err, json.Unmarshal(text, &batch[i])); err != nil || len(text) > wire.MaxUpdate {
			r.t.Fatalf("a message of %d bytes: %v", len(text), err)
		}
	}
	if err := r.console.apply(f, welcome, batch[:len(batch)-1], *batch[len(batch)-1].End); err != nil {
		r.t.Fatal(err)
	}
	return batch
}

func (r *rig) cut(agent int) {
	r.followers[agent] = nil
	r.console.lose(r.console.feeds[agent], errors.New("cut"))
	r.console.publish()
}

func (r *rig) wantTransitions(want ...string) {
	r.t.Helper()
	var got []string
	all := r.console.Snapshot().Transitions
	for _, change := range all {
		if change.Name == "db" {
			got = append(got, fmt.Sprintf("%s %s ago", change.To, time.Since(change.At)))
		}
	}
	if !slices.Equal(got, want) || !slices.IsSortedFunc(all, func(a, b fleet.Transition) int { return a.At.Compare(b.At) }) {
		r.t.Errorf("transitions of db are %q, want %q, in order among %v", got, want, all)
	}
}

// eachSecond has the first agent read its pool "db" at each of these values, beside a pool that never changes.
func (r *rig) eachSecond(values ...float64) {
	for _, inUse := range values {
		time.Sleep(time.Second)
		r.read(0, 0, poolPart("127.0.0.1:8080", "db", inUse), poolPart("127.0.0.1:8080", "calm", 1))
	}
}

func TestASlowConsoleGetsTheNewestStateAndEveryTransition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, oneHost, local)
		r.eachSecond(1)
		r.carry(0)
		r.eachSecond(2, 10, 3, 4, 5, 1)
		var sent []string
		for _, update := range r.carry(0) {
			for _, part := range update.Parts {
				sent = append(sent, fmt.Sprint(part.Name, part.Measures["in_use"]))
			}
		}
		if want := []string{"db10", "db3", "db1"}; !slices.Equal(sent, want) {
			t.Errorf("sent %q, want only %q", sent, want)
		}
		wants{"web/pool/db": {"ok", figures{fleet.InUse: 1}}}.must(t, r.console.Snapshot())
		r.wantTransitions("degraded 4s ago", "ok 3s ago")
	})
}

func TestATransitionBetweenTwoSnapshotsIsRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, oneHost, local)
		for _, inUse := range []float64{1, 10, 1} {
			r.read(0, 0, poolPart("a:1", "db", inUse))
			r.deliver(0)
		}
		r.console.publish()
		r.wantTransitions("degraded 0s ago", "ok 0s ago")
	})
}

func TestAReconnectResumesAndRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, oneHost, local)
		r.eachSecond(1)
		r.carry(0)
		r.eachSecond(10, 1)
		r.carry(0)
		r.cut(0)
		wants{"web": {"unknown", nil}, "web/pool/db": {"unknown", figures{fleet.InUse: unknown}}}.must(t, r.console.Snapshot())
		r.eachSecond(10, 2)
		time.Sleep(time.Second)
		r.read(0, 0, poolPart("127.0.0.1:8080", "db", 3))
		r.carry(0)
		wants{"web/pool/db": {"ok", figures{fleet.InUse: 3}}, "web/pool/calm": {"unknown", nil}}.must(t, r.console.Snapshot())
		r.wantTransitions("degraded 4s ago", "ok 3s ago", "unknown 3s ago", "degraded 2s ago", "ok 1s ago")
	})
}

func TestAConsoleTooFarBehindHasItsGapMarked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, oneHost, local)
		r.eachSecond(1)
		r.carry(0)
		began := time.Now()
		for i := range 2 * wire.MaxMissed {
			r.read(0, 0, poolPart("127.0.0.1:8080", "db", []float64{10, 1}[i%2]))
		}
		if o := r.agents[0]; len(o.turns) > wire.MaxMissed {
			t.Errorf("the agent holds %d turns", len(o.turns))
		}
		r.carry(0)
		s := r.console.Snapshot()
		wants{"web/pool/db": {"ok", figures{fleet.InUse: 1}}}.must(t, s)
		if err := mentions(s.Sources[0].Notes, "missed some transitions from "+began.Format(time.TimeOnly)); err != nil {
			t.Error(err)
		}
	})
}

func TestAgesDoNotDependOnTheAgentsClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, oneHost, local)
		r.eachSecond(1)
		time.Sleep(2 * time.Second)
		batch, _ := r.agents[0].Follow(wire.Cursor{}).Next(t.Context())
		time.Sleep(10 * time.Minute) // so that the console's clock is that far ahead
		if err := r.console.apply(r.console.feeds[0], &r.agents[0].Welcome, batch[:1], *batch[1].End); err != nil {
			t.Fatal(err)
		}
		r.console.publish()
		if age := time.Since(r.console.Snapshot().Services[0].SeenAt); age != 2*time.Second {
			t.Errorf("its age is %s, want 2s", age)
		}
	})
}

func TestInstancesAreKeptApartByTheirHosts(t *testing.T) {
	own := bridges
	defer func() { bridges = own }()
	bridges = func() []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix("172.17.0.1/16")} }
	// The first two agents share a host, and the third host is a clone of it.
	hosts := []wire.Host{{ID: "1", Name: "web"}, {ID: "1", Name: "web"}, {ID: "2", Name: "web"}, {ID: "3", Name: "db"}}
	for _, c := range []struct{ source, instance, want string }{
		{local, "127.0.0.1:8080", "db:8080 web#2:8080 web:8080"},
		{local, "localhost:8080/stats", "db:8080/stats web#2:8080/stats web:8080/stats"},
		{local, "eu/[::1]:80", "eu/db:80 eu/web#2:80 eu/web:80"},
		{local, "127.0.0.2:80", "db/127.0.0.2:80 web#2/127.0.0.2:80 web/127.0.0.2:80"},
		{"/run/a.prom", "/run/a.prom", "db:/run/a.prom web#2:/run/a.prom web:/run/a.prom"},
		{local, "app.example:80", "app.example:80"},
		{"http://172.17.0.2:80", "172.17.0.2:80", "db/172.17.0.2:80 web#2/172.17.0.2:80 web/172.17.0.2:80"},
		{"http://172.18.0.2:80", "172.18.0.2:80", "172.18.0.2:80"},
		{"http://federation.example", "localhost:9090", "localhost:9090"},
	} {
		r := newRig(t, hosts, c.source)
		for agent := range hosts {
			r.read(agent, 0, poolPart(c.instance, "db", 1))
			r.carry(agent)
		}
		detail, _ := r.console.Detail(t.Context(), keyOf("web", fleet.Pool, "db"))
		var names []string
		for _, instance := range detail.Instances {
			names = append(names, instance.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: instances are %s, want %s", c.instance, got, c.want)
		}
		wants{"web/pool/db": {"ok", figures{fleet.InUse: float64(len(names))}}}.must(t, r.console.Snapshot())
	}
}

func TestAnInstanceIsUpWhileEitherOfItsAgentsIs(t *testing.T) {
	r := newRig(t, slices.Repeat(oneHost, 2), local)
	target := poolPart("127.0.0.1:8080", "", 0)
	target.Kind = ""
	target.Set(reading.Up, 1)
	for agent := range r.agents {
		r.read(agent, 0, poolPart("127.0.0.1:8080", "db", 1), target)
		r.carry(agent)
	}
	r.cut(1)
	wants{"web": {"ok", figures{fleet.HealthyServers: 1, fleet.Servers: 1}}}.must(t, r.console.Snapshot())
}

func TestLosingAnAgentIsOneTransition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, oneHost, local, local+"1")
		r.read(0, 0, poolPart("a:1", "db", 10))
		r.read(0, 1, poolPart("b:1", "db", 8))
		r.carry(0)
		r.cut(0)
		r.carry(0)
		r.wantTransitions("unknown 0s ago", "degraded 0s ago")
	})
}

func TestWhatAnAgentSendsIsCleanedAndBounded(t *testing.T) {
	r, odd := newRig(t, oneHost), "\x1b[2J\n"+strings.Repeat("é", 50_000)
	part := func(kind, name string) wire.Part {
		return wire.Part{PartID: wire.PartID{Namespace: odd, Service: odd, Kind: kind, Name: name, Instance: "localhost:1" + odd}, Measures: map[string]wire.Number{"instances": 1, odd: 1}}
	}
	status := &wire.SourceStatus{Kind: odd, Name: odd, State: odd, Error: odd, Local: true, Notes: slices.Repeat([]string{odd}, 40), Packs: []string{odd}}
	update := wire.Update{Status: status, Age: -time.Hour, Parts: []wire.Part{part("pool", odd+"1"), part("pool", odd+"2"), part(odd, "x")}}
	if err := r.console.apply(r.console.feeds[0], &wire.Welcome{Run: odd, Host: wire.Host{ID: odd, Name: odd}, Sources: 1}, []wire.Update{update}, wire.End{}); err != nil {
		t.Fatal(err)
	}
	r.console.publish()
	s := r.console.Snapshot()
	if len(s.Rows) != 1 || len(s.Rows[fleet.Pool]) != 2 || s.Sources[0].State != fleet.SourcePartial || s.Services[0].SeenAt.After(s.At) {
		t.Fatalf("%.2000v", fmt.Sprint(s))
	}
	detail, _ := r.console.Detail(t.Context(), s.Rows[fleet.Pool][0].Key)
	if shown := fmt.Sprint(s.Sources, *s.Rows[fleet.Pool][0], detail); strings.ContainsAny(shown, "\x1b\n") || len(shown) > 64<<10 {
		t.Errorf("%d bytes: %.2000q", len(shown), shown)
	}
}

func TestALargeStateComesInPages(t *testing.T) {
	r := newRig(t, oneHost, local)
	parts := make([]reading.Part, 2000)
	for i := range parts {
		parts[i] = poolPart("a:1", fmt.Sprint(i, strings.Repeat("<", 1000)), 1)
	}
	r.read(0, 0, parts...)
	if pages := len(r.carry(0)) - 1; pages < 2 || len(r.console.Snapshot().Rows[fleet.Pool]) != len(parts) {
		t.Errorf("%d pools in %d pages", len(r.console.Snapshot().Rows[fleet.Pool]), pages)
	}
}

func TestAConsoleEndsUpWithTheAgentsRowsWhateverItMissed(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r := newRig(t, oneHost, local, local+"1")
		for _, step := range append(rapid.SliceOfN(rapid.IntRange(0, 3), 1, 30).Draw(rt, "steps"), 2) {
			var parts []reading.Part
			for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID).Draw(rt, "pools") {
				parts = append(parts, poolPart(fmt.Sprint("app:", step%2), name, rapid.SampledFrom([]float64{1, 2, 10, math.NaN(), math.Inf(1)}).Draw(rt, "in use")))
			}
			r.read(0, step%2, parts...)
			switch step {
			case 2:
				r.carry(0)
				r.agents[0].publish()
				got := flatten(r.console.Snapshot())
				for name, want := range flatten(r.agents[0].Snapshot()) {
					if strings.Contains(name, "/") && got[name] != want && (want.state != "unknown" || got[name].state != "") {
						rt.Fatalf("%s is %v, want %v", name, got[name], want)
					}
				}
			case 3:
				r.cut(0)
			}
		}
	})
}

func TestReconnectsAreSpreadAndStayFrequent(t *testing.T) {
	for _, failures := range []int{1, 3, 1000} {
		waits := map[time.Duration]bool{}
		for range 200 {
			waits[backoff(failures, time.Second)] = true
		}
		if sorted := slices.Sorted(maps.Keys(waits)); len(sorted) < 100 || sorted[0] < 500*time.Millisecond || sorted[len(sorted)-1] > 8*time.Second {
			t.Errorf("after %d failures the waits are %v", failures, sorted)
		}
	}
}
