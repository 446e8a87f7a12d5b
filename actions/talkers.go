package actions

import (
	"strings"

	"github.com/spillway-console/spillway/internal/cidr"
	"github.com/spillway-console/spillway/runbooks"
)

// talkersBy names the kind of talker that the setting picks among, if any.
func (s Setting) talkersBy() string {
	switch s.Control {
	case runbooks.BlockIP:
		return "ip"
	case runbooks.BlockUserAgent:
		return "user-agent"
	case runbooks.BlockPath, runbooks.Throttle:
		return "path"
	}
	return ""
}

// addresses is the range of a block by address.
func (s Setting) addresses() (r cidr.Range, ok bool) {
	r, err := cidr.Parse(s.Match)
	return r, err == nil && s.Control == runbooks.BlockIP
}

func (s Setting) matches(talker string) bool {
	if r, ok := s.addresses(); ok {
		client, err := cidr.Parse(talker)
		return err == nil && r.Overlaps(client)
	}
	if s.Control == runbooks.BlockUserAgent {
		return strings.Contains(talker, s.Match)
	}
	return strings.HasPrefix(talker, s.Match)
}

// A catch is how much of a lever's traffic a move matches.
type catch struct {
	// seen counts the talkers of the move's kind, and matched those that it picks.
	seen, matched int
	perSecond     float64
}

func (m move) catch() catch {
	var c catch
	for _, talker := range m.traffic.Talkers {
		if talker.By != m.talkersBy() {
			continue
		}
		if c.seen++; m.matches(talker.Value) {
			c.matched++
			c.perSecond += talker.PerSecond
		}
	}
	return c
}
