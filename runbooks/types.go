package runbooks

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/cidr"
	"github.com/spillway-console/spillway/internal/plain"
)

// The limits on an argument.
const (
	MaxText     = 512
	MaxNames    = 64 << 10
	MaxCount    = 100_000_000
	MaxDuration = 24 * time.Hour
)

func (t Type) longest() int {
	if t == Names {
		return MaxNames
	}
	return MaxText
}

// Clean checks a value of this type, and returns it in its one spelling.
func (t Type) Clean(value string) (string, error) {
	switch {
	case strings.TrimSpace(value) == "":
		return "", errors.New("it is empty; give a value")
	case len(value) > t.longest():
		return "", fmt.Errorf("it is over %d bytes; give a shorter one", t.longest())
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
	case Duration:
		if d, err := time.ParseDuration(value); err != nil || d < 0 || d > MaxDuration {
			return "", fmt.Errorf("%q will not do; give a duration with its unit, such as 30s, of up to 24h", value)
		}
	case Names:
		return strings.Join(plain.Once(nil, split(value)...), ","), atLeastOne(value)
	case Ramp:
		return cleanRamp(value)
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

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func atLeastOne(list string) error {
	if len(split(list)) == 0 {
		return errors.New("the list is empty; give names with commas between them")
	}
	return nil
}

// cleanRamp ends a ramp at 100, since a server is never left part of the way.
func cleanRamp(list string) (string, error) {
	var steps []string
	last := 0
	for _, step := range split(list) {
		percent, err := strconv.Atoi(strings.TrimSuffix(step, "%"))
		if err != nil || percent <= last || percent > 100 {
			return "", fmt.Errorf("%q will not do; give rising percentages, such as 10,25,50,100", list)
		}
		steps, last = append(steps, strconv.Itoa(percent)), percent
	}
	if last < 100 {
		steps = append(steps, "100")
	}
	return strings.Join(steps, ","), atLeastOne(list)
}
