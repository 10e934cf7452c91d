package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/policy"
)

// Skipped takes the next rung off the ladder, because of what the repository's earlier runs show.
type Skipped struct {
	Why string `json:"why"`
}

func (e *Skipped) apply(s *State) {
	next := len(s.Attempts())
	notice := fmt.Sprintf("a %s rung is skipped: %s", s.Spec.Ladder.At(next+1, s.Spec.Floor).Effort, e.Why)
	if !slices.Contains(s.Spec.Notices, notice) {
		s.Spec.Notices = append(slices.Clip(s.Spec.Notices), notice)
	}

	s.Spec.Ladder = slices.Delete(slices.Clone(s.Spec.Ladder), next, next+1)
}

// learnt is what earlier runs say of a run's next rung. The zero value says nothing, and so changes no choice.
type learnt struct {
	policy.Climb
	// left is the dollars that the run may still spend.
	left float64
}

// topEffort is the effort at which the ladder ends.
func (s *State) topEffort() policy.Effort {
	return s.Spec.Ladder.At(len(s.Spec.Ladder)+1, s.Spec.Floor).Effort
}

// learn reads the earlier runs, unless the user chose the ladder or a gate granted the next attempt.
// top lists the engines that could work at the top effort now.
func (st *Store) learn(
	ctx context.Context, s *State, engines engine.Set, top []engine.Projection, left float64,
) (learnt, error) {
	l, attempts, ladder := learnt{left: left}, s.Attempts(), s.Spec.Ladder
	if s.Spec.LearnsFrom == "" || len(attempts) >= len(ladder) {
		return l, nil
	}

	if !slices.ContainsFunc(top, func(p engine.Projection) bool { return p.Billing != policy.Free }) {
		return l, nil
	}

	runs, err := st.pastRuns(ctx, s.Spec.LearnsFrom)
	if err != nil {
		return l, err
	}

	runs = slices.DeleteFunc(runs, func(r Summary) bool { return r.ID == s.ID })
	l.History, l.Top = (&valuer{engines: engines}).history(runs), policy.Strongest(candidates(top, nil))
	for _, try := range attempts {
		l.Tried = append(l.Tried, policy.Option{Engine: try.Engine, Model: try.Model, Effort: try.Achieved})
	}

	return l, nil
}

func projections(engines engine.Set, names []string, effort policy.Effort) (list []engine.Projection) {
	for _, d := range engines {
		if slices.Contains(names, d.Name) {
			list = append(list, d.At(effort))
		}
	}
	return list
}

// narrow returns the workers that are worth the rung, which may be none, and what it has to say of the others.
// It skips nothing on the way to a top rung that the run could not pay for.
func (l learnt) narrow(effort policy.Effort, workers []engine.Projection) ([]engine.Projection, string) {
	if !slices.Contains(l.Tried, l.Top.Option()) && l.bill(l.Top) > l.left {
		return workers, ""
	}

	kept, why := l.Narrow(effort, candidates(workers, nil))
	workers = slices.DeleteFunc(slices.Clone(workers), func(p engine.Projection) bool {
		return !slices.ContainsFunc(kept, func(c policy.Candidate) bool { return c.Name == p.Name })
	})

	return workers, strings.Join(why, "; ")
}

// bill is the dollars that an attempt is expected to take from the budget, or zero if that is not known.
func (l learnt) bill(c policy.Candidate) float64 {
	if !c.Metered {
		return 0
	}
	usd, _ := l.Cost(c.Option(), c.Price)
	return usd
}

// stepUpBill is the bill of a worker that would take over from another. A run's first attempt always starts.
func (l learnt) stepUpBill(p engine.Projection) float64 {
	c := candidates([]engine.Projection{p}, nil)[0]
	if len(l.Tried) == 0 || l.Tried[len(l.Tried)-1] == c.Option() {
		return 0
	}
	return l.bill(c)
}

// affords reports whether what is left pays for the worker's first call and, on a step up, for its usual attempt.
func (l learnt) affords(p engine.Projection) bool {
	return affordable(p, l.left) && l.stepUpBill(p) <= max(l.left, 0)
}

// shortfall adds to a budget gate, if it is the expected cost of a step up that holds the run back.
func (l learnt) shortfall(g Gate, p engine.Projection) Gate {
	if affordable(p, l.left) {
		budget := "the budget"
		if g.Subject == aboutDaily {
			budget = "the daily_budget"
		}
		g.Reason = fmt.Sprintf("%s of %s is left, and this repository's runs put an attempt of %s at about %s",
			dollars(l.left), budget, p.Name, dollars(l.stepUpBill(p)))
	}
	return g
}

func joinReasons(reasons ...string) string {
	return strings.Join(slices.DeleteFunc(reasons, func(r string) bool { return r == "" }), "; ")
}
