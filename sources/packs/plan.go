package packs

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/sources/reading"
)

var (
	// A collector or a Pushgateway passes on its clients' job and instance, which Prometheus then calls exported.
	usualServiceLabels = []string{"application", "exported_job", "service", "app", "app_kubernetes_io_name", "service_name", "service.name", "k8s_app"}
	namespaceLabels    = []string{"namespace", "kubernetes_namespace"}
	instanceLabels     = []string{"cluster", "instance", "exported_instance"}
	// Series that differ only in copyLabels are one target, scraped more than once.
	copyLabels = []string{"job", "prometheus", "prometheus_replica", "replica", "__replica__", "receive_replica"}
)

// proportions are the rates that are only set against each other, so that it is no matter if they are low alike.
var proportions = []reading.Measure{
	reading.LatencySum, reading.LatencyCount, reading.LatencyP99, reading.WaitSum, reading.WaitCount, reading.Hits, reading.Misses,
}

const (
	// These hold a name that the server picks from several labels.
	chosenService   = "spillway_service"
	chosenNamespace = "spillway_namespace"
	// usual stands for the usual labels in a rule's own list.
	usual = "usual"
)

// A Scope is what a source holds, and how it is to be asked.
type Scope struct {
	Env, Source string
	// Service and Instance stand in where a series has no label for them.
	Service, Instance string
	// ServiceLabels are the user's; empty for the usual ones.
	ServiceLabels []string
	// Metrics and Labels are the names that the source has. Nil Labels means any.
	Metrics, Labels map[string]bool
	// Window is the time that rates cover; with none, only gauges are asked for.
	Window time.Duration
	// MaxAge is set for a server, whose samples may be old and whose counters
	// are as they were scraped.
	MaxAge time.Duration
	// RollUp asks for one answer a row, rather than one an instance.
	RollUp bool
	// Socket is true for a stats socket.
	Socket   bool
	Matchers []*labels.Matcher
}

// held leaves out dotted names unless the source is known to have them, since older servers refuse them.
func (s Scope) held(names []string) []string {
	return slices.DeleteFunc(union(names), func(name string) bool {
		return !s.Labels[name] && (s.Labels != nil || strings.Contains(name, "."))
	})
}

// A Query is the PromQL for one measure.
type Query struct {
	PromQL  string
	measure reading.Measure
	figure  string
	isRate  bool
}

// A Plan is the queries that make one rule's rows in one scope.
type Plan struct {
	Rule *Rule
	// Queries begin with the one that finds the rows.
	Queries []Query
	// WantsWindow is true if figures were left out for want of a Window.
	WantsWindow bool

	scope Scope
	// serviceLabels and namespaces come best first, and identity keeps rows and instances apart.
	serviceLabels, namespaces, identity []string
}

func (r *Rule) hasUsualService() bool {
	return len(r.serviceLabels) == 0 || slices.Contains(r.serviceLabels, usual)
}

// ServiceLabels returns the labels that may name the service of the rule's rows, best first.
func (r *Rule) ServiceLabels(scope Scope) []string {
	own := slices.DeleteFunc(slices.Clone(r.serviceLabels), func(label string) bool { return label == usual })
	switch {
	case r.tier != "":
		return nil
	case !r.hasUsualService():
		return scope.held(own)
	case len(scope.ServiceLabels) == 0:
		own = append(own, usualServiceLabels...)
	}
	taken := append(r.name.labels(), r.notService)
	candidates := scope.held(slices.Concat(scope.ServiceLabels, own, []string{"job"}))
	return slices.DeleteFunc(candidates, func(label string) bool { return slices.Contains(taken, label) })
}

// instanceLabels tell the rule's instances apart. Those that report one shared thing are copies of each other.
func (r *Rule) instanceLabels() []string {
	if r.shared {
		return []string{"cluster"}
	}
	return instanceLabels
}

// Plan makes the rule's queries.
func (r *Rule) Plan(scope Scope) *Plan {
	p := &Plan{Rule: r, scope: scope, serviceLabels: r.ServiceLabels(scope), namespaces: scope.held(namespaceLabels)}
	if len(r.namespaceLabels) > 0 {
		p.namespaces = scope.held(r.namespaceLabels)
	}
	p.identity = union(p.namespaces, scope.held(slices.Concat(instanceLabels, copyLabels)), p.serviceLabels, r.name.labels())
	p.add(r.match, p.presence())
	for i, f := range r.figures {
		if p.canAsk(&f) {
			p.add(f, p.perInstance(f))
		}
		if (i == 0 || f.measure == reading.Shed) && scope.MaxAge > 0 && len(f.counters) > 0 && p.canAsk(&f) {
			p.add(formula{name: "counters that keep dropping", measure: reading.Erratic}, p.erratic(f))
		}
		p.WantsWindow = p.WantsWindow || f.ranged && scope.Window == 0 && p.hasMetrics(&f)
	}
	if !scope.RollUp && p.canAsk(r.started) {
		p.add(*r.started, r.started.parse()) // it has none of the labels of rows, so it is not fitted
	}
	return p
}

// PlanReporters makes plans that find the services that each instance has
// reported on within the scope's Window.
func (rules Rules) PlanReporters(scope Scope) []*Plan {
	var plans []*Plan
	for _, rule := range rules {
		if rule.tier == "" {
			marker := &parser.MatrixSelector{VectorSelector: selectors(rule.match.parse())[0], Range: scope.Window}
			reporters := &Rule{serviceLabels: rule.serviceLabels, notService: rule.notService, namespaceLabels: rule.namespaceLabels, match: rule.match}
			reporters.match.text = aggregate(reading.Max, nil, call("last_over_time", marker)).String()
			plans = append(plans, reporters.Plan(scope))
		}
	}
	return plans
}

func (p *Plan) canAsk(f *formula) bool {
	return f != nil && (!f.ranged || p.scope.Window > 0) && p.hasMetrics(f)
}

func (p *Plan) hasMetrics(f *formula) bool {
	return slices.ContainsFunc(f.metrics, func(metric string) bool { return p.scope.Metrics[metric] })
}

func (p *Plan) add(f formula, expr parser.Expr) {
	if p.scope.RollUp {
		expr = p.rollUp(f.measure, expr)
	}
	p.Queries = append(p.Queries, Query{expr.String(), f.measure, f.name, len(f.counters) > 0})
}

func (p *Plan) fitted(f formula) parser.Expr {
	return fit(f.parse(), p.identity, p.scope.Matchers, p.scope.Window)
}

// presence finds the instances. From a server it is 0 for those whose samples are too old.
func (p *Plan) presence() parser.Expr {
	match := p.fitted(p.Rule.match)
	if p.scope.MaxAge == 0 {
		return match
	}
	marker := selectors(match)[0]
	fresh := binary(call("timestamp", marker), parser.GTR, binary(call("time"), parser.SUB, number(p.scope.MaxAge.Seconds())))
	fresh.ReturnBool = true
	if parser.Expr(marker) == match {
		return fresh
	}
	matched := binary(fresh, parser.LAND, match)
	matched.VectorMatching = &parser.VectorMatching{Card: parser.CardManyToMany, On: true, MatchingLabels: p.identity}
	return matched
}

func (p *Plan) perInstance(f formula) parser.Expr {
	expr := p.fitted(f)
	if p.scope.MaxAge == 0 || !f.ranged {
		return expr
	}
	if !slices.Contains(proportions, f.measure) {
		expr = replaceRates(expr, func(rate *parser.Call) parser.Expr { return evenWhenYoung(rate, p.scope.Window) })
	}
	if !p.scope.Metrics["up"] {
		return expr
	}
	// A range still has samples for a while after its target has died.
	return onTarget(expr, parser.LUNLESS, upIs(0, 0))
}

// erratic finds counters whose drops a restart does not explain.
func (p *Plan) erratic(f formula) parser.Expr {
	all := selectors(p.fitted(f))
	return flipping(all[slices.IndexFunc(all, func(s *parser.VectorSelector) bool { return metricName(s) == f.counters[0] })], p.scope.Window)
}

// rollUp adds up each instance's series, takes one copy of each instance, and
// then combines the instances.
func (p *Plan) rollUp(m reading.Measure, expr parser.Expr) parser.Expr {
	row, identity := p.Rule.name.labels(), p.identity
	if m == reading.LatencyP99 {
		row, identity = union(row, []string{"le"}), union(identity, []string{"le"})
	}
	if m != reading.Instances && m != reading.Peak {
		expr = aggregate(reading.Sum, identity, expr)
	}
	if len(p.serviceLabels) > 1 {
		expr, row = firstOf(expr, chosenService, p.serviceLabels), union(row, []string{chosenService})
	} else {
		row = union(row, p.serviceLabels)
	}
	if p.choosesNamespace() {
		expr, row = firstOf(expr, chosenNamespace, p.namespaces), union(row, []string{chosenNamespace})
	} else {
		row = union(p.namespaces, row)
	}
	expr = aggregate(m.Rollup(), row, aggregate(reading.Max, union(row, p.scope.held(p.Rule.instanceLabels())), expr))
	if m == reading.LatencyP99 {
		return call("histogram_quantile", number(0.99), expr)
	}
	return expr
}

// choosesNamespace is true where a series may have a proxy's namespace beside its service's.
func (p *Plan) choosesNamespace() bool {
	return len(p.Rule.namespaceLabels) > 0 && len(p.namespaces) > 1
}

// AddPeak adds the query for each row's worst instance, which a rollup would
// hide. It reports false, and adds nothing, where parts show no need of it.
func (p *Plan) AddPeak(parts []reading.Part) bool {
	used, of, ok := p.Rule.load()
	if !ok || !p.canAsk(p.Rule.figure(used)) || !p.canAsk(p.Rule.figure(of)) ||
		!slices.ContainsFunc(parts, func(part reading.Part) bool { return part.Get(reading.Instances) > 1 && part.Get(used) > 0 }) {
		return false
	}
	each := func(m reading.Measure) parser.Expr {
		return aggregate(reading.Sum, p.identity, p.perInstance(*p.Rule.figure(m)))
	}
	worst := binary(each(used), parser.DIV, binary(each(of), parser.GTR, number(0)))
	if used == reading.WaitSum {
		worst = binary(worst, parser.MUL, number(p.Rule.unit))
	}
	p.add(formula{name: "worst instance", measure: reading.Peak}, worst)
	return true
}

// Narrow returns matchers that select at least the rows with these keys, of
// those whose service is in the last of serviceLabels and in none before it.
func (r *Rule) Narrow(serviceLabels []string, keys []fleet.Key) []*labels.Matcher {
	var services, names []string
	for _, key := range keys {
		services, names = append(services, key.Service), append(names, key.Name)
	}
	var matchers []*labels.Matcher
	for i, label := range serviceLabels {
		if i < len(serviceLabels)-1 {
			matchers = append(matchers, OneOf(label, []string{""}))
		} else if label != "" {
			matchers = append(matchers, OneOf(label, services))
		}
	}
	if named := r.name.matcher(names); named != nil {
		matchers = append(matchers, named)
	}
	return matchers
}

// OneOf matches a label that has one of these values.
func OneOf(label string, values []string) *labels.Matcher {
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	if len(values) == 1 {
		return labels.MustNewMatcher(labels.MatchEqual, label, values[0])
	}
	for i, value := range values {
		values[i] = regexp.QuoteMeta(strings.ToValidUTF8(value, "\uFFFD"))
	}
	return labels.MustNewMatcher(labels.MatchRegexp, label, strings.Join(values, "|"))
}
