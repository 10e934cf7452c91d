package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// The rules by which the default ladder learns. docs/ladder.md explains each.
const (
	// The solve rate of a model's first attempts counts once there have been this many, and that of any repeats likewise.
	leastFirsts, leastRepeats = 4, 2
	// The solve rates assumed beforehand.
	firstPrior, repeatPrior = 0.5, 0.25
	// leastRepeatRate is the solve rate under which the strongest model is not asked again.
	leastRepeatRate = 0.05
	// The choice that looks worse gets a trial once runs have spent trialSpend times its expected loss. A second try at a
	// task waits for retrialSpend times, since only hard tasks get that far, and they cost more.
	trialSpend, retrialSpend = 80, 200
	// A skipped rung waits for at most trialRuns runs for each attempt that it has made.
	trialRuns = 20
)

// Option is the candidate as a history knows it.
func (c Candidate) Option() Option { return Option{c.Name, c.Model, c.Achieves} }

// Strongest is the candidate that a ladder climbs towards. Among equals, a higher token price stands for strength.
func Strongest(pool []Candidate) Candidate {
	return slices.MaxFunc(pool, func(a, b Candidate) int {
		return cmp.Or(a.Achieves.Rank()-b.Achieves.Rank(), a.Tier.Rank()-b.Tier.Rank(), cmp.Compare(a.Price, b.Price))
	})
}

// Climb is a run in progress, as the default ladder judges it.
type Climb struct {
	History
	// Top is the strongest engine at the ladder's top effort, and Tried lists the run's attempts so far.
	Top   Candidate
	Tried []Option
}

// Narrow returns the candidates that are worth a rung at this effort, with a sentence for each that is skipped or on
// trial. If none is left, the rung is skipped. The first attempt of Top is always worth it.
func (c Climb) Narrow(effort Effort, pool []Candidate) (kept []Candidate, why []string) {
	if why := c.whyStartAtTop(); why != "" {
		return filter(pool, func(k Candidate) bool { return k.Option() == c.Top.Option() }), []string{why}
	}

	needed := 0
	for _, candidate := range pool {
		w := c.weigh(candidate.Option(), c.Tried)
		switch {
		case w.loss <= 0:
			kept = append(kept, candidate)
		case w.due && !c.madeTrial():
			kept = append(kept, candidate)
			why = append(why, fmt.Sprintf("%s is due for a new trial, though %s", w.name, w.evidence))
		default:
			needed = max(needed, min(effort.Rank(), candidate.Achieves.Rank()))
			why = append(why, fmt.Sprintf("%s does not pay in this repository: %s", w.name, w.evidence))
		}
	}

	// A weaker engine does not take the place of one that is skipped.
	return filter(kept, func(k Candidate) bool { return k.Achieves.Rank() >= needed }), why
}

// whyStartAtTop says why the run opens with Top although a lower rung seems to pay, or is "". Otherwise Top would meet
// only the tasks that others failed at. Those cost it more, which makes every lower rung look better than it is.
func (c Climb) whyStartAtTop() string {
	if len(c.Tried) > 0 || len(c.samples) == 0 {
		return ""
	}

	// A start at another effort counts too, as when Top turned out not to be available and a stand-in went first.
	top, opener := c.Top.Option(), c.samples[0].Option
	since := c.since(c.tally(func(s sample) bool { return s.isOpening() && (s.Option == top || s.Effort != opener.Effort) }))

	w := c.weigh(opener, nil)
	if w.loss >= 0 || since.runsSince < leastFirsts || since.spentSince < -w.loss*trialSpend {
		return ""
	}

	return fmt.Sprintf("%s goes first this once, to learn what a usual task costs it and so whether %s pays", top, opener)
}

// madeTrial reports whether the run has already made an attempt that does not pay. One is enough for a run.
func (c Climb) madeTrial() bool {
	for i, o := range c.Tried {
		if c.weigh(o, c.Tried[:i]).loss > 0 {
			return true
		}
	}
	return false
}

// weighing is what the history says of one attempt.
type weighing struct {
	// loss is its expected cost less what it is expected to save.
	loss float64
	// due says that it is time to try it again.
	due            bool
	name, evidence string
}

// weigh judges an attempt that would follow some others. An attempt pays if it costs less than it saves, and what it
// saves, each time that it solves a task, is an attempt of Top.
func (c Climb) weigh(o Option, before []Option) weighing {
	top := c.Top.Option()
	topFailed, repeat := slices.Contains(before, top), slices.ContainsFunc(before, o.sameModel)

	// A model's efforts share their evidence, until each has its own.
	costs := c.tally(firstBy(o))
	if costs.attempts < leastCosts {
		costs = c.tally(func(s sample) bool { return s.sameModel(o) })
	}
	if o == top && !topFailed || costs.attempts < leastCosts || costs.cost == 0 {
		return weighing{}
	}

	// Failing where Top has failed says little about a model that goes before it.
	like := func(s sample) bool {
		return s.sameModel(o) && s.isRepeat() == repeat && (topFailed || !slices.Contains(s.before, top))
	}
	model := c.tally(like)
	own := c.tally(func(s sample) bool { return like(s) && s.Option == o })

	w, rate := weighing{name: o.String()}, firstRate(own, model)
	if repeat {
		w.name, rate = "another attempt by "+w.name, c.repeatRate(own, model)
	}

	cost := costs.meanCost()
	saves, _ := c.Cost(top, c.Top.Price)
	w.evidence = fmt.Sprintf("it solved %d of its last %d such attempts", model.solved, model.attempts)
	if model.attempts == 0 {
		w.evidence = fmt.Sprintf("it is expected to solve at most %.0f%% of such tasks", 100*rate)
	}

	switch {
	case topFailed && o.sameModel(top):
		// Nothing stronger is left to save, so only an attempt that hardly ever helps is a loss.
		if model.attempts >= leastRepeats && rate < leastRepeatRate {
			w.loss = cost
		}
	case saves > 0:
		w.loss = cost - rate*saves
		w.evidence += fmt.Sprintf(", at %.0f%% of the cost of %s", 100*cost/saves, top)
	}

	w.due = c.dueForTrial(model, w.loss, saves, repeat || topFailed)

	return w
}

// firstRate is the share of tasks that a model's first attempt is taken to solve. A skip ends the evidence, so the
// model gets the benefit of the doubt: every task until it has a record, and then one standard error.
func firstRate(own, model tally) float64 {
	if model.attempts < leastFirsts {
		return 1
	}

	rate := own.rate(model.rate(firstPrior))

	return min(rate+math.Sqrt(rate*(1-rate)/float64(model.attempts+2)), 1)
}

// repeatRate is the same for a repeat. Repeats are rare, so those of all models count towards it.
func (c Climb) repeatRate(own, model tally) float64 {
	all := c.tally(sample.isRepeat)
	if all.attempts < leastRepeats {
		return 1
	}

	return own.rate(model.rate(all.rate(repeatPrior)))
}

// dueForTrial reports whether an attempt that is expected to lose money should be made all the same.
func (c Climb) dueForTrial(made tally, loss, saves float64, secondTry bool) bool {
	last := c.since(made)
	switch {
	case made.last.Solved && made.last.Cost < saves:
		return true
	case secondTry:
		return last.spentSince >= retrialSpend*loss
	}

	return last.spentSince >= trialSpend*loss || last.runsSince >= trialRuns*max(made.attempts, leastCosts)
}

func (o Option) String() string {
	if o.Model == "" {
		return fmt.Sprintf("%s at %s", o.Engine, o.Effort)
	}
	return fmt.Sprintf("%s (%s) at %s", o.Engine, o.Model, o.Effort)
}

// Rank gives each candidate the cost of an attempt in place of its token price, once any such cost is known.
func (c Climb) Rank(pool []Candidate) []Candidate {
	topCost, _ := c.Cost(c.Top.Option(), c.Top.Price)
	ranked := slices.Clone(pool)
	for i, k := range pool {
		ranked[i].Price, ranked[i].Measured = c.Cost(k.Option(), k.Price)
		if k.Price > 0 && ranked[i].Price == 0 {
			return pool
		}

		// A candidate on trial must not lose its turn to the very cost that the trial is to check.
		if w := c.weigh(k.Option(), c.Tried); w.loss > 0 && w.due {
			ranked[i].Price = min(ranked[i].Price, topCost)
		}
	}

	return ranked
}
