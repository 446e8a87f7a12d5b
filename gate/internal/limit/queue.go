package limit

import "time"

// Priorities is the number of priorities. 0 is served first.
const Priorities = 4

// lookAhead bounds the flows compared for one choice.
const lookAhead = 16

// A flow is the waiting requests of one client on one route, oldest first.
type flow struct {
	key     flowKey
	tickets list[Ticket]
	node    node[flow]
}

type flowKey struct {
	priority      int
	client, route uint64
}

// A queue serves strictly by priority and, within one, the flow whose client
// and route hold the fewest slots.
type queue struct {
	flows map[flowKey]*flow
	order [Priorities]list[flow]
	len   int

	// Slots held, by hash. A collision makes two clients share one share.
	byClient, byRoute [4096]int32
}

func (q *queue) hold(t *Ticket, slots int32) {
	q.byClient[t.Client%uint64(len(q.byClient))] += slots
	q.byRoute[t.Route%uint64(len(q.byRoute))] += slots
}

func (q *queue) held(f *flow) int32 {
	return q.byClient[f.key.client%uint64(len(q.byClient))] + q.byRoute[f.key.route%uint64(len(q.byRoute))]
}

func (q *queue) push(t *Ticket, newestFirst bool) {
	key := flowKey{t.Priority, t.Client, t.Route}
	f := q.flows[key]
	if f == nil {
		f = &flow{key: key}
		q.flows[key] = f
		if newestFirst {
			q.order[t.Priority].pushFront(&f.node, f)
		} else {
			q.order[t.Priority].pushBack(&f.node, f)
		}
	}
	t.flow = f
	f.tickets.pushBack(&t.node, t)
	q.len++
}

func (q *queue) remove(t *Ticket) {
	f := t.flow
	f.tickets.remove(&t.node)
	t.flow = nil
	q.len--
	if f.tickets.len == 0 {
		q.order[t.Priority].remove(&f.node)
		delete(q.flows, f.key)
	}
}

// next returns the request to serve. The queue must not be empty.
func (q *queue) next(newestFirst bool, now time.Duration) *Ticket {
	priority := 0
	for q.order[priority].len == 0 {
		priority++
	}
	order := &q.order[priority]
	lightest, heaviest := order.front.value, order.front.value
	for n, i := order.front.next, 1; n != nil && i < lookAhead; n, i = n.next, i+1 {
		if q.held(n.value) < q.held(lightest) {
			lightest = n.value
		}
		if q.held(n.value) >= q.held(heaviest) {
			heaviest = n.value
		}
	}
	// Equals take turns, and flows beyond the look-ahead come into it.
	for _, f := range []*flow{lightest, heaviest} {
		order.remove(&f.node)
		order.pushBack(&f.node, f)
	}
	// The first priority keeps its order for as long as its callers are likely to stay.
	if newestFirst && (priority > 0 || now-lightest.tickets.front.value.since > usualWait) {
		return lightest.tickets.back.value
	}
	return lightest.tickets.front.value
}

// victim returns the request to drop from a full queue: the oldest of a long
// flow of the lowest priority. pushed is the request that filled the queue.
func (q *queue) victim(pushed *Ticket) *Ticket {
	priority := Priorities - 1
	for q.order[priority].len == 0 {
		priority--
	}
	longest := q.order[priority].back.value
	for n, i := longest.node.prev, 1; n != nil && i < lookAhead; n, i = n.prev, i+1 {
		if n.value.tickets.len > longest.tickets.len {
			longest = n.value
		}
	}
	if f := pushed.flow; f != nil && pushed.Priority == priority && f.tickets.len > longest.tickets.len {
		longest = f
	}
	return longest.tickets.front.value
}
