// Package e2e tests spillway as its users meet it: the built binary, against
// real servers, with the console on a pseudo-terminal.
package e2e

import (
	"os"
	"testing"

	"github.com/spillway-console/spillway/internal/testbed"
)

func TestMain(m *testing.M) {
	os.Exit(testbed.Main(m))
}
