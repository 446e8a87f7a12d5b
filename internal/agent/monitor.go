package agent

import (
	"context"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
)

type monitor struct{}

func newMonitor(context.Context) monitor { return monitor{} }

func (monitor) health(config.Environment, string) fleet.Health { return fleet.Unknown }
