package run

import (
	"context"
	"slices"
	"time"

	"github.com/belay/belay/internal/policy"
)

// Plan is what a run would do if every attempt failed.
type Plan struct {
	Summary
	Rungs []PlannedRung `json:"plan"`
	Judge string        `json:"judge,omitempty"`
	// TestAuthor is the engine that would write the tests first.
	TestAuthor string `json:"test_author,omitempty"`
}

// PlannedRung is one attempt of a plan.
type PlannedRung struct {
	Attempt
	CapUSD  float64        `json:"cap_usd,omitempty"`
	Billing policy.Billing `json:"billing"`
	Why     Why            `json:"why"`
}

// Plan walks the ladder with the same policy as a run. It runs nothing, and moves no rotation on.
func (st *Store) Plan(ctx context.Context, spec Spec) (Plan, error) {
	s := newState("")
	s.Spec, s.Status = spec, Planned
	plan := Plan{Summary: st.Summarize(s), Judge: spec.Judge, TestAuthor: spec.TestAuthor}

	_, set, err := st.engines(spec)
	if err != nil {
		return plan, err
	}

	circuits, err := st.Ledger.Circuits(ctx)
	if err != nil {
		return plan, err
	}

	serving := slices.DeleteFunc(slices.Clone(spec.Builders), func(name string) bool {
		open := circuits[name].Open(time.Now())
		if open {
			plan.Notices = append(plan.Notices, name+" is out of capacity: "+DescribeCircuit(circuits[name]))
		}
		return open
	})

	if len(serving) == 0 {
		serving = spec.Builders
	}

	credits := map[policy.Effort]policy.Credits{}
	for len(s.Tries) < len(s.Spec.Ladder) {
		ask := s.ask()
		effort := ask.Rung.Effort
		learnt, err := st.learn(ctx, s, set, projections(set, serving, s.topEffort()), spec.BudgetUSD)
		if err != nil {
			return plan, err
		}

		workers, skips := learnt.narrow(effort, projections(set, serving, effort))
		if len(workers) == 0 {
			(&Skipped{Why: skips}).apply(s)
			continue
		}

		if _, read := credits[effort]; !read {
			if err := st.Ledger.Rotate(ctx, effort,
				func(c policy.Credits) policy.Credits { credits[effort] = c; return c }); err != nil {
				return plan, err
			}
		}

		if s.needsTests() && plan.TestAuthor == "" {
			plan.TestAuthor = policy.Pick(ask, candidates(workers, circuits), nil).Engine
		}

		choice := policy.Pick(ask, learnt.Rank(candidates(workers, circuits)), credits[effort])
		credits[effort] = choice.Credits
		worker := chosen(workers, choice)
		started := s.plan(ask, worker, joinReasons(skips, choice.Why))
		started.apply(s)
		plan.Rungs = append(plan.Rungs, PlannedRung{s.attempt(s.Tries[len(s.Tries)-1]), ask.Rung.CapUSD, worker.Billing,
			started.Why})
	}

	plan.Notices = slices.Concat(plan.Notices, s.Spec.Notices[len(spec.Notices):])
	return plan, nil
}
