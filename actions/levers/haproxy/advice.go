package haproxy

import (
	"context"
	"path"
	"strings"

	"github.com/spillway-console/spillway/internal/haproxy"
)

// Missing returns the lines that haproxy.cfg lacks for every lever to work, with
// comments that say where they go. It is empty if none is lacking.
func (l *Lever) Missing(ctx context.Context) ([]string, error) {
	if _, err := l.Read(ctx); err != nil {
		return nil, err
	}
	files, dir := *l.files.Load(), "/etc/haproxy"
	var missing, paths []string
	for _, name := range haproxy.Maps {
		if len(files[name]) == 0 {
			missing = append(missing, name)
		} else {
			dir = path.Dir(files[name][0])
		}
	}
	for _, name := range missing {
		paths = append(paths, path.Join(dir, name))
	}
	_, err := l.Traffic(ctx)
	rules := haproxy.RulesFor(dir, missing, err != nil)

	var lines []string
	add := func(comment, indent string, more ...string) {
		if len(more) > 0 {
			lines = append(lines, "# "+comment)
		}
		for _, line := range more {
			lines = append(lines, indent+line)
		}
	}
	if len(paths) > 0 {
		lines = append(lines, "# First make the empty map files: touch "+strings.Join(paths, " "))
	}
	add("In each frontend, above its other http-request rules but below any set-src:", "  ", rules.Frontend...)
	add("As a section of its own:", "", rules.Sections...)
	add("In each backend. Set `exempt` to your health-check paths, or a drop gets this node ejected:", "  ", rules.Backend...)
	return lines, nil
}
