package gate

import (
	"math/rand/v2"
	runtimemetrics "runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	busyInterval = 250 * time.Millisecond
	// busyReadings in a row must be over the threshold, so that a garbage
	// collection or a burst sheds nothing.
	busyReadings = 6
	maxBusyLevel = 19
)

// A busySignal sheds when goroutines wait too long for a CPU. Requests then pile
// up in the scheduler, before any handler, where a concurrency limit cannot see them.
type busySignal struct {
	threshold time.Duration
	epoch     time.Time
	next      atomic.Int64 // time since epoch
	level     atomic.Int32 // twentieths of normal traffic to shed

	mu    sync.Mutex
	delay func() time.Duration // the mean since the last call
	run   int
}

func newBusySignal(threshold time.Duration, now time.Time) *busySignal {
	return &busySignal{threshold: threshold, epoch: now, delay: schedulerDelay()}
}

func (b *busySignal) sheds(class Class, now time.Time) bool {
	if b.threshold < 0 {
		return false
	}
	if since := now.Sub(b.epoch); int64(since) >= b.next.Load() && b.mu.TryLock() {
		b.read(since)
		b.mu.Unlock()
	}
	level := b.level.Load()
	return level > 0 && (class > Normal || (class == Normal && rand.Int32N(maxBusyLevel+1) < level))
}

func (b *busySignal) read(since time.Duration) {
	level := b.level.Load()
	if since-time.Duration(b.next.Swap(int64(since+busyInterval))) > 20*busyInterval {
		b.run, level = 0, 0 // no request for a long time
	}
	if b.delay() > b.threshold {
		if b.run++; b.run >= busyReadings || level > 0 {
			level += 2
		}
	} else {
		b.run = 0
		level--
	}
	b.level.Store(min(max(level, 0), maxBusyLevel))
}

// schedulerDelay returns a function that gives the mean time for which
// goroutines have waited to run since it was last called.
func schedulerDelay() func() time.Duration {
	sample := []runtimemetrics.Sample{{Name: "/sched/latencies:seconds"}}
	var lastCount, lastSum float64
	return func() time.Duration {
		runtimemetrics.Read(sample)
		histogram := sample[0].Value.Float64Histogram()
		var count, sum float64
		for i, n := range histogram.Counts {
			count += float64(n)
			sum += float64(n) * max(histogram.Buckets[i], 0)
		}
		mean := (sum - lastSum) / max(count-lastCount, 1)
		lastCount, lastSum = count, sum
		return time.Duration(mean * float64(time.Second))
	}
}
