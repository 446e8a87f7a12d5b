// Package packs reads the YAML files that describe metrics libraries, and turns
// them into PromQL and its answers into parts of rows.
package packs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/yamlfile"
	"github.com/spillway-console/spillway/sources/reading"
)

const (
	formatVersion = 1
	// mostRules bounds one pack's rows, counting each spelling.
	mostRules = 1000
)

type packFile struct {
	Version int       `yaml:"version"`
	Started string    `yaml:"started"`
	Let     terms     `yaml:"let"`
	Rows    []ruleDoc `yaml:"rows"`
}

type ruleDoc struct {
	Kind           string            `yaml:"kind"`
	Name           string            `yaml:"name"`
	Match          string            `yaml:"match"`
	ServiceLabel   string            `yaml:"service_label"`
	NotService     string            `yaml:"not_service"`
	NamespaceLabel string            `yaml:"namespace_label"`
	Tier           string            `yaml:"tier"`
	Unit           string            `yaml:"unit"`
	Shared         bool              `yaml:"shared"`
	OpenTelemetry  bool              `yaml:"opentelemetry"`
	Each           []terms           `yaml:"each"`
	Figures        map[string]string `yaml:",inline"`
}

var settings = []string{"match", "service_label", "not_service", "namespace_label", "tier", "unit", "shared", "opentelemetry", "each"}

var measures = map[string]reading.Measure{
	"requests": reading.Requests, "errors": reading.Errors,
	"latency_sum": reading.LatencySum, "latency_count": reading.LatencyCount, "latency_buckets": reading.LatencyP99,
	"closed": reading.Closed, "disabled": reading.Disabled, "half_open": reading.HalfOpen, "open": reading.Open,
	"refused": reading.Shed, "in_use": reading.InUse, "limit": reading.Limit, "waiters": reading.Waiters,
	"wait_sum": reading.WaitSum, "wait_count": reading.WaitCount, "timeouts": reading.Timeouts,
	"depth": reading.Depth, "growth": reading.Growth, "hits": reading.Hits, "misses": reading.Misses, "size": reading.Size,
	"healthy_servers": reading.HealthyServers, "servers": reading.Servers,
}

var callFigures = []string{"requests", "errors", "latency_sum", "latency_count", "latency_buckets", "timeouts", "healthy_servers", "servers"}

// figuresOf lists each kind's figures. The first is required, though a pool may have only its waits.
var figuresOf = map[string][]string{
	"traffic":    callFigures,
	"dependency": callFigures,
	"breaker":    {"open", "half_open", "closed", "disabled", "refused", "requests", "errors", "latency_sum", "latency_count", "latency_buckets"},
	"pool":       {"in_use", "limit", "waiters", "timeouts", "wait_sum", "wait_count"},
	"queue":      {"depth", "limit", "growth"},
	"shed":       {"refused"},
	"cache":      {"hits", "misses", "size"},
}

// A Rule says how to make one kind of row from one library's metrics.
type Rule struct {
	Pack string
	Kind fleet.Kind

	name template
	// serviceLabels and namespaceLabels come best first, and are empty for the usual ones.
	serviceLabels, namespaceLabels []string
	notService, tier               string
	// shared is true where every instance reports the same thing.
	shared bool
	// unit is the length, in seconds, of the library's unit of time.
	unit    float64
	match   formula
	figures []formula
	// started, if the pack has it, gives each instance's start time.
	started *formula
}

// Targets is the rule that counts each service's scrape targets.
var Targets = &Rule{
	match:   formula{name: "targets", measure: reading.Instances, text: "up", metrics: []string{"up"}},
	figures: []formula{{name: "targets up", measure: reading.Up, text: "up", metrics: []string{"up"}}},
}

// A place is where in a pack's file a rule stands.
type place struct {
	file yamlfile.File
	path yamlfile.Path
}

func (p place) errorf(key, format string, args ...any) error {
	return p.file.Errorf(p.path.To(key), format, args...)
}

func (doc ruleDoc) compile(pack string, at place) (*Rule, error) {
	kind := strings.ToLower(doc.Kind)
	names, known := figuresOf[kind]
	name := parseTemplate(doc.Name)
	unit, err := time.ParseDuration(cmp.Or(doc.Unit, "1s"))
	switch {
	case !known:
		return nil, at.errorf("kind", "kind %q is not a kind of row; %s", doc.Kind, plain.Suggest(kind, slices.Sorted(maps.Keys(figuresOf))))
	case name == nil:
		return nil, at.errorf("name", `a row needs a name, with any label in braces; write fixed text, or "{label}"`)
	case doc.Tier != "" && doc.ServiceLabel != "":
		return nil, at.errorf("tier", "a row has both tier and service_label; remove one")
	case err != nil || unit <= 0:
		return nil, at.errorf("unit", "unit %q is not a length of time; give one such as 1ms", doc.Unit)
	}
	rule := &Rule{
		Pack: pack, Kind: fleet.Kind(kind), name: name, tier: doc.Tier, unit: unit.Seconds(), shared: doc.Shared,
		serviceLabels: list(doc.ServiceLabel), notService: doc.NotService, namespaceLabels: list(doc.NamespaceLabel),
	}
	for _, key := range slices.Sorted(maps.Keys(doc.Figures)) {
		figure := strings.ToLower(strings.ReplaceAll(key, "-", "_"))
		if !slices.Contains(names, figure) {
			return nil, at.errorf(key, "unknown key %q in a %s row; %s", key, kind, plain.Suggest(figure, slices.Concat(settings, names)))
		}
		f, err := newFormula(figure, measures[figure], doc.Figures[key])
		if err != nil {
			return nil, at.errorf(key, "%s: %w", key, err)
		}
		rule.figures = append(rule.figures, f)
	}
	slices.SortFunc(rule.figures, func(a, b formula) int { return slices.Index(names, a.name) - slices.Index(names, b.name) })
	if len(rule.figures) == 0 || rule.figures[0].name != names[0] && rule.figures[0].measure != reading.WaitSum {
		return nil, at.errorf("kind", "a %s row needs %s; add its PromQL", kind, names[0])
	}
	if err := rule.fillDefaults(doc.Match); err != nil {
		return nil, at.errorf("match", "match: %w", err)
	}
	return rule, nil
}

func list(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func (r *Rule) fillDefaults(match string) (err error) {
	lead := r.figures[0].parse()
	if _, isPlain := lead.(*parser.VectorSelector); isPlain && r.Kind == fleet.Queue && r.figure(reading.Growth) == nil {
		growth, err := newFormula("growth", reading.Growth, call("deriv", &parser.MatrixSelector{VectorSelector: lead, Range: time.Minute}).String())
		if err != nil {
			return err
		}
		r.figures = append(r.figures, growth)
	}
	r.match, err = newFormula("instances", reading.Instances, cmp.Or(match, selectors(lead)[0].String()))
	return err
}

func (r *Rule) figure(m reading.Measure) *formula {
	for i := range r.figures {
		if r.figures[i].measure == m {
			return &r.figures[i]
		}
	}
	return nil
}

// load names the ratio by which one instance is worse than another.
func (r *Rule) load() (used, of reading.Measure, ok bool) {
	if len(r.figures) > 0 && r.figures[0].measure == reading.WaitSum {
		return reading.WaitSum, reading.WaitCount, true
	}
	return reading.Load(r.Kind)
}

// Marker is the metric by which the rule's library is recognised.
func (r *Rule) Marker() string { return r.match.metrics[0] }
