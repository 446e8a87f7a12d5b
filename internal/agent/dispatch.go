package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spillway-console/spillway/actions"
	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/parallel"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

const callTimeout = time.Minute

// A site is an agent that a call goes to: a deployed one, or else the private one.
type site struct{ *remote }

func (s site) label() string {
	if s.remote == nil {
		return ""
	}
	return s.name
}

// An answer is one site's part of a run.
type answer struct {
	site
	run wire.Run
	err error
}

func (d *Desk) dispatch(ctx context.Context, sites []site, call func(site) wire.Call) []answer {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	key := actions.NewID()
	return parallel.Each(sites, func(s site) answer {
		send, call := d.callPrivate, call(s)
		if call.Key = key; s.remote != nil {
			send = s.call
		}
		reply, err := send(ctx, call)
		if s.remote != nil {
			reply.Run.Env = s.env.Name
		}
		return answer{s, reply.Run, err}
	})
}

// callPrivate reads progress from the journal, which needs no agent once a run has ended.
func (d *Desk) callPrivate(ctx context.Context, call wire.Call) (reply wire.Reply, err error) {
	if call.Method != wire.MethodProgress {
		return d.dir.call(ctx, call)
	}
	if err = d.Resume(ctx); err == nil {
		reply.Run, err = actions.Progress(d.journal, call.ID)
	}
	return reply, err
}

// remotesIn returns the deployed agents of the environment that a request is for.
func (d *Desk) remotesIn(name string) (env config.Environment, remotes []*remote) {
	if env, _ = config.Find(d.environments, name); name == "" && len(d.environments) == 1 {
		env = d.environments[0]
	}
	if len(env.Among) > 0 || env.ReadOnly { // the private agent will refuse
		return env, nil
	}
	return env, slices.DeleteFunc(slices.Clone(d.remotes), func(r *remote) bool { return r.env.Name != env.Name })
}

// Plan returns a run that is planned or refused.
func (d *Desk) Plan(ctx context.Context, request wire.Request) (wire.Run, error) {
	sites, silent, astray := []site{{}}, []answer(nil), ""
	env, remotes := d.remotesIn(request.Env)
	var surveys []surveyed
	if len(remotes) > 0 {
		surveys = d.surveyEach(ctx, []config.Environment{env}, remotes, true)
	}
	book, err := runbooks.Find(d.Runbooks(), request.Runbook)
	var changes []runbooks.Change
	if err == nil {
		changes, err = book.Bind(request.Arguments)
	}
	if err = cmp.Or(err, env.CheckApproval(runbooks.NamesOf(d.Runbooks()))); err != nil {
		return wire.Run{}, wire.Usagef("%w", err)
	}
	if len(remotes) > 0 {
		if sites, silent, err = concerned(surveys, book.Name, changes); len(sites) == 0 && len(silent) > 0 {
			return wire.Run{}, silent[0].err
		} else if err != nil {
			sites, silent, astray = []site{{}}, nil, err.Error()
		}
	}
	plan := func(id string) []answer {
		return d.dispatch(ctx, sites, func(site) wire.Call {
			call := d.local(wire.Call{Method: wire.MethodPlan, ID: id, Request: request})
			call.Local.Astray = astray
			return call
		})
	}
	id := actions.NewID()
	answers := plan(id)
	// Where it adjusts an override, the agents that lack that one must use its ID too.
	adjusts := slices.IndexFunc(answers, func(a answer) bool { return a.run.State == wire.Planned && a.run.ID != id })
	refused := slices.ContainsFunc(answers, func(a answer) bool { return a.run.State == wire.Refused })
	if adjusts >= 0 && len(answers) > 1 && !refused {
		answers = plan(answers[adjusts].run.ID)
	}
	return mergePlans(append(answers, silent...))
}

// partsOf returns the deployed agents that have a part in a plan, and those that did not answer for it.
func partsOf(plan wire.Run, remotes []*remote) (sites []site, absent []answer) {
	for _, r := range remotes {
		if hash, asked := plan.Hashes[r.name]; hash != "" {
			sites = append(sites, site{r})
		} else if asked {
			absent = append(absent, answer{site: site{r}, err: errors.New(r.name + " did not answer for the plan; do it again when it is back")})
		}
	}
	return sites, absent
}

// Confirm applies a plan, wherever it is still what the request would give.
func (d *Desk) Confirm(ctx context.Context, request wire.Request, plan wire.Run) (wire.Run, error) {
	_, remotes := d.remotesIn(request.Env)
	sites, absent := partsOf(plan, remotes)
	if plan.Hash != "" {
		sites = append([]site{{}}, sites...)
	}
	if len(sites) == 0 {
		return wire.Run{}, errors.New("there is no plan to confirm; preview it again")
	}
	request.Among = len(plan.Hashes)
	answers := d.dispatch(ctx, sites, func(s site) wire.Call {
		return d.local(wire.Call{Method: wire.MethodConfirm, ID: plan.ID, Hash: cmp.Or(plan.Hashes[s.label()], plan.Hash), Request: request})
	})
	return mergeResults("in force", append(answers, absent...))
}

// Undo takes an override back.
func (d *Desk) Undo(ctx context.Context, id, reason string) (wire.Run, error) {
	return d.everywhere(ctx, "undone", wire.Call{Method: wire.MethodUndo, ID: id, Request: wire.Request{Reason: reason}})
}

// Extend moves an override's expiry later; by zero, for the usual lifetime.
func (d *Desk) Extend(ctx context.Context, id string, by time.Duration, reason string) (wire.Run, error) {
	return d.everywhere(ctx, "extended", wire.Call{Method: wire.MethodExtend, ID: id, Request: wire.Request{For: by, Reason: reason}})
}

// Steer pauses, resumes or aborts a procedure.
func (d *Desk) Steer(ctx context.Context, method wire.Method, id, reason string) (wire.Run, error) {
	return d.everywhere(ctx, "done", wire.Call{Method: method, ID: id, Request: wire.Request{Reason: reason}})
}

// Progress says how far a run has come, or how it ended. For one that awaits approval it gives the plan.
func (d *Desk) Progress(ctx context.Context, id string) (wire.Run, error) {
	return d.everywhere(ctx, "done", wire.Call{Method: wire.MethodProgress, ID: id})
}

// Approve lets a colleague's plan start, as Progress or Active gave it.
func (d *Desk) Approve(ctx context.Context, plan wire.Run, reason string) (wire.Run, error) {
	sites, absent := partsOf(plan, d.remotes)
	if len(sites) == 0 {
		return wire.Run{}, wire.NotFoundf("no agent has a plan %s that awaits approval; spillway active lists those that do", plan.ID)
	}
	answers := d.dispatch(ctx, sites, func(s site) wire.Call {
		return wire.Call{Method: wire.MethodApprove, ID: plan.ID, Hash: plan.Hashes[s.name], Request: wire.Request{Reason: reason}}
	})
	return mergeResults("started", append(answers, absent...))
}

// everywhere sends a call about a run to each agent that might have it.
func (d *Desk) everywhere(ctx context.Context, verb string, call wire.Call) (wire.Run, error) {
	var sites []site
	if call.Method == wire.MethodProgress || len(d.remotes) == 0 || d.journal.Unfinished() || slices.ContainsFunc(d.environments, d.levers.Any) {
		sites = append(sites, site{})
	}
	for _, r := range d.remotes {
		sites = append(sites, site{r})
	}
	answers := d.dispatch(ctx, sites, func(site) wire.Call { return d.local(call) })
	missing := answers[len(answers)-1].err
	if answers = slices.DeleteFunc(answers, func(a answer) bool { return wire.KindOf(a.err) == wire.NotFound }); len(answers) == 0 {
		return wire.Run{}, missing
	}
	// A restart runs on one agent. The rest see only its lock, and one that is away has no part in it.
	if i := slices.IndexFunc(answers, func(a answer) bool {
		return slices.ContainsFunc(a.run.Steps, func(s wire.Step) bool { return s.Server != "" })
	}); i >= 0 {
		answers = answers[i : i+1]
	}
	return mergeResults(verb, answers)
}
