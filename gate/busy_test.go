package gate

import (
	"testing"
	"time"
)

func TestBusyMustPersist(t *testing.T) {
	now, delay := time.Now(), time.Duration(0)
	b := newBusySignal(50*time.Millisecond, now)
	b.delay = func() time.Duration { return delay }
	for i, step := range []struct {
		delay    time.Duration
		readings int
		sheds    bool
	}{
		{time.Second, busyReadings - 1, false}, {0, 1, false}, {time.Second, busyReadings - 1, false},
		{time.Second, 20, true}, {0, maxBusyLevel, false},
	} {
		delay = step.delay
		for range step.readings {
			if now = now.Add(busyInterval); b.sheds(Critical, now) {
				t.Fatal("shed a critical request")
			}
		}
		if b.sheds(Batch, now) != step.sheds {
			t.Errorf("step %d: want shedding %v", i, step.sheds)
		}
	}
}

func TestTableKeepsTheActiveAndStaysBounded(t *testing.T) {
	table := newTable[int, int](100)
	for key := 1; key <= 10_000; key++ {
		table.get(key)
		*table.get(0)++
	}
	if held := len(table.young) + len(table.old); held > 200 || *table.get(0) != 10_000 {
		t.Errorf("holds %d keys, and the active one counts %d", held, *table.get(0))
	}
}
