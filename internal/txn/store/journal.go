package store

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/invoke"
)

var errNoEntries = errors.New("it has no entries at all in that time; check the units")

// readJournal reads all of the units' entries, since the ID may be in any field, or in a later line of a stack trace.
func readJournal(ctx context.Context, s config.LogSource, q Question, sink Sink) error {
	command := []string{"journalctl", "--no-pager", "--all", "--output=json", fmt.Sprintf("--since=@%d", max(0, q.Since.Unix()))}
	if !q.Until.IsZero() {
		command = append(command, fmt.Sprintf("--until=@%d", q.Until.Unix()+1))
	}
	if s.Directory != "" {
		command = append(command, "--directory="+s.Directory)
	}
	for _, unit := range s.Journald {
		if unit != "*" {
			command = append(command, "--unit="+unit)
		}
	}
	call := invoke.Call{Action: config.Action{Command: command, Timeout: cmp.Or(s.Timeout, commandTimeout)}}
	var empty bool
	complaint, err := call.Stream(ctx, func(entries io.Reader) error {
		buffered := bufio.NewReader(entries)
		_, err := buffered.Peek(1)
		empty = errors.Is(err, io.EOF)
		text, w := io.Pipe()
		defer text.Close()
		go func() { w.CloseWithError(writeAsSyslog(w, buffered)) }()
		return sink.Text(text)
	})
	if complaint != "" { // it exits with 0 even when it may not read the journal
		return fmt.Errorf("journalctl said %q; check the units, and that this user is in the group systemd-journal", complaint)
	}
	if err == nil && empty {
		return errNoEntries
	}
	return err
}

// A journalValue is text, which journalctl gives as a list of bytes if it is not all printable.
type journalValue string

func (v *journalValue) UnmarshalJSON(data []byte) error {
	var raw []byte
	if json.Unmarshal(data, (*string)(v)) != nil {
		if json.Unmarshal(data, &raw) != nil { // several values
			raw = data
		}
		*v = journalValue(raw)
	}
	return nil
}

// writeAsSyslog gives each entry the header of RFC 5424, with the program's own fields after its message.
func writeAsSyslog(w io.Writer, entries io.Reader) error {
	out := bufio.NewWriter(w)
	for decoder := json.NewDecoder(entries); ; {
		var fields map[string]journalValue
		if err := decoder.Decode(&fields); errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return cmp.Or(out.Flush(), err)
		}
		word := func(values ...journalValue) string {
			return strings.ReplaceAll(string(cmp.Or(append(values, "-")...)), " ", "_")
		}
		unit := journalValue(strings.TrimSuffix(string(fields["_SYSTEMD_UNIT"]), ".service"))
		if strings.Contains(string(unit), ".") { // a session or a scope
			unit = ""
		}
		micros, _ := json.Number(fields["__REALTIME_TIMESTAMP"]).Int64()
		header := fmt.Sprintf("<%s>1 %s %s %s %s - - ", cmp.Or(fields["PRIORITY"], "6"), time.UnixMicro(micros).UTC().Format(time.RFC3339Nano),
			word(fields["_HOSTNAME"]), word(fields["CONTAINER_NAME"], unit, fields["SYSLOG_IDENTIFIER"], fields["_COMM"]), word(fields["_PID"]))
		first, rest, _ := strings.Cut(string(fields["MESSAGE"]), "\n")
		if _, err := out.WriteString(header + first + ownFields(fields) + "\n"); err != nil {
			return err
		}
		for line := range strings.Lines(rest) {
			_, _ = out.WriteString(strings.TrimSuffix(line, "\n") + "\n") // the next write reports any error
		}
	}
}

func ownFields(fields map[string]journalValue) string {
	var pairs []string
	for name, value := range fields {
		usual := slices.ContainsFunc([]string{"_", "SYSLOG_", "CODE_", "CONTAINER_", "IMAGE_NAME", "MESSAGE", "PRIORITY", "TID"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if !usual {
			pairs = append(pairs, fmt.Sprintf(" %s=%q", name, value))
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, "")
}
