package runbooks

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/yamlfile"
)

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,63}$`)

// check finds the runbook's mistakes, and gives its literal values their one spelling.
func (r Runbook) check(file yamlfile.File) error {
	if !validName.MatchString(r.Name) {
		return file.Errorf(yamlfile.Path{"name"}, "name %q cannot be typed as one word; use letters, digits and dashes", r.Name)
	}
	for i, argument := range r.Arguments {
		if err := r.checkArgument(i, argument); err != nil {
			return file.Errorf(yamlfile.Path{"arguments", i}, "%w", err)
		}
	}
	for _, name := range r.OneOf {
		if _, err := r.argument(name); err != nil {
			return file.Errorf(yamlfile.Path{"one_of"}, "%w", err)
		}
	}
	if len(r.Steps) == 0 {
		return file.Errorf(yamlfile.Path{"steps"}, "there are no steps; add one, such as `steps: [{set: degrade}]`")
	}
	for i := range r.Steps {
		if key, err := r.checkStep(&r.Steps[i]); err != nil {
			return file.Errorf(yamlfile.Path{"steps", i, key}, "%s: %w", key, err)
		}
	}
	return nil
}

func (r Runbook) checkArgument(i int, a Argument) error {
	types := []Type{Service, Address, Text, Path, Percent, Count}
	switch {
	case !validName.MatchString(a.Name):
		return fmt.Errorf("argument name %q cannot be typed as one word; use letters, digits and dashes", a.Name)
	case slices.Index(r.argumentNames(), a.Name) != i:
		return fmt.Errorf("argument %s is declared twice; remove one", a.Name)
	case !slices.Contains(types, a.Type):
		return fmt.Errorf("argument %s has the unknown type %q; %s", a.Name, a.Type, plain.Suggest(a.Type, types))
	case a.Default != "":
		if _, err := a.Type.Clean(a.Default); err != nil {
			return fmt.Errorf("the default of %s: %w", a.Name, err)
		}
	}
	return nil
}

func (r Runbook) argument(name string) (Argument, error) {
	i := slices.Index(r.argumentNames(), name)
	if i < 0 {
		return Argument{}, fmt.Errorf("%q is not one of the arguments; %s", name, plain.Suggest(name, r.argumentNames()))
	}
	return r.Arguments[i], nil
}

// checkStep returns the key that is wrong, and why.
func (r Runbook) checkStep(step *Step) (key string, err error) {
	shape, known := shapes[step.Set]
	if !known {
		return "set", fmt.Errorf("unknown control %q; %s", step.Set, plain.Suggest(step.Set, slices.Sorted(maps.Keys(shapes))))
	}
	if _, err := r.argument(step.When); step.When != "" && err != nil {
		return "when", err
	}
	if step.Service != "" {
		if err := r.checkValue(*step, &step.Service, Service); err != nil {
			return "service", err
		}
	}
	if err := r.checkValue(*step, &step.Match, shape.Match); err != nil {
		return "match", err
	}
	if err := r.checkValue(*step, &step.Amount, shape.Amount); err != nil {
		return "amount", err
	}
	// A lift that tightened would be a change that no guard had seen.
	for _, multiple := range step.Lift {
		if eases := step.Set == Drop && multiple > 0 && multiple < 1 || step.Set == Throttle && multiple > 1 && multiple <= 1000; !eases {
			return "lift", errors.New("each multiple must ease the control: below 1 for drop, above 1 for throttle")
		}
	}
	return "", nil
}

func (r Runbook) checkValue(step Step, value *string, want Type) (err error) {
	if want == "" {
		if *value != "" {
			return fmt.Errorf("%s takes none; remove it", step.Set)
		}
		return nil
	}
	name, isReference := reference(*value)
	if !isReference {
		*value, err = want.Clean(*value)
		return err
	}
	argument, err := r.argument(name)
	switch {
	case err != nil:
		return err
	case argument.Type != want:
		return fmt.Errorf("%s is of type %s, but %s needs %s; change its type", name, argument.Type, step.Set, want)
	case want != Service && !r.required(argument) && argument.Default == "" && step.When != name:
		return fmt.Errorf("%s may be left out; add `when: %s` to the step", name, name)
	}
	return nil
}
