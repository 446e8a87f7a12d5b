// Package runbooks holds the runbook format and the built-in runbooks. It is
// data only: package actions plans and runs them.
package runbooks

// A Runbook is a named remedy: what it asks for and which controls it sets.
type Runbook struct {
	Version int    `yaml:"version" json:"version"`
	Name    string `yaml:"name" json:"name"`
	// Summary is one line; Description says when to use it.
	Summary     string     `yaml:"summary" json:"summary"`
	Description string     `yaml:"description" json:"description"`
	Arguments   []Argument `yaml:"arguments" json:"arguments"`
	// OneOf names arguments of which exactly one must be given.
	OneOf []string `yaml:"one_of" json:"one_of,omitempty"`
	Steps []Step   `yaml:"steps" json:"steps"`
	// Broken is the mistake in its file, if there is one. It cannot run then.
	Broken string `yaml:"-" json:"broken,omitempty"`
}

// An Argument is a value that the operator gives as name=value.
type Argument struct {
	Name string `yaml:"name" json:"name"`
	Type Type   `yaml:"type" json:"type"`
	Help string `yaml:"help" json:"help"`
	// Default serves when the argument is left out.
	Default  string `yaml:"default" json:"default,omitempty"`
	Optional bool   `yaml:"optional" json:"optional,omitempty"`
}

// A Type says what an argument's value may be.
type Type string

// The types of argument. A Service may be left out where only one is possible.
const (
	Service Type = "service"
	Address Type = "address"
	Text    Type = "text"
	Path    Type = "path"
	Percent Type = "percent"
	Count   Type = "count"
)

// A Step sets one control. Its Service, Match and Amount are each a literal or
// an argument's name in braces.
type Step struct {
	Set Control `yaml:"set" json:"set"`
	// When names an argument without which the step is skipped.
	When    string `yaml:"when" json:"when,omitempty"`
	Service string `yaml:"service" json:"service,omitempty"`
	Match   string `yaml:"match" json:"match,omitempty"`
	Amount  string `yaml:"amount" json:"amount,omitempty"`
	// Lift lists the multiples of Amount to pass through when it expires.
	Lift []float64 `yaml:"lift" json:"lift,omitempty"`
}
