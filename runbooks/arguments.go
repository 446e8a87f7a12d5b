package runbooks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-console/spillway/internal/plain"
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

func (r Runbook) values(given map[string]string) (values, error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(r.argumentNames(), name) {
			return nil, fmt.Errorf("unknown argument %q; %s", name, plain.Suggest(name, r.argumentNames()))
		}
	}
	values, chosen := values{}, 0
	for _, argument := range r.Arguments {
		value, ok := given[argument.Name]
		if !ok && argument.Default == "" {
			if r.required(argument) {
				return nil, fmt.Errorf("%s is missing; add %s=%s", argument.Name, argument.Name, argument.placeholder())
			}
			continue
		}
		if !ok {
			value = argument.Default
		}
		clean, err := argument.Clean(value)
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
		word := argument.Name + "=" + argument.placeholder()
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

func (a Argument) placeholder() string {
	usual := map[Type]string{Service: "NAME", Path: "PREFIX", Percent: "N", Count: "N", Names: "A,B"}
	return cmp.Or(a.Default, strings.Join(a.Choices, "|"), usual[a.Type], strings.ToUpper(string(a.Type)))
}

// Clean checks a value of the argument, and returns it in its one spelling.
func (a Argument) Clean(value string) (string, error) {
	value, err := a.Type.Clean(value)
	if err == nil && a.Type == Choice && !slices.Contains(a.Choices, value) {
		return "", fmt.Errorf("%q is not a choice; %s", value, plain.Suggest(value, a.Choices))
	}
	return value, err
}

// reference returns the argument that a step's "{name}" stands for.
func reference(text string) (name string, ok bool) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		return text[1 : len(text)-1], true
	}
	return "", false
}
