package config

import (
	"path/filepath"

	"github.com/adrg/xdg"
)

// Dir holds config.yaml, and the user's themes, packs and runbooks in folders of those names.
func Dir() string { return filepath.Join(xdg.ConfigHome, "spillway") }

// DefaultFile is the config file that is read when no other is named.
func DefaultFile() string { return filepath.Join(Dir(), "config.yaml") }

// StateDir holds the journal and the private agent's socket.
func StateDir() string { return filepath.Join(xdg.StateHome, "spillway") }

func home() string { return xdg.Home }
