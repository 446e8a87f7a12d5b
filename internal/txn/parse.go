package txn

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway-console/spillway/internal/plain"
)

const maxMessageBytes = 2000

// A parsed record has what its notes are made from.
type parsed struct {
	Record
	stamp stamp
	// cut is set if the record went on beyond the limits, and stub if the result had no room for it.
	cut, stub bool
	// batched records share their line with others.
	batched bool
	// settled records come from a host, which makes their notes.
	settled bool
}

// parseEntry returns those of the entry's records that may be sought.
func parseEntry(e entry, q quarry, file *logFile) []parsed {
	raws, bodies := joinFragments(e.lines)
	text := strings.TrimRight(strings.Join(raws, "\n"), "\n")
	if !q.mayBeIn(text) {
		return nil
	}
	body := strings.TrimSpace(strings.Join(bodies, "\n"))
	records := parseOTLP(body, q)
	if records == nil {
		records = []parsed{parseBody(body, file.dialect)}
		records[0].Text = text
	}
	wrapper := e.lines[0]
	for i := range records {
		r := &records[i]
		r.Service, r.Level = cmp.Or(r.Service, wrapper.service), cmp.Or(r.Level, wrapper.level)
		if r.Service == "" {
			r.Service = file.service()
		}
		r.takeTraits(body)
		// A runtime's clock is the same for all its containers, and has a zone.
		if wrapper.stamp.worth() >= r.stamp.worth() && wrapper.stamp.hasZone || wrapper.stamp.worth() > r.stamp.worth() {
			r.stamp, r.StampedAtStart = wrapper.stamp, false
		}
		r.Time, r.File, r.cut = r.stamp.instant(file.modified, file.dialect.zone), file.path, e.cut
		r.WholeSeconds = r.stamp.coarse
		message, more, _ := strings.Cut(strings.TrimSpace(withoutColours(r.Message)), "\n")
		r.Message, r.Detail = strings.TrimSpace(plain.Clip(message, maxMessageBytes)), strings.Trim(more+"\n"+withoutColours(r.Detail), "\r\n")
		// Copies let go of the window that these were cut from.
		for _, field := range []*string{&r.Service, &r.Message, &r.Detail, &r.Text, &r.Code} {
			*field = strings.Clone(*field)
		}
	}
	return records
}

var (
	// leadingCode is a code such as ORA-00060, DFHAC2206 or CWWKE0701E.
	leadingCode = regexp.MustCompile(`^\[?([A-Z]{2,8}-?\d{3,6}[A-Z]?)[\]: ]`)
	sleuthTrace = regexp.MustCompile(`\[[\w.-]*,([0-9a-f]{16,32}),`)
)

func (r *parsed) takeTraits(body string) {
	structured := strings.HasPrefix(body, "{")
	if r.batched {
		body = r.Text
	} else if !structured {
		body, _, _ = strings.Cut(body, "\n")
	}
	t := readTraits(body, true)
	r.Duration, r.Status, r.StampedAtStart = cmp.Or(r.Duration, t.duration), cmp.Or(r.Status, max(t.status, 0)), t.atStart
	r.Shed = r.Status == http.StatusTooManyRequests || t.shedding && (r.Status >= 400 || r.Status == 0 && slices.Index(levels[:], r.Level) >= slices.Index(levels[:], "WARN"))
	if m := leadingCode.FindStringSubmatch(r.Message); m != nil {
		t.code = m[1]
	}
	if len(t.code) > 3 || !isDigits(t.code) { // not an HTTP status
		r.Code = cmp.Or(r.Code, t.code)
	}
	if !structured {
		if m := sleuthTrace.FindStringSubmatch(body[:min(len(body), headerBytes)]); m != nil {
			t.ids = slices.Insert(t.ids, 0, m[1])
		}
		t.ids = append(t.ids, t.bare...)
	}
	ids := slices.Concat(r.IDs, t.ids)
	r.IDs = nil
	for _, id := range ids {
		r.IDs = plain.Once(r.IDs, strings.Clone(id))
	}
}

func parseBody(body string, d *dialect) parsed {
	first, rest, _ := strings.Cut(body, "\n")
	if record, ok := d.parse(first); ok {
		record.Detail = rest
		return record
	}
	if fields, rest, ok := jsonFields(body); ok {
		record := fields.record(strings.Join(strings.Fields(body[:min(len(body)-len(rest), 2*maxMessageBytes)]), " "))
		record.Detail += rest
		return record
	}
	var record parsed
	if startsLogfmt(first) {
		record = logfmtFields(first).record(first)
	} else {
		record = parseText(first)
	}
	record.Detail += "\n" + rest
	return record
}

func (r parsed) notes() (notes []string) {
	if r.stub {
		notes = append(notes, fmt.Sprintf("the records take over %d MiB, so some show only their start", maxTextBytes>>20))
	}
	if r.cut {
		notes = append(notes, fmt.Sprintf("a record was cut at %d MiB or %d lines from the ID", maxReach>>20, maxLines))
	}
	switch {
	case r.settled:
		return notes
	case r.stamp.unclear:
		return append(notes, "dates could be day first or month first, so these records come last, with no time")
	case !r.stamp.found:
		return append(notes, "records with no time come last, in file order")
	case !r.stamp.hasDate:
		notes = append(notes, "times have no date, and were put in the 24 hours before the file's last change")
	case !r.stamp.hasYear:
		notes = append(notes, "times have no year, and were put in the year before the file's last change")
	}
	return append(notes, r.zoneNotes()...)
}

func (r parsed) zoneNotes() []string {
	if r.stamp.hasZone || r.Time.IsZero() {
		return nil
	}
	return []string{"times have no clear zone, and were read as " + r.Time.Format("MST (-07:00)") + "; set --zone or log_zone if that is wrong"}
}
