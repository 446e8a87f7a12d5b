package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spillway-console/spillway/internal/plain"
	"github.com/spillway-console/spillway/internal/wire"
)

// join puts the sites' parts of a run together. It fails if no site has a part.
func join(answers []answer) (wire.Run, error) {
	first := slices.IndexFunc(answers, func(a answer) bool { return a.err == nil })
	if first < 0 {
		return wire.Run{}, answers[0].err
	}
	run := answers[first].run
	run.Steps, run.Reach, run.Notes, run.Hash = []wire.Step{}, []string{}, []string{}, ""
	run.Hashes = map[string]string{}
	for _, a := range answers {
		if a.remote == nil {
			run.Hash = a.run.Hash
		} else if a.run.Hash != "" || a.err != nil {
			run.Hashes[a.name] = a.run.Hash
		}
		if a.err != nil {
			run.Steps = append(run.Steps, wire.Step{Lever: a.label(), Change: "not reached", Commands: []string{}, State: wire.StepFailed, Error: a.err.Error()})
			continue
		}
		for _, step := range a.run.Steps {
			step.Lever = strings.TrimSuffix(a.says(step.Lever), ": ")
			run.Steps = append(run.Steps, step)
		}
		if len(answers) == 1 {
			run.Reach = append(run.Reach, a.run.Reach...)
		} else if len(a.run.Reach) > 0 {
			run.Reach = append(run.Reach, a.says(strings.Join(a.run.Reach, "; ")))
		}
		run.Notes = plain.Once(run.Notes, a.run.Notes...)
		run.Phrase = cmp.Or(run.Phrase, a.run.Phrase)
	}
	return run, nil
}

func (s site) says(text string) string {
	if s.remote == nil {
		return text
	}
	return s.name + ": " + text
}

// mergePlans refuses the whole plan if any agent refuses its part.
func mergePlans(answers []answer) (wire.Run, error) {
	run, err := join(answers)
	if err != nil {
		return run, err
	}
	for _, a := range answers {
		if a.run.State == wire.Refused && (run.State != wire.Refused || run.Passable || a.run.Guard == run.Guard) {
			run.ID, run.State, run.Guard, run.Passable, run.Message = a.run.ID, wire.Refused, a.run.Guard, a.run.Passable, a.says(a.run.Message)
		}
	}
	if run.State == wire.Refused {
		return run, nil
	}
	for _, a := range answers {
		if a.err != nil {
			run.Notes = append(run.Notes, cmp.Or(a.label(), "the private agent")+" did not answer, so its levers will have no part in this")
		}
	}
	return run, nil
}

// mergeResults is done only if every agent is.
func mergeResults(verb string, answers []answer) (wire.Run, error) {
	run, err := join(answers)
	if err != nil || len(answers) == 1 {
		return run, err
	}
	alike := !slices.ContainsFunc(answers, func(a answer) bool { return a.err != nil || a.run.State != run.State || a.run.Message != run.Message })
	if alike && run.State != wire.Done {
		return run, nil
	}
	var problems []string
	count := map[wire.RunState]int{}
	for _, a := range answers {
		switch count[a.run.State]++; {
		case a.err != nil:
			problems = append(problems, a.err.Error())
		case verb == "undone" && a.run.State == wire.Stopped: // a plan that was withdrawn there
			count[wire.Stopped]--
			count[wire.Done]++
		case a.run.State != wire.Done:
			problems = append(problems, a.says(a.run.Message))
		}
	}
	switch acted := count[wire.Done] + count[wire.Running]; {
	case acted == 0 && run.State == wire.Refused:
		return run, nil
	case count[wire.Done] == len(answers):
		run.State = wire.Done
	case count[wire.AwaitingApproval] > 0:
		run.State = wire.AwaitingApproval
	case count[wire.Paused] > 0:
		run.State = wire.Paused
	case acted == len(answers), run.Procedure && count[wire.Running] > 0:
		run.State = wire.Running
	case count[wire.Stopped] == len(answers):
		run.State = wire.Stopped
	default:
		run.State = wire.Failed
	}
	run.Guard, run.Passable, run.Procedure = "", false, run.Procedure && run.State != wire.Done
	run.Message = fmt.Sprintf("%s on %d of %d agents", verb, count[wire.Done], len(answers))
	if len(problems) > 0 {
		run.Message += ": " + strings.Join(problems[:min(len(problems), 3)], "; ")
	}
	return run, nil
}

// mergeOffers says that a runbook works if it does anywhere.
func mergeOffers(a, b wire.Offer) wire.Offer {
	switch {
	case a.Runbook == "", a.WhyNot != "" && b.WhyNot == "":
		return b
	case b.WhyNot == "":
		a.Services = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Services, b.Services))))
		a.Together, a.Kinds = a.Together || b.Together, plain.Once(slices.Clone(a.Kinds), b.Kinds...)
	}
	return a
}
