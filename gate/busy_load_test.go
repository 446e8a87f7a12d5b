package gate_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/spillway-console/spillway/gate"
)

func TestARealShortageOfCPUShedsUntilItEnds(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // spin one core, not the machine
	h := newGate(t, gate.Config{Critical: []string{"/pay"}, Batch: []string{"/job"}}).Handler(ok)
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	await := func(cause string) {
		for get(h, "/job").Header().Get(gate.HeaderCause) != cause && patience.Err() == nil {
			time.Sleep(10 * ms)
		}
		want(t, "waiting for the cause "+cause, patience.Err(), nil)
	}

	load, stop := context.WithCancel(patience)
	var spinning sync.WaitGroup
	for range 100 {
		spinning.Go(func() {
			for load.Err() == nil {
				for start := time.Now(); time.Since(start) < 2*ms; { //nolint:revive // burning the CPU is the work
				}
				runtime.Gosched()
			}
		})
	}
	await("too-busy")
	want(t, "critical", get(h, "/pay").Code, 200)
	want(t, "health", get(h, "/healthz").Code, 200)
	stop()
	spinning.Wait()
	await("")
}
