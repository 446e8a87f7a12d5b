package runbooks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-console/spillway/internal/cidr"
	"github.com/spillway-console/spillway/internal/plain"
)

// The limits on an argument.
const (
	MaxText  = 512
	MaxCount = 100_000_000
)

// ParseArguments reads name=value words.
func ParseArguments(words []string) (map[string]string, error) {
	arguments := map[string]string{}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("argument %q is not name=value; put a value that has spaces in quotes", word)
		}
		if _, repeated := arguments[name]; repeated {
			return nil, fmt.Errorf("argument %s is given twice; run the runbook once for each value", name)
		}
		arguments[name] = value
	}
	return arguments, nil
}

// Clean checks a value of this type, and returns it in its one spelling.
func (t Type) Clean(value string) (string, error) {
	switch {
	case strings.TrimSpace(value) == "":
		return "", errors.New("it is empty; give a value")
	case len(value) > MaxText:
		return "", fmt.Errorf("it is over %d bytes; give a shorter one", MaxText)
	case plain.Line(value) != value:
		return "", errors.New("it holds a control character or is not UTF-8; type it again on one line")
	}
	if t != Text {
		value = strings.TrimSpace(value)
	}
	switch t {
	case Address:
		r, err := cidr.Parse(value)
		return r.String(), err
	case Percent:
		return wholeNumber(strings.TrimSuffix(value, "%"), 1, 100)
	case Count:
		return wholeNumber(value, 0, MaxCount)
	case Path:
		if !strings.HasPrefix(value, "/") || strings.ContainsAny(value, " ?#") {
			return "", fmt.Errorf("%q would match no request; give a path's start, such as /search, with no host, query or space", value)
		}
	case Text:
		if strings.HasPrefix(value, "#") {
			return "", errors.New("it starts with #, which HAProxy takes for an entry's number; leave the # off")
		}
	}
	return value, nil
}

func wholeNumber(text string, least, most int) (string, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return "", fmt.Errorf("%q will not do; give a whole number from %d to %d", text, least, most)
	}
	return strconv.Itoa(n), nil
}

// A Change is a step with the arguments filled in.
type Change struct {
	Control Control
	// Service is empty where the operator named none.
	Service, Match string
	Amount         int
	Lift           []float64
}

// Bind checks the arguments and returns the changes that they ask for.
func (r Runbook) Bind(arguments map[string]string) ([]Change, error) {
	if r.Broken != "" {
		return nil, errors.New(r.Broken)
	}
	values, err := r.values(arguments)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Name, err)
	}
	fill := func(text string) string {
		if name, ok := reference(text); ok {
			return values[name]
		}
		return text
	}
	var changes []Change
	for _, step := range r.Steps {
		if step.When != "" && values[step.When] == "" {
			continue
		}
		amount, _ := strconv.Atoi(fill(step.Amount)) // cleaned; empty for a control with none
		changes = append(changes, Change{step.Set, fill(step.Service), fill(step.Match), amount, step.Lift})
	}
	if len(changes) == 0 {
		return nil, fmt.Errorf("%s: no step applies to these arguments; give %s", r.Name, r.Usage())
	}
	return changes, nil
}

func (r Runbook) values(given map[string]string) (map[string]string, error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(r.argumentNames(), name) {
			return nil, fmt.Errorf("unknown argument %q; %s", name, plain.Suggest(name, r.argumentNames()))
		}
	}
	values, chosen := map[string]string{}, 0
	for _, argument := range r.Arguments {
		value, ok := given[argument.Name]
		if !ok && argument.Default == "" {
			if r.required(argument) {
				return nil, fmt.Errorf("%s is missing; add %s=%s", argument.Name, argument.Name, argument.Type.placeholder())
			}
			continue
		}
		if !ok {
			value = argument.Default
		}
		clean, err := argument.Type.Clean(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", argument.Name, err)
		}
		values[argument.Name] = clean
		if slices.Contains(r.OneOf, argument.Name) {
			chosen++
		}
	}
	if len(r.OneOf) > 0 && chosen != 1 {
		return nil, fmt.Errorf("%d of %s are given; give exactly one", chosen, strings.Join(r.OneOf, "=, ")+"=")
	}
	return values, nil
}

func (r Runbook) required(a Argument) bool {
	return !a.Optional && a.Default == "" && a.Type != Service && !slices.Contains(r.OneOf, a.Name)
}

func (r Runbook) argumentNames() []string {
	names := make([]string, len(r.Arguments))
	for i, argument := range r.Arguments {
		names[i] = argument.Name
	}
	return names
}

// Usage gives the arguments as they are typed: "percent=N [service=NAME]".
func (r Runbook) Usage() string {
	var choices, rest []string
	for _, argument := range r.Arguments {
		word := argument.Name + "=" + argument.Type.placeholder()
		switch {
		case slices.Contains(r.OneOf, argument.Name):
			choices = append(choices, word)
		case r.required(argument):
			rest = append(rest, word)
		default:
			rest = append(rest, "["+word+"]")
		}
	}
	return strings.TrimSpace(strings.Join(choices, "|") + " " + strings.Join(rest, " "))
}

func (t Type) placeholder() string {
	return cmp.Or(map[Type]string{Service: "NAME", Path: "PREFIX", Percent: "N", Count: "N"}[t], strings.ToUpper(string(t)))
}

// reference returns the argument that a step's "{name}" stands for.
func reference(text string) (name string, ok bool) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		return text[1 : len(text)-1], true
	}
	return "", false
}
