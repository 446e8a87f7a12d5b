package cli

import (
	"time"

	"github.com/spillway-console/spillway/internal/fleet"
)

// statusJSON is what `status --json` prints. Scripts depend on its keys.
type statusJSON struct {
	Time         time.Time     `json:"time"`
	Sources      []sourceJSON  `json:"sources"`
	Services     []serviceJSON `json:"services"`
	Breakers     []breakerJSON `json:"breakers"`
	Pools        []poolJSON    `json:"pools"`
	Queues       []queueJSON   `json:"queues"`
	Shedding     []shedJSON    `json:"shedding"`
	Dependencies []callsJSON   `json:"dependencies"`
	Caches       []cacheJSON   `json:"caches"`
	Findings     []struct{}    `json:"findings"`
}

type sourceJSON struct {
	Env   string   `json:"env,omitempty"`
	Kind  string   `json:"kind"`
	Name  string   `json:"name"`
	State string   `json:"state"`
	Error *string  `json:"error"`
	Notes []string `json:"notes"`
	Packs []string `json:"packs"`
}

type serviceJSON struct {
	Env       string `json:"env,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	State     string `json:"state"`
	Why       string `json:"why,omitempty"`
	trafficJSON
	Shed fleet.Value `json:"shed_per_second"`
}

type trafficJSON struct {
	Requests fleet.Value `json:"requests_per_second"`
	Errors   fleet.Value `json:"error_ratio"`
	Mean     fleet.Value `json:"latency_mean_seconds"`
	P99      fleet.Value `json:"latency_p99_seconds"`
}

type rowJSON struct {
	Env       string `json:"env,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Service   string `json:"service"`
	Name      string `json:"name"`
	Health    string `json:"health"`
	Why       string `json:"why,omitempty"`
	Instances *int   `json:"instances"`
}

type breakerJSON struct {
	rowJSON
	State   string      `json:"state"`
	Open    fleet.Value `json:"open"`
	Refused fleet.Value `json:"refused_per_second"`
	trafficJSON
}

type poolJSON struct {
	rowJSON
	InUse    fleet.Value `json:"in_use"`
	Limit    fleet.Value `json:"limit"`
	Waiters  fleet.Value `json:"waiters"`
	Wait     fleet.Value `json:"wait_seconds"`
	Timeouts fleet.Value `json:"timeouts_per_second"`
}

type queueJSON struct {
	rowJSON
	Depth  fleet.Value `json:"depth"`
	Limit  fleet.Value `json:"limit"`
	Growth fleet.Value `json:"growth_per_second"`
}

type shedJSON struct {
	rowJSON
	PerSecond fleet.Value `json:"per_second"`
}

type callsJSON struct {
	rowJSON
	trafficJSON
}

type cacheJSON struct {
	rowJSON
	HitRatio fleet.Value `json:"hit_ratio"`
	Size     fleet.Value `json:"size"`
}

func statusOf(s *fleet.Snapshot) statusJSON {
	return statusJSON{
		Time: s.At.Truncate(time.Millisecond), Findings: []struct{}{},
		Sources: mapped(s.Sources, sourceOf),
		Services: mapped(s.Services, func(v fleet.Service) serviceJSON {
			return serviceJSON{v.Env, v.Namespace, v.Service, v.Health.String(), v.Why, trafficOf(&v.Figures), v.Figures[fleet.ShedRate]}
		}),
		Breakers: mapped(s.Rows[fleet.Breaker], func(r *fleet.Row) breakerJSON {
			return breakerJSON{rowOf(r), r.State.String(), r.Figures[fleet.OpenInstances], r.Figures[fleet.ShedRate], trafficOf(&r.Figures)}
		}),
		Pools: mapped(s.Rows[fleet.Pool], func(r *fleet.Row) poolJSON {
			f := &r.Figures
			return poolJSON{rowOf(r), f[fleet.InUse], f[fleet.Limit], f[fleet.Waiters], f[fleet.WaitTime], f[fleet.TimeoutRate]}
		}),
		Queues: mapped(s.Rows[fleet.Queue], func(r *fleet.Row) queueJSON {
			return queueJSON{rowOf(r), r.Figures[fleet.Depth], r.Figures[fleet.Limit], r.Figures[fleet.Growth]}
		}),
		Shedding:     mapped(s.Rows[fleet.Shed], func(r *fleet.Row) shedJSON { return shedJSON{rowOf(r), r.Figures[fleet.ShedRate]} }),
		Dependencies: mapped(s.Rows[fleet.Dependency], func(r *fleet.Row) callsJSON { return callsJSON{rowOf(r), trafficOf(&r.Figures)} }),
		Caches: mapped(s.Rows[fleet.Cache], func(r *fleet.Row) cacheJSON {
			return cacheJSON{rowOf(r), r.Figures[fleet.HitRatio], r.Figures[fleet.Size]}
		}),
	}
}

// mapped never returns nil, which JSON would write as null.
func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func sourceOf(s fleet.Source) sourceJSON {
	source := sourceJSON{s.Env, s.Kind, s.Name, s.State.String(), nil, append([]string{}, s.Notes...), append([]string{}, s.Packs...)}
	if s.Error != "" {
		source.Error = &s.Error
	}
	return source
}

func rowOf(r *fleet.Row) rowJSON {
	row := rowJSON{r.Env, r.Namespace, r.Service, r.Name, r.Health.String(), r.Why, nil}
	if r.Instances > 0 {
		row.Instances = &r.Instances
	}
	return row
}

func trafficOf(f *fleet.Figures) trafficJSON {
	return trafficJSON{f[fleet.RequestRate], f[fleet.ErrorRatio], f[fleet.LatencyMean], f[fleet.LatencyP99]}
}
