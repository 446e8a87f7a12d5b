package actions

import (
	"cmp"
	"context"
	"slices"

	"github.com/spillway-console/spillway/internal/config"
	"github.com/spillway-console/spillway/internal/fleet"
	"github.com/spillway-console/spillway/internal/wire"
	"github.com/spillway-console/spillway/runbooks"
)

// topTalkers is how many talkers of each kind a survey lists.
const topTalkers = 10

// Survey says which runbooks work in each environment, and who is calling the
// most. It changes nothing.
func Survey(ctx context.Context, levers *Levers, environments []config.Environment, books []runbooks.Runbook) wire.Survey {
	survey := wire.Survey{Offers: []wire.Offer{}, Talkers: []wire.Talker{}}
	for _, part := range each(environments, func(env config.Environment) wire.Survey {
		readings := readAll(ctx, levers.in(env))
		part := wire.Survey{Talkers: talkers(ctx, env.Name, readings)}
		for _, book := range books {
			part.Offers = append(part.Offers, offer(env.Name, book, readings))
		}
		return part
	}) {
		survey.Offers = append(survey.Offers, part.Offers...)
		survey.Talkers = append(survey.Talkers, part.Talkers...)
	}
	slices.SortStableFunc(survey.Talkers, busiestFirst)
	return survey
}

// offer says that a runbook works if each of its sure steps does, and any of its conditional ones.
func offer(env string, book runbooks.Runbook, readings []reading) wire.Offer {
	o := wire.Offer{Env: env, Runbook: book.Name, WhyNot: book.Broken, Services: []string{}, Together: true}
	var all []reading
	var whyNone string
	for _, step := range book.Steps {
		able, whyNot := ableTo(step.Set, readings)
		if whyNone = cmp.Or(whyNone, whyNot); step.When == "" {
			o.WhyNot = cmp.Or(o.WhyNot, whyNot)
		}
		all, o.Together = append(all, able...), o.Together && together(step.Set, able)
	}
	if len(all) == 0 {
		o.WhyNot = cmp.Or(o.WhyNot, whyNone)
	}
	if o.WhyNot == "" {
		o.Services = servicesOf(all)
	}
	return o
}

func talkers(ctx context.Context, env string, readings []reading) []wire.Talker {
	rates, totals := map[wire.Talker]float64{}, map[string]float64{}
	for _, traffic := range each(readings, func(r reading) (traffic Traffic) {
		if r.err == nil {
			traffic, _ = r.lever.traffic(ctx) // a lever that counts no talkers adds none
		}
		return traffic
	}) {
		counted := map[string]bool{}
		for _, talker := range traffic.Talkers {
			rates[wire.Talker{Env: env, By: talker.By, Value: talker.Value}] += talker.PerSecond
			if !counted[talker.By] {
				counted[talker.By] = true
				totals[talker.By] += traffic.PerSecond
			}
		}
	}
	var all []wire.Talker
	for talker, perSecond := range rates {
		talker.PerSecond, talker.Share = perSecond, fleet.Of(min(perSecond/totals[talker.By], 1))
		all = append(all, talker)
	}
	slices.SortFunc(all, busiestFirst)
	listed := map[string]int{}
	return slices.DeleteFunc(all, func(t wire.Talker) bool {
		listed[t.By]++
		return listed[t.By] > topTalkers
	})
}

func busiestFirst(a, b wire.Talker) int {
	return cmp.Or(cmp.Compare(b.PerSecond, a.PerSecond), cmp.Compare(a.By, b.By), cmp.Compare(a.Value, b.Value))
}
