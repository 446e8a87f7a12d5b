package sources

import (
	"os"
	"runtime/debug"
	"sync"
)

// largeFleet is the number of rows from which garbage is most of the process's memory.
const largeFleet = 2000

// collectSooner trades a little CPU for that memory, unless the user has chosen.
// It is not done at start, since it would slow commands whose heaps are small.
var collectSooner = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
})
