package gate

import (
	"math/rand/v2"
	"sync/atomic"
)

// notFoundRun is how many 404s in a row make the next request a likely one.
const notFoundRun = 20

// notFound remembers runs of 404s, by resource for a dead link and by client for
// a scanner. Any other answer ends a run, so a balancer's address has none.
type notFound struct{ byResource, byClient runs }

func (n *notFound) record(resource, client uint64, missing bool) {
	n.byResource.record(resource, missing)
	n.byClient.record(client, missing)
}

// repeats lets one request in ten by, so that a run can end.
func (n *notFound) repeats(resource, client uint64) bool {
	return (n.byResource.length(resource) >= notFoundRun || n.byClient.length(client) >= notFoundRun) && rand.IntN(10) > 0
}

// runs keeps, in each cell, a hash in the high bits and a count in the low byte.
// A collision or a race only shortens a run.
type runs [4096]atomic.Uint64

const runMask = 0xff

func (r *runs) cell(hash uint64) *atomic.Uint64 { return &r[hash%uint64(len(r))] }

func (r *runs) length(hash uint64) uint64 {
	if cell := r.cell(hash).Load(); cell&^runMask == hash&^runMask {
		return cell & runMask
	}
	return 0
}

func (r *runs) record(hash uint64, missing bool) {
	if length := r.length(hash); missing {
		r.cell(hash).Store(hash&^runMask | min(length+1, runMask))
	} else if length > 0 {
		r.cell(hash).Store(0)
	}
}
