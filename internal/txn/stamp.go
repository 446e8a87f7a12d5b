package txn

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A stamp is a time as a log gives it, which may lack its zone, year or date.
type stamp struct {
	// clock is in UTC where the zone is missing.
	clock                            time.Time
	found, hasZone, hasYear, hasDate bool
	// unclear is set for a date that can be read in several ways, as 01/02/2026.
	unclear bool
	// coarse is set if it gives only whole seconds.
	coarse bool
}

// dateLayouts are the ways to write the date before the time of day.
var dateLayouts = []string{
	"2006-01-02T", "2006-01-02 ", "2006/01/02 ", "02/Jan/2006:", "02/Jan/2006 ", "02-Jan-2006 ", "02 Jan 2006 ",
	"2006/01/02 - ", "2006.01.02 ", "2006-01-02_", "2006-01-02, ", "2006-Jan-02 ", "20060102 ", "Jan 02, 2006 ", "Jan 02 2006 ",
	"02.01.2006 ", "Mon Jan _2 ", "Jan _2 ",
}

var (
	clockTail = regexp.MustCompile(`^(?:[.,](\d+)|:(\d{3})\b)?( [AP]M\b)?(?:(Z)|( ?[+-][01]\d:?[0134][05]\b|[+-][01]\d\b)(?: [A-Z]{3,4} m=\S+)?| ([A-Z]{3,4})\b)?( 20\d\d\b)?`)
	klogDate  = regexp.MustCompile(`^[IWEF]\d{4} $`)
	slashDate = regexp.MustCompile(`\d\d?[/-]\d\d?[/-]\d{2,4},? $`)
	// zoneHours has the abbreviations that have one common meaning, unlike CST and IST.
	zoneHours = map[string]int{"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "CDT": -5, "PST": -8, "PDT": -7, "BST": 1, "AEST": 10, "AEDT": 11}
)

// findStamp returns the first time near the start of text, and its extent.
func findStamp(text string) (s stamp, from, to int) {
	text = text[:min(len(text), headerBytes)]
	if s, to = epochStamp(text); s.found {
		return s, 0, to
	}
	for colon := 1; colon+6 <= len(text); colon++ {
		if text[colon] != ':' || text[colon+3] != ':' {
			continue
		}
		at, end := max(0, colon-2), colon+6
		if !isDigits(text[at : at+1]) {
			at++
		}
		clock, err := time.Parse(time.TimeOnly, text[at:end])
		if err != nil {
			continue
		}
		s = stamp{found: true}
		date, width := s.readDate(text[:at])
		if width == 0 && at > 0 && !strings.ContainsAny(text[at-1:at], " \t[(=\"|") { // part of an address
			continue
		}
		tail := s.readTail(date, clock, text[end:])
		return s, at - width, end + tail
	}
	return stamp{}, 0, 0
}

func (s *stamp) readDate(before string) (date time.Time, width int) {
	for _, layout := range dateLayouts {
		if len(before) < len(layout) || before[len(before)-1] != layout[len(layout)-1] {
			continue
		}
		if date, err := time.Parse(layout, before[len(before)-len(layout):]); err == nil {
			s.hasDate, s.hasYear = true, strings.Contains(layout, "2006")
			return date, len(layout)
		}
	}
	if klogDate.MatchString(before) {
		date, err := time.Parse("0102 ", before[1:])
		s.hasDate = err == nil
		return date, len(before) - 1
	}
	written := slashDate.FindString(before)
	if written == "" {
		return date, 0
	}
	numbers := strings.ReplaceAll(strings.TrimRight(written, ", "), "-", "/")
	dayFirst, dayErr := time.Parse("2/1/2006", numbers)
	date, monthErr := time.Parse("1/2/2006", numbers)
	if monthErr != nil {
		date = dayFirst
	}
	s.hasDate, s.hasYear, s.unclear = true, true, (dayErr == nil) == (monthErr == nil) && (dayErr != nil || !date.Equal(dayFirst))
	return date, len(written)
}

// readTail sets the clock from what follows the seconds, and returns its length.
func (s *stamp) readTail(date, clock time.Time, after string) int {
	m := clockTail.FindStringSubmatch(after)
	fraction, half, offset, name, writtenYear := m[1]+m[2], m[3], m[5], m[6], m[7]
	width, year, hour := len(m[0]), date.Year(), clock.Hour()
	if half != "" {
		hour %= 12
	}
	if half == " PM" {
		hour += 12
	}
	hours, known := zoneHours[name]
	east := hours * 3600
	if offset != "" {
		digits := strings.ReplaceAll(strings.TrimPrefix(offset, " "), ":", "") + "00"
		hhmm, _ := strconv.Atoi(digits[:5])
		east = hhmm/100*3600 + hhmm%100*60
	}
	s.coarse = fraction == ""
	s.hasZone = known || offset != "" || m[4] != ""
	if writtenYear != "" && s.hasDate && !s.hasYear {
		year, _ = strconv.Atoi(writtenYear[1:])
		s.hasYear = true
	} else if width -= len(writtenYear); name != "" && !known { // a level, or a zone such as CST
		width -= len(name) + 1
	}
	s.clock = time.Date(year, date.Month(), date.Day(), hour, clock.Minute(), clock.Second(), nanoseconds(fraction), time.FixedZone("", east))
	return width
}

func nanoseconds(fraction string) int {
	n, _ := strconv.Atoi((fraction + "000000000")[:9])
	return n
}

// epochStamp reads a count of seconds, milliseconds, microseconds or nanoseconds
// at the start of text. Only the years 2001 to 2039 are taken for a time.
func epochStamp(text string) (s stamp, to int) {
	to = len(text) - len(strings.TrimLeft(text, "0123456789.e+"))
	number := text[:to]
	if to < 5 || to < len(text) && text[to] != ' ' && text[to] != '\t' {
		return stamp{}, 0
	}
	if float, err := strconv.ParseFloat(number, 64); err == nil && strings.Contains(number, "e") {
		number = strconv.FormatFloat(float, 'f', -1, 64)
	}
	whole, fraction, _ := strings.Cut(number, ".")
	if len(whole) < 10 || len(whole) > 19 || len(whole)%3 != 1 || !isDigits(whole+fraction) || whole > "22" || whole[0] == '0' {
		return stamp{}, 0
	}
	seconds, _ := strconv.ParseInt(whole[:10], 10, 64)
	clock := time.Unix(seconds, int64(nanoseconds(whole[10:]+fraction))).UTC()
	s = exactly(clock)
	s.coarse = whole[10:]+fraction == ""
	return s, to
}

func exactly(clock time.Time) stamp {
	return stamp{clock: clock, found: true, hasZone: true, hasYear: true, hasDate: true}
}

// worth ranks stamps by how much of the time they give.
func (s stamp) worth() (n int) {
	for _, has := range []bool{s.found, s.hasDate, s.hasYear, s.hasZone} {
		if has && !s.unclear {
			n++
		}
	}
	return n
}

// instant fills in what is missing: the assumed zone or else the local one, and the latest year or day
// that does not put the record after its file was last written.
func (s stamp) instant(written time.Time, assumed *time.Location) time.Time {
	if !s.found || s.unclear {
		return time.Time{}
	}
	zone := cmp.Or(assumed, time.Local)
	if s.hasZone {
		zone = s.clock.Location()
	}
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, s.clock.Hour(), s.clock.Minute(), s.clock.Second(), s.clock.Nanosecond(), zone)
	}
	year, month, day := s.clock.Date()
	switch {
	case s.hasYear:
	case s.hasDate:
		latest := written.AddDate(0, 0, 2) // the zone may be wrong too
		for year = latest.Year(); on(year, month, day).After(latest) || on(year, month, day).Day() != day; {
			year--
		}
	default:
		latest := written.Add(time.Minute).In(zone)
		if year, month, day = latest.Date(); on(year, month, day).After(latest) {
			day--
		}
	}
	return on(year, month, day)
}
