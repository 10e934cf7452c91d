package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/policy"
)

// climb starts the next attempt, waits for an engine, or parks.
func (r *Run) climb(ctx context.Context) error {
	if err := r.openResources(ctx); err != nil {
		return err
	}

	s := r.state
	ask := s.ask()
	switch {
	case s.Spec.Deadline > 0 && time.Since(s.Clock) >= s.Spec.Deadline:
		return r.parkWithReport(ctx, Gate{Kind: OverBudget, Subject: aboutDeadline,
			Reason: fmt.Sprintf("the deadline of %s has passed", s.Spec.Deadline)})
	case len(ask.Tried) >= len(s.Spec.Ladder)+s.Granted:
		return r.parkWithReport(ctx,
			Gate{Kind: Exhausted, Reason: "every rung of the ladder was tried, and no attempt passed"})
	case r.gaveUpTwice():
		return r.stopEarly(ctx)
	}

	workers, circuits, err := r.available(ctx, s.Spec.Builders, ask.Rung.Effort)
	if err != nil {
		return err
	}
	if len(workers) == 0 {
		return r.awaitCapacity(ctx, s.Spec.Builders, circuits)
	}
	for _, w := range workers {
		if s.wroteTests(w.Name, w.Model) {
			ask.Avoid = append(ask.Avoid, w.Name)
		}
	}

	funds, err := r.store.Ledger.Funds(ctx, r.claim("", "", 0))
	if err != nil {
		return err
	}

	top, _, err := r.available(ctx, s.Spec.Builders, s.topEffort())
	if err != nil {
		return err
	}

	learnt, err := r.store.learn(ctx, s, r.resources.engines, top, funds.Unspent)
	if err != nil {
		return err
	}
	workers, skips := learnt.narrow(ask.Rung.Effort, workers)
	if len(workers) == 0 {
		return r.record(ctx, &Skipped{Why: skips})
	}

	if last := s.lastAttempt(); last.needsDiagnosis() {
		stays := slices.ContainsFunc(workers, func(p engine.Projection) bool { return p.Name == last.Engine })
		pinnedElsewhere := ask.Rung.Engine != "" && ask.Rung.Engine != last.Engine

		return r.diagnose(ctx, last, stays && !ask.StepUp && !pinnedElsewhere, learnt)
	}

	return r.startAttempt(ctx, ask, workers, circuits, learnt, funds.Tightest, skips)
}

// startAttempt picks one of the workers, and parks if the run cannot pay for it. skips says why others were left out.
func (r *Run) startAttempt(
	ctx context.Context, ask policy.Ask, workers []engine.Projection, circuits map[string]policy.Circuit,
	learnt learnt, tightest ledger.Bound, skips string,
) error {
	var worker engine.Projection
	var choice policy.Choice
	err := r.store.Ledger.Rotate(ctx, ask.Rung.Effort, func(credits policy.Credits) policy.Credits {
		choice = policy.Pick(ask, learnt.Rank(candidates(dropUnaffordable(workers, learnt.affords), circuits)), credits)
		worker = chosen(workers, choice)
		if !learnt.affords(worker) {
			return credits
		}
		return choice.Credits
	})
	if err != nil {
		return err
	}

	if !learnt.affords(worker) {
		return r.parkWithReport(ctx, learnt.shortfall(r.budgetGate(tightest, worker.Name), worker))
	}

	started := r.state.plan(ask, worker, joinReasons(skips, choice.Why))
	if err := r.handOver(ctx, started); err != nil {
		return err
	}
	return r.record(ctx, started)
}

// ask is what the next attempt needs of its engine.
func (s *State) ask() policy.Ask {
	attempts := s.Attempts()
	n := len(attempts) + 1
	ask := policy.Ask{Rung: s.Spec.Ladder.At(n, s.Spec.Floor), StepUp: s.Spec.Ladder.StepsUp(n), Prefer: s.Spec.Prefer,
		SuggestedTier: s.Spec.SuggestedTier}
	for _, try := range attempts {
		ask.Tried, ask.Achieved = append(ask.Tried, try.Engine), try.Achieved
	}

	return ask
}

func candidates(workers []engine.Projection, circuits map[string]policy.Circuit) []policy.Candidate {
	pool := make([]policy.Candidate, len(workers))
	for i, p := range workers {
		pool[i] = policy.Candidate{Name: p.Name, Model: p.Model, Weight: 1, Health: circuits[p.Name].Health(),
			Achieves: p.Achieves, Tier: p.Tier, Price: p.PriceIndex(), Metered: p.Billing == policy.Metered}
		if p.Weight > 0 {
			pool[i].Weight = p.Weight
		}
	}

	return pool
}

func chosen(workers []engine.Projection, choice policy.Choice) engine.Projection {
	return workers[slices.IndexFunc(workers, func(p engine.Projection) bool { return p.Name == choice.Engine })]
}

// affordable reports whether what is left pays for a short call.
func affordable(p engine.Projection, left float64) bool {
	const shortPrompt = 500
	output, _ := policy.Allowance(left, *p.Price, shortPrompt, p.MaxOutput)
	return !p.Metered() || output > 0
}

// dropUnaffordable drops each engine that is too dear and that an affordable one can
// stand in for. Where none can, it stays, so that the user is asked for the money.
func dropUnaffordable(workers []engine.Projection, affords func(engine.Projection) bool) []engine.Projection {
	return slices.DeleteFunc(slices.Clone(workers), func(p engine.Projection) bool {
		return !affords(p) && slices.ContainsFunc(workers, func(other engine.Projection) bool {
			return affords(other) && other.Achieves.Rank() >= min(p.Achieves.Rank(), p.Requested.Rank())
		})
	})
}

// plan turns the dial for a chosen engine.
func (s *State) plan(ask policy.Ask, p engine.Projection, whyEngine string) *Started {
	spec, n := s.Spec, len(ask.Tried)+1
	e := &Started{N: n, Rung: ask.Rung, Engine: p.Name, Model: p.Model, Achieved: p.Achieves, Tier: p.Tier,
		Why: Why{Engine: whyEngine}}
	switch {
	case n > len(spec.Ladder):
		e.Why.Effort = "a gate granted this attempt, at the ladder's top effort"
	case ask.Rung.Effort != spec.Ladder[n-1].Effort && s.Author != nil && s.Author.NoFailingTest != "":
		e.Why.Effort = "no test fails, so nothing would catch a weak attempt"
	case ask.Rung.Effort != spec.Ladder[n-1].Effort:
		e.Why.Effort = fmt.Sprintf("--effort raised rung %d from %s", n, spec.Ladder[n-1].Effort)
	default:
		e.Why.Effort = fmt.Sprintf("it is rung %d of %d", n, len(spec.Ladder))
	}
	if p.Achieves.Rank() < ask.Rung.Effort.Rank() {
		e.Why.Effort += fmt.Sprintf("; %s achieves only %s", p.Name, p.Achieves)
	}

	e.Shape, e.Why.Shape = spec.Dial.Shape(policy.Worker{Tier: p.Tier, Program: p.IsProgram(),
		NoLoop: p.LoopNative != nil && !*p.LoopNative, Degraded: p.DegradedMode, Fallback: p.Fallback,
		FailedLoop: slices.ContainsFunc(s.Tries, func(t *Try) bool {
			return t.Engine == p.Name && t.Model == p.Model && t.Worked != nil && t.Worked.CannotLoop
		}),
	}, spec.Shape, spec.SuggestedTier)
	e.Limits = spec.Limits[e.Shape].For(e.Shape)
	if spec.MaxFiles > 0 {
		e.Limits.Paths = spec.MaxFiles
	}
	if fewer := policy.AffordableSamples(e.Limits.Samples, s.Base.Duration, spec.RungTime); fewer < e.Limits.Samples &&
		e.Shape == policy.Pipeline {
		e.Why.Samples = fmt.Sprintf(
			"fewer samples, %d a step and not %d: a check takes %s, and a stronger rung about %s",
			fewer, e.Limits.Samples, s.Base.Duration.Round(100*time.Millisecond), spec.RungTime)
		e.Limits.Samples = fewer
	}
	return e
}

func (r *Run) budgetGate(bound ledger.Bound, engine string) Gate {
	if bound == ledger.DailyBudget {
		year, month, day := time.Now().Date()
		return Gate{Kind: OverBudget, Subject: aboutDaily, Reset: time.Date(year, month, day+1, 0, 0, 0, 0, time.Local),
			Reason: fmt.Sprintf("what is left of the daily_budget of %s will not pay for a call of %s; "+
				"wait until tomorrow, or raise it in your configuration",
				dollars(*r.resources.config.DailyBudget), engine)}
	}
	return Gate{Kind: OverBudget, Detail: r.explainEstimates(engine),
		Reason: fmt.Sprintf("%s of the budget of %s is spent, and the rest will not pay for a call of %s",
			r.state.Spend.Dollars(), dollars(r.state.Spec.BudgetUSD), engine)}
}
