package scrape

import "github.com/spillway-console/spillway/sources/packs"

// mostNames bounds the memory taken by a target that keeps making up names.
const mostNames = 100_000

// names remembers what the packs make of each metric that a target has shown.
type names struct {
	set  packs.Set
	uses map[string]use
	// unread are those that look like rows, but that no pack reads.
	unread []string
}

type use struct{ read, asCounter bool }

func (n *names) use(name []byte) use {
	u, seen := n.uses[string(name)]
	if seen {
		return u
	}
	if n.uses == nil || len(n.uses) == mostNames {
		n.uses, n.unread = map[string]use{}, nil
	}
	metric := string(name)
	u.read, u.asCounter = n.set.Reads(metric)
	if n.uses[metric] = u; !u.read && n.set.Resembles(metric) != "" {
		n.unread = append(n.unread, metric)
	}
	return u
}
