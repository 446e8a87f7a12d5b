package txn

import (
	"cmp"
	"fmt"
	"strings"
)

const maxMessageBytes = 2000

// A parsed record has what its notes are made from.
type parsed struct {
	Record
	stamp stamp
	cut   bool
}

// parseEntry returns those of the entry's records that hold the ID.
func parseEntry(e entry, id *transactionID, file *logFile) []parsed {
	raws, bodies := joinFragments(e.lines)
	text := strings.TrimRight(strings.Join(raws, "\n"), "\n")
	if !id.isIn([]byte(text)) {
		return nil
	}
	body := strings.TrimSpace(strings.Join(bodies, "\n"))
	records := parseOTLP(body, id)
	if records == nil {
		records = []parsed{parseBody(body)}
		records[0].Text = text
	}
	wrapper := e.lines[0]
	for i := range records {
		r := &records[i]
		// A runtime's clock is the same for all its containers, and has a zone.
		if wrapper.stamp.worth() >= r.stamp.worth() && wrapper.stamp.hasZone || wrapper.stamp.worth() > r.stamp.worth() {
			r.stamp = wrapper.stamp
		}
		r.Time, r.File, r.cut = r.stamp.instant(file.modified), file.path, e.cut
		r.Service = cmp.Or(r.Service, wrapper.service, file.service())
		r.Level = cmp.Or(r.Level, wrapper.level)
		message, more, _ := strings.Cut(strings.TrimSpace(r.Message), "\n")
		if len(message) > maxMessageBytes {
			message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "..."
		}
		r.Message, r.Detail = strings.TrimSpace(message), strings.Trim(more+"\n"+r.Detail, "\r\n")
		// Copies let go of the window that these were cut from.
		for _, field := range []*string{&r.Service, &r.Message, &r.Detail, &r.Text} {
			*field = strings.Clone(*field)
		}
	}
	return records
}

func parseBody(body string) parsed {
	if fields, rest, ok := jsonFields(body); ok {
		record := fields.record(strings.Join(strings.Fields(body[:min(len(body)-len(rest), 2*maxMessageBytes)]), " "))
		record.Detail += rest
		return record
	}
	first, rest, _ := strings.Cut(body, "\n")
	var record parsed
	if startsLogfmt(first) {
		record = logfmtFields(first).record(first)
	} else {
		record = parseText(first)
	}
	record.Detail += "\n" + rest
	return record
}

func (p parsed) notes() (notes []string) {
	if p.cut {
		notes = append(notes, fmt.Sprintf("a record was cut at %d MiB or %d lines from the ID", maxReach>>20, maxLines))
	}
	switch {
	case p.stamp.unclear:
		return append(notes, "dates could be day first or month first, so these records come last, with no time")
	case !p.stamp.found:
		return append(notes, "records with no time come last, in file order")
	case !p.stamp.hasDate:
		notes = append(notes, "times have no date, and were put in the 24 hours before the file's last change")
	case !p.stamp.hasYear:
		notes = append(notes, "times have no year, and were put in the year before the file's last change")
	}
	if !p.stamp.hasZone {
		notes = append(notes, "times have no clear zone, and were read as "+p.Time.Format("MST (-07:00)")+"; set TZ if that is wrong")
	}
	return notes
}
