package config

import (
	"context"
	"os"
	"strings"
)

// ReadSecret returns the value in a file, without what an editor puts around it.
func ReadSecret(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF")), err
}

// secretFiles has the HTTP client read with ReadSecret, since its own reader keeps a byte order mark.
type secretFiles struct{}

func (secretFiles) Fetch(_ context.Context, path string) (string, error) { return ReadSecret(path) }
