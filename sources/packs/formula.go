package packs

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/sources/reading"
)

var promQL = parser.NewParser(parser.Options{})

// maxFormula bounds the length of a figure's PromQL, and so its nesting.
const maxFormula = 4096

// A formula is the PromQL that gives one measure for each instance.
type formula struct {
	name    string
	measure reading.Measure
	text    string
	// metrics are all that it reads, and counters those that it takes the rate of.
	metrics, counters []string
	// ranged is true if it needs more than the latest samples.
	ranged bool
}

var errTooLong = fmt.Errorf("over %d bytes of PromQL; shorten it", maxFormula)

func newFormula(name string, measure reading.Measure, text string) (formula, error) {
	if len(text) > maxFormula {
		return formula{}, errTooLong
	}
	expr, err := promQL.ParseExpr(text)
	if err != nil {
		return formula{}, fmt.Errorf("%w; correct the PromQL", err)
	}
	return inspected(name, measure, expr)
}

func inspected(name string, measure reading.Measure, expr parser.Expr) (f formula, err error) {
	f = formula{name: name, measure: measure, text: expr.String()}
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.SubqueryExpr:
			err = errors.New("subqueries are not supported; use a range such as metric[1m]")
		case *parser.MatrixSelector:
			f.ranged = true
		case *parser.VectorSelector:
			f.metrics = append(f.metrics, metricName(node))
			if node.OriginalOffset != 0 || node.Timestamp != nil || node.StartOrEnd != 0 {
				err = errors.New("offset and @ are not supported; remove them")
			}
		case *parser.Call:
			if counter := counterOf(node); counter != nil {
				f.counters = append(f.counters, metricName(counter))
			}
		}
		return nil
	})
	if err == nil && (expr.Type() != parser.ValueTypeVector || len(f.metrics) == 0 || slices.Contains(f.metrics, "")) {
		err = errors.New("this must give a value for each series of a named metric; write, say, metric or rate(metric[1m])")
	}
	return f, err
}

// parse returns a tree that the caller may change.
func (f formula) parse() parser.Expr {
	expr, _ := promQL.ParseExpr(f.text) // newFormula has checked it
	return expr
}

func metricName(selector *parser.VectorSelector) string {
	for _, m := range selector.LabelMatchers {
		if m.Name == model.MetricNameLabel && m.Type == labels.MatchEqual {
			return m.Value
		}
	}
	return ""
}

// counterOf returns the selector that a call reads as a counter, if it does.
func counterOf(c *parser.Call) *parser.VectorSelector {
	if c.Func.Name != "rate" && c.Func.Name != "irate" && c.Func.Name != "increase" {
		return nil
	}
	if matrix, ok := c.Args[0].(*parser.MatrixSelector); ok {
		return matrix.VectorSelector.(*parser.VectorSelector)
	}
	return nil
}

func selectors(expr parser.Expr) []*parser.VectorSelector {
	var found []*parser.VectorSelector
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		if selector, ok := node.(*parser.VectorSelector); ok {
			found = append(found, selector)
		}
		return nil
	})
	return found
}

// fit makes expr keep instances and rows apart, read only what matchers select,
// and take rates over window.
func fit(expr parser.Expr, identity []string, matchers []*labels.Matcher, window time.Duration) parser.Expr {
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.VectorSelector:
			node.LabelMatchers = append(node.LabelMatchers, matchers...)
		case *parser.MatrixSelector:
			node.Range = window
		case *parser.AggregateExpr:
			if !node.Without {
				node.Grouping = union(node.Grouping, identity)
			}
		case *parser.BinaryExpr:
			if matching := node.VectorMatching; matching != nil && matching.On {
				matching.MatchingLabels = slices.DeleteFunc(union(matching.MatchingLabels, identity), func(label string) bool {
					return slices.Contains(matching.Include, label)
				})
			}
		}
		return nil
	})
	return expr
}

// replaceRates swaps each call of rate in expr for what with makes of it.
func replaceRates(expr parser.Expr, with func(rate *parser.Call) parser.Expr) parser.Expr {
	switch node := expr.(type) {
	case *parser.Call:
		if node.Func.Name == "rate" && counterOf(node) != nil {
			return with(node)
		}
		for i, arg := range node.Args {
			node.Args[i] = replaceRates(arg, with)
		}
	case *parser.AggregateExpr:
		node.Expr = replaceRates(node.Expr, with)
	case *parser.BinaryExpr:
		node.LHS, node.RHS = replaceRates(node.LHS, with), replaceRates(node.RHS, with)
	case *parser.ParenExpr:
		node.Expr = replaceRates(node.Expr, with)
	case *parser.UnaryExpr:
		node.Expr = replaceRates(node.Expr, with)
	}
	return expr
}

// union lists the names in lists once each, without empty ones.
func union(lists ...[]string) []string { return plain.Once(nil, slices.Concat(lists...)...) }
