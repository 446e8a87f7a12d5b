package prometheus

import (
	"context"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/sources/packs"
	"github.com/spillway-console/spillway/sources/reading"
)

const (
	downTargets = "topk(500, max by (instance) (up) == 0)"
	lostSpan    = time.Hour
)

// lostTargets counts the targets that are down by the services that they last
// reported on. `up` cannot say, when the service is a label inside the metrics.
func (r *Reader) lostTargets(ctx context.Context, v *view, now time.Time, live []reading.Part) ([]reading.Part, error) {
	down, _, err := r.query(ctx, downTargets, now)
	if len(down) == 0 {
		return nil, err
	}
	var instances []string
	for _, target := range down {
		instances = append(instances, target.Metric.Get("instance"))
	}
	scope := v.scope
	scope.RollUp, scope.MaxAge, scope.Window, scope.Matchers = false, 0, lostSpan, []*labels.Matcher{packs.OneOf("instance", instances)}
	plans, b := v.rules.PlanReporters(scope), r.newBatch(now)
	if err := b.ask(ctx, plans); err != nil {
		return nil, err
	}
	lost := map[fleet.ServiceKey]map[string]bool{}
	for _, plan := range plans {
		for _, part := range plan.Collect(b.answers) {
			if lost[part.ServiceKey] == nil {
				lost[part.ServiceKey] = map[string]bool{}
			}
			lost[part.ServiceKey][part.Instance] = true
		}
	}
	if r.ByInstance {
		return eachTarget(lost, live), nil
	}
	return targetParts(lost, live), nil
}

// eachTarget has a part for every target, up or down, of the services that have lost one.
func eachTarget(lost map[fleet.ServiceKey]map[string]bool, live []reading.Part) []reading.Part {
	var parts []reading.Part
	add := func(service fleet.ServiceKey, instance string, up float64) {
		part := reading.Part{Key: fleet.Key{ServiceKey: service}, Instance: instance, Origin: &reading.Origin{}}
		part.Set(reading.Up, up)
		part.Set(reading.Instances, 1)
		parts = append(parts, part)
	}
	for service, instances := range lost {
		for instance := range instances {
			add(service, instance, 0)
		}
	}
	for i := range live {
		if part := &live[i]; part.Kind != "" && lost[part.ServiceKey] != nil && part.Get(reading.Instances) > 0 {
			add(part.ServiceKey, part.Instance, 1)
		}
	}
	return parts
}

func targetParts(lost map[fleet.ServiceKey]map[string]bool, live []reading.Part) []reading.Part {
	up := map[fleet.ServiceKey]float64{}
	for i := range live {
		if live[i].Kind != "" {
			up[live[i].ServiceKey] = max(up[live[i].ServiceKey], live[i].Get(reading.Instances))
		}
	}
	var parts []reading.Part
	for service, instances := range lost {
		part := reading.Part{Key: fleet.Key{ServiceKey: service}, Origin: &reading.Origin{}}
		part.Set(reading.Up, up[service])
		part.Set(reading.Instances, up[service]+float64(len(instances)))
		parts = append(parts, part)
	}
	return parts
}
