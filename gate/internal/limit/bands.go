package limit

import (
	"math"
	"time"
)

const (
	bandCount = 18   // the last ends past LongLived
	firstEdge = 0.03 // seconds; each band ends √2 later than the one before
	// memory is how fast, in seconds, the bands forget.
	memory = 20.0
	// emptied is what is left of a band's answers once a queue has passed it.
	emptied = 0.2
	// convincing are the odds at which a queue is worth testing for.
	convincing = 200
)

var edges = func() (e [bandCount]float64) {
	for i := range e {
		e[i] = firstEdge * math.Pow(math.Sqrt2, float64(i))
	}
	return e
}()

// bands tell a growing queue from a mix of quick and slow work.
//
// When traffic starts or surges, both make latency and the number in flight
// rise. But in a mix, a request of a given age is as likely as ever to be answered
// soon, while a queue empties one band of latency after another.
type bands [bandCount]band

type band struct {
	answered, outlived float64 // of the requests that were old enough to enter it
	odds               float64 // that its answers have stopped, against chance
}

// age takes a request through the bands that it has outlived since it was last seen.
func (bs *bands) age(t *Ticket, now time.Duration) {
	for age := (now - t.since).Seconds(); t.band < bandCount-1 && age > edges[t.band]; t.band++ {
		b := &bs[t.band]
		chance := b.answered / (b.answered + b.outlived + 1)
		b.odds = min(max(b.odds, 1)*(1-chance*emptied)/(1-chance), 1e15)
		b.outlived++
	}
}

func (bs *bands) answer(t *Ticket) {
	bs[t.band].answered++
	bs[t.band].odds *= emptied
}

func (bs *bands) forget(elapsed time.Duration) {
	keep := math.Exp(-elapsed.Seconds() / memory)
	for i := range bs {
		bs[i].answered *= keep
		bs[i].outlived *= keep
	}
}

// emptiedFrom reports whether a band of that latency or more has lost its answers.
// The more requests an experiment would hold up, the surer it must be.
func (bs *bands) emptiedFrom(latency, inFlight float64) bool {
	odds := 1.0
	for i, b := range bs {
		if edges[i] >= latency && b.answered > 0.5 {
			// A busier band has more chances of a run of bad luck.
			odds *= max(b.odds/((1+b.answered)*(1+b.answered)), 1)
		}
	}
	return odds > max(convincing, inFlight*inFlight/2)
}

// answersAfter reports whether callers who stay a little longer than this get answers.
func (bs *bands) answersAfter(stay time.Duration) bool {
	for i := 1; i < bandCount; i++ {
		if from := edges[i-1]; from >= stay.Seconds() && from < 2*stay.Seconds() && bs[i].answered > 0.5 {
			return true
		}
	}
	return false
}
