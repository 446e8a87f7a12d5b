package haproxy

import (
	"path"
	"regexp"
	"strings"

	"github.com/spillway-console/spillway/internal/haproxy"
)

var mapLine = regexp.MustCompile(`(?m)^-?\d+ \((.+?)\) `)

// mapFiles returns the files that HAProxy has loaded as maps, by base name.
func mapFiles(session *haproxy.Session) (map[string][]string, error) {
	reply, err := session.Ask("show map")
	if err != nil {
		return nil, err
	}
	if reply != "" && !strings.HasPrefix(reply, "# id") {
		return nil, session.Unexpected("show map", reply)
	}
	files := map[string][]string{}
	for _, m := range mapLine.FindAllStringSubmatch(reply, -1) {
		files[path.Base(m[1])] = append(files[path.Base(m[1])], m[1])
	}
	return files, nil
}

// entries returns a map's entries in order. Of those with one key, the first counts.
func entries(session *haproxy.Session, file string) ([]entry, error) {
	command := "show map " + haproxy.Word(file)
	reply, err := session.Ask(command)
	if err != nil {
		return nil, err
	}
	var all []entry
	for line := range strings.Lines(reply) {
		e, ok := parseEntry(strings.TrimSuffix(line, "\n"))
		if !ok {
			return nil, session.Unexpected(command, line)
		}
		all = append(all, e)
	}
	return all, nil
}
