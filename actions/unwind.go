package actions

import (
	"fmt"
	"slices"
	"time"

	"github.com/spillway-console/spillway/internal/wire"
)

// fail has the run taken back.
func (c *conductor) fail(format string, args ...any) {
	if c.Unwinding == "" {
		c.State, c.Unwinding = wire.Running, fmt.Sprintf(format, args...)
	}
}

// unwind undoes the run's overrides, newest first.
func (c *conductor) unwind() {
	for i, s := range slices.Backward(c.Stages) {
		switch s.State {
		case wire.StepPending:
			s.State = wire.StepSkipped
		case wire.StepRunning:
			s.State = wire.StepFailed
		}
		// One that was being made at a crash is not in Override yet.
		if k := c.runner.find(c.overrideID(i)); k != nil {
			c.Doing = c.takeBack(s, k)
			if k.mu.Unlock(); c.Doing != "" {
				return
			}
		}
	}
	c.Doing = ""
	c.release()
	switch {
	case len(c.current().Rollout.keptOut()) > 0:
		c.State = wire.Stopped
		c.conclude(wire.OutcomeStopped)
	case c.Aborted:
		c.end(wire.Stopped, wire.OutcomeStopped)
	default:
		c.end(wire.Failed, wire.OutcomeFailed)
	}
}

// takeBack ends a stage's override, and says what it waits for if that takes time.
// One with steps is lifted by them, and put back if its service cannot take the load.
func (c *conductor) takeBack(s *stage, k *keeper) (doing string) {
	steps := slices.DeleteFunc(slices.Clone(s.Changes[0].Lift), func(multiple float64) bool { return k.Eased != 0 && (multiple-k.Eased)*(multiple-1) <= 0 })
	switch {
	case k.Pinned && k.Phase == holding && len(steps) > 0:
		s.Lifting = true
		c.commit()
		k.liftNow(steps)
	case k.Pinned && k.Phase != ended:
		entry := k.entry("", "")
		entry.Reason = c.Unwinding
		s.Detail = k.undo(entry).Message
	}
	if s.Lifting && k.Phase == lifting && time.Since(k.Expires) < time.Duration(len(steps)+1)*k.liftStep()+leverTimeout {
		return "letting traffic back by steps"
	}
	if s.Lifting && k.Phase == overdue {
		s.Detail = "it was put back, and stays in force as " + k.ID
		c.Unwinding += "; " + k.ID + " stays in force, since its service turned critical without it"
	}
	s.Lifting = false
	return ""
}

// liftNow has a pinned override expire, through these multiples of its amounts.
func (k *keeper) liftNow(steps []float64) {
	k.Pinned, k.Expires = false, time.Now().Truncate(time.Second)
	for _, change := range k.Changes {
		if len(change.Lift) > 0 {
			change.Lift = steps
		}
	}
	k.save()
	k.settle()
}

func (c *conductor) overrideID(stage int) string { return fmt.Sprintf("%s-%d", c.ID, stage+1) }

// release leaves the stages' overrides to last their lifetime, like any other.
func (c *conductor) release() {
	for _, s := range c.Stages {
		if k := c.runner.find(s.Override); k != nil {
			if k.Pinned && k.Phase == holding {
				k.Pinned, k.Started, k.Expires = false, time.Now(), expiry(time.Now(), c.Lifetime)
				k.save()
				k.settle()
			}
			k.mu.Unlock()
		}
	}
}
