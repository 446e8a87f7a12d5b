package limit

import "time"

// A window sums the latencies of the requests that ended in a span of time.
// Latencies are in seconds. The measures of an empty window are NaN, and so pass
// no comparison.
type window struct {
	start               time.Duration
	length              float64
	count               float64
	abandoned           float64
	sum, squares, cubes float64
	wasted              float64 // the part of sum that was abandoned
	saturated           bool    // some request had to wait for a slot
}

func (w *window) add(latency float64) {
	w.count++
	w.sum += latency
	w.squares += latency * latency
	w.cubes += latency * latency * latency
}

func (w *window) mean() float64 { return w.sum / w.count }

func (w *window) throughput() float64 { return w.count / w.length }

// typical is the latency to steer by: the mean where latency has a long tail, and
// that of the misses where there are cache hits, whose share varies by luck.
func (w *window) typical() float64 { return max(w.mean(), w.weighted()/(w.spread()*w.spread())) }

// concurrency is the mean number in flight, by Little's law.
func (w *window) concurrency() float64 { return w.sum / w.length }

// pace is the throughput of answers, in typical requests.
func (w *window) pace() float64 { return (w.sum - w.wasted) / w.length / w.typical() }

// weighted is the mean latency weighted by itself: that of the requests which
// fill the slots. Cache hits, however many, hardly move it.
func (w *window) weighted() float64 { return w.squares / w.sum }

// spread is 1 when the requests that fill the slots all take as long, as they do
// behind a queue, and nears 2 when there is a long tail. A mean is then less sure.
func (w *window) spread() float64 { return min(w.cubes*w.sum/(w.squares*w.squares), 2) }

// even reports whether there are enough latencies, and alike enough, to be sure of.
func (w *window) even() bool { return w.spread() < 1.1 && w.effective() >= 10 }

// timingOut reports whether the slow requests mostly end at their callers' timeout.
// Past a few seconds, those are likelier to be long polls.
func (w *window) timingOut() bool { return w.wasted > w.sum/4 && w.spread() < 1.1 && w.weighted() < 3 }

// effective is the number of samples that carry the mean.
func (w *window) effective() float64 { return w.sum * w.sum / w.squares }

// hopeless reports whether most callers left before they had an answer.
func (w *window) hopeless() bool { return w.abandoned >= 3 && w.abandoned > w.count/2 }

// drainTime predicts how long inFlight requests would take to end, if they are
// waiting for each other.
func (w *window) drainTime(inFlight float64) float64 {
	return inFlight * w.length / w.effective()
}

// surelyQuicker reports whether latency has fallen by more than luck would explain,
// which is much in a mix of quick and slow requests.
func (w *window) surelyQuicker(before *window) bool {
	doubt := before.spread() * (1 + (w.spread()-1)*min(30/w.effective(), 2))
	return doubt*w.typical() < 0.8*before.typical()
}

// justBelow is the least latency that a queue, growing to this window's, has lately
// passed. Timeouts are met in one leap by requests that hang, so less counts as near.
func (w *window) justBelow() float64 {
	if w.wasted > w.sum/4 {
		return w.weighted() / 2
	}
	return w.weighted() / 4
}
