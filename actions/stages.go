package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

const (
	// setTimeout is how long a step waits for its override to reach every target.
	setTimeout = time.Minute
	askEvery   = 2 * time.Second
)

// perform moves on any stage but a restart.
func (c *conductor) perform(ctx context.Context, s *stage, now time.Time) {
	switch change := s.Changes[0]; {
	case change.Checkpoint != "":
		s.Step, s.Detail, c.State = 1, "resume it to go on", wire.Paused
		c.note(c.entry(wire.OutcomePaused, change.Checkpoint))
	case change.Wait != nil:
		c.wait(ctx, s, *change.Wait, now)
	case change.Ease != nil:
		c.ease(s, *change.Ease, now)
	default:
		c.set(ctx, s, now)
	}
}

// set makes the stage's override, with the guards run again first.
func (c *conductor) set(ctx context.Context, s *stage, now time.Time) {
	id := c.overrideID(c.At)
	caller := Caller{Name: c.Owner, Environments: []config.Environment{c.Env}}
	run, made := c.runner.repeated(caller, s.Override, id)
	var err error
	if !made {
		d := &draft{
			id: id, parent: c.ID, caller: caller, env: c.Env, runbook: c.Runbook, lifetime: c.Lifetime,
			request: wire.Request{Reason: c.Reason, Pass: c.Passed},
		}
		if err = c.runner.fill(ctx, d, slices.Clone(s.Changes)); err == nil {
			run = c.runner.judged(d, id)
		}
		if s.Override = d.id; run.State == wire.Planned && c.commit() {
			d.uses = c.Uses // only now, since the run has had any approval
			run, err = c.runner.apply(d, run, id)
		}
	}
	if s.Detail = run.Message; err != nil {
		s.Detail = err.Error()
	}
	switch {
	case run.State == wire.Done:
		s.State = wire.StepDone
	case ctx.Err() != nil:
	case run.State == wire.Refused:
		c.fail("%s was refused by the %s guard: %s", s.describe(), run.Guard, run.Message)
	case run.State == wire.Failed, now.Sub(s.Began) > setTimeout:
		c.fail("%s failed: %s", s.describe(), s.Detail)
	}
}

var errNotYet = errors.New("it does not hold yet")

func (c *conductor) wait(ctx context.Context, s *stage, wait runbooks.Wait, now time.Time) {
	if wait.Until == "" {
		if now.Sub(s.Began) >= wait.For {
			s.State = wire.StepDone
		}
		return
	}
	env, pause := c.Env, askEvery
	if s.Detail == "" {
		pause = 0
	}
	asked, err := c.await("wait", func() error {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		holds, err := c.runner.world.Holds(ctx, env, wait.Until)
		if err == nil && !holds {
			return errNotYet
		}
		return err
	})
	switch {
	case !asked:
	case err != nil:
		s.Since, s.Detail = time.Time{}, err.Error()
	case s.Since.IsZero():
		s.Since, s.Detail = now, "it holds"
	}
	if asked && err == nil && now.Sub(s.Since) >= wait.For {
		s.State = wire.StepDone
	} else if asked && now.Sub(s.Began) > wait.Timeout {
		c.fail("%s was not met within %s (%s)", wait.Until, plain.Duration(wait.Timeout), s.Detail)
	}
}

// ease takes the run's last override through its lift steps, for as long as its
// services are known not to be critical, and then lets it expire.
func (c *conductor) ease(s *stage, hold time.Duration, now time.Time) {
	var made *stage
	for _, earlier := range c.Stages[:c.At] {
		if earlier.Override != "" {
			made = earlier
		}
	}
	var k *keeper
	if made != nil {
		k = c.runner.find(made.Override)
	}
	if k == nil {
		s.State, s.Detail = wire.StepDone, "it had already ended"
		return
	}
	defer k.mu.Unlock()
	if !k.Pinned || k.Phase != holding {
		s.State, s.Detail = wire.StepDone, "traffic is back"
		return
	}
	multiples := append([]float64{1}, made.Changes[0].Lift...)
	c.judgeEasing(s, k, hold, now)
	switch {
	case s.Failures >= c.Env.Ramp.Patience():
		// Undoing the override now would be the very jump that the service cannot take.
		k.Pinned, k.Eased, k.Expires = false, 0, expiry(now, c.Lifetime)
		c.fail("%s turned critical each time that traffic was let back, so %s stays in force", plain.List(k.services()), k.ID)
	case s.Step >= len(multiples):
		c.commit()
		k.liftNow(nil)
		return
	case k.Eased == multiples[s.Step]:
		return
	default:
		k.Eased = multiples[s.Step]
	}
	c.commit()
	k.save()
	k.settle()
}

func (c *conductor) judgeEasing(s *stage, k *keeper, hold time.Duration, now time.Time) {
	worst, name := fleet.OK, ""
	for _, service := range k.services() {
		if health := c.runner.world.Health(c.Env, service); health == fleet.Critical || health == fleet.Unknown && worst != fleet.Critical {
			worst, name = health, service
		}
	}
	var amounts []string
	for _, change := range k.Changes {
		amounts = plain.Once(amounts, change.describe(k.want(change, now).Amount))
	}
	at := strings.Join(amounts, ", ")
	switch s.HeldUp = worst == fleet.Unknown; {
	case s.HeldUp:
		s.Since, s.Detail = time.Time{}, fmt.Sprintf("%s; there is no data on %s, so it holds", at, name)
	case s.Since.IsZero():
		s.Since, s.Detail = now, at
	case worst == fleet.Critical && (s.Step > 0 || now.Sub(s.Since) >= hold):
		s.Step, s.Since, s.Failures = max(s.Step-1, 0), time.Time{}, s.Failures+1
		c.note(c.entry(wire.OutcomeStepFailed, fmt.Sprintf("%s: %s is critical", at, name)))
	case worst != fleet.Critical && now.Sub(s.Since) >= hold:
		s.Step, s.Since = s.Step+1, time.Time{}
		c.note(c.entry(wire.OutcomeStepPassed, fmt.Sprintf("%s: not critical for %s", at, plain.Duration(hold))))
	}
}

// stageSteps previews what a stage does beside setting controls.
func (d *draft) stageSteps(i int, s *stage) []wire.Step {
	switch {
	case s.Rollout != nil:
		return s.Rollout.preview(d.env, d.movesOf(i))
	case len(s.Changes) == 0 || s.Changes[0].Control != "":
		return nil
	}
	return []wire.Step{{Change: s.describe(), Commands: []string{}, State: wire.StepPlanned}}
}

func (d *draft) estimate(i int, s *stage) time.Duration {
	switch {
	case s.Rollout != nil:
		return s.Rollout.estimate()
	case len(s.Changes) == 0:
	case s.Changes[0].Wait != nil:
		return s.Changes[0].Wait.For
	case s.Changes[0].Ease != nil:
		for _, m := range slices.Backward(d.moves) {
			if m.stage < i && m.Control != runbooks.Restart {
				return time.Duration(len(m.lift)+1) * *s.Changes[0].Ease
			}
		}
	}
	return 0
}
