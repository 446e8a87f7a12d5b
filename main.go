// Spillway is a terminal console for the person on call during an overload.
package main

import (
	"os"

	"github.com/spillway-console/spillway/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
