package txn

import (
	"strings"
	"time"
)

// trouble is the quarry of browsing: records that failed, were shed, or took at least this long.
type trouble time.Duration

func (trouble) margin() int { return traitBytes }

func (trouble) mayBeIn(string) bool { return true }

func (slow trouble) appendOffsets(offsets []int, block []byte, d *dialect) []int {
	at := 0
	for line := range strings.Lines(string(block)) {
		if slow.suspects(strings.TrimRight(line, "\r\n"), d) {
			offsets = append(offsets, at)
		}
		at += len(line)
	}
	return offsets
}

// suspects errs on the side of yes. Parsing decides.
func (slow trouble) suspects(line string, d *dialect) bool {
	if len(d.patterns) > 0 {
		if r, ok := d.parse(parseLine(line, d).body); ok && len(slow.kinds(r.Record)) > 0 {
			return true
		}
	}
	if strings.IndexByte(line, '\x1b') >= 0 || strings.Contains(line, `\u001b`) {
		line = withoutColours(parseLine(line, d).body)
	}
	t := readTraits(line, false)
	return t.alarm || t.shedding || t.status >= 500 || t.status == 429 || t.duration >= time.Duration(slow) || alarmingPrefix(line) ||
		len(line) > traitBytes // a batch, or fields after a long message
}

// alarmingPrefix finds the levels that are not words: syslog's and klog's.
func alarmingPrefix(line string) bool {
	if priority, _, ok := strings.Cut(line[:min(len(line), 5)], ">"); ok && line[0] == '<' {
		return scaled(priority[1:], 1)%8 <= 3
	}
	const reach = len("2006-01-02T15:04:05.000000000+07:00 stderr F E0102 1")
	head := line[:min(len(line), reach)]
	for at := 0; at+6 <= len(head); at++ {
		if c := head[at]; (c == 'E' || c == 'F') && head[at+5] == ' ' && isDigits(head[at+1:at+5]) {
			return true
		}
	}
	return false
}

// A Kind is a way in which a transaction went wrong.
type Kind string

// The kinds, worst first.
const (
	Failed Kind = "failed"
	Shed   Kind = "shed"
	Slow   Kind = "slow"
)

var kinds = []Kind{Failed, Shed, Slow}

// kinds returns the ways in which a record went wrong, worst first.
func (slow trouble) kinds(r Record) (found []Kind) {
	for i, is := range []bool{r.Failed(), r.Shed, r.Duration >= time.Duration(slow)} {
		if is {
			found = append(found, kinds[i])
		}
	}
	return found
}
