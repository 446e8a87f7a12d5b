package txn

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// patternBytes is how much of a line a user's pattern sees.
const patternBytes = 4 << 10

// starts tells whether one of the user's patterns fits a line.
func (d *dialect) starts(line string) bool {
	for _, pattern := range d.patterns {
		if pattern.Regexp.MatchString(line[:min(len(line), patternBytes)]) {
			return true
		}
	}
	return false
}

// parse reads a line by the first of the user's patterns that fits it.
func (d *dialect) parse(line string) (r parsed, ok bool) {
	line = line[:min(len(line), patternBytes)]
	for _, pattern := range d.patterns {
		m := pattern.Regexp.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		groups := map[string]string{}
		for i, name := range pattern.Regexp.SubexpNames() {
			groups[name] = cmp.Or(groups[name], strings.TrimSpace(m[i]))
		}
		r.stamp = stampByLayout(groups["time"], pattern.TimeLayout)
		r.Service, r.Code, r.Message = groups["service"], groups["code"], cmp.Or(groups["message"], line)
		r.Level = cmp.Or(levelNamed(groups["level"]), klogLevels[groups["level"]])
		r.Status, _ = strconv.Atoi(groups["status"])
		r.Duration, _ = time.ParseDuration(groups["duration"])
		r.Duration = cmp.Or(plausible(r.Duration), scaled(groups["duration_ms"], time.Millisecond))
		if groups["id"] != "" {
			r.IDs = []string{groups["id"]}
		}
		return r, true
	}
	return r, false
}

func stampByLayout(text, layout string) stamp {
	if layout == "" {
		s, _, _ := findStamp(text)
		return s
	}
	clock, err := time.Parse(layout, text)
	if err != nil {
		return stamp{}
	}
	return stamp{
		clock: clock, found: true, hasYear: clock.Year() != 0,
		coarse:  clock.Nanosecond() == 0 && !strings.Contains(layout, "05.") && !strings.Contains(layout, "05,"),
		hasDate: clock.Year() != 0 || strings.Contains(layout, "Jan") || strings.Contains(layout, "01"),
		hasZone: strings.Contains(layout, "Z07") || strings.Contains(layout, "-07"),
	}
}
