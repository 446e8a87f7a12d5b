// Package e2e tests spillway as its users meet it: the built binary, against
// real servers, with the console on a pseudo-terminal.
package e2e

import (
	"flag"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

func TestMain(m *testing.M) {
	// They mostly wait for servers, so more of them run at once than there are cores.
	_ = flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0))))
	os.Exit(testbed.Main(m))
}
