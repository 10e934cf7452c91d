package shape

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/agent"
	"github.com/belay/belay/internal/policy"
)

// roundResult is the result of one round of parallel samples, as the journal stores it.
type roundResult struct {
	Best ending `json:"Best"`
	// Failures holds the category of each sample that changed something and failed.
	Failures []string `json:"Failures"`
	Skills   []string `json:"Skills"`
}

// fanout draws independent samples in parallel and lets the checks choose. A
// model that does not think gains more from another draw than from feedback.
// If none passes, the next round starts from the best tree, if that is progress.
func fanout(ctx context.Context, l loop) (maker.Outcome, error) {
	var streak policy.Streak
	var best *ending
	for round := 1; ; round++ {
		l.key = fmt.Sprint("wave", round)
		w, err := l.sampleRound(ctx)

		// Keep an earlier round's tree if this round changed nothing or did worse.
		now := w.Best.candidate()
		if best != nil && !decisive(w.Best) &&
			(now.tree == l.start.tree || err == nil && !now.beats(best.candidate())) {
			w.Best.Message = cmp.Or(now.about(best.Tree), best.Message)
			w.Best.Tree, w.Best.Found, w.Best.Concerns = best.Tree, best.Found, best.Concerns
		}

		best = &w.Best
		if err != nil || decisive(w.Best) || w.Best.Rule == policy.RuleGaveUp || len(w.Failures) == 0 {
			return best.Outcome, err
		}
		if now.found.Improves(l.start.found) {
			streak.Progress()
			l.start = now
			w.Failures = nil
		}
		if i := slices.IndexFunc(w.Failures, streak.Fail); i >= 0 {
			best.Rule, best.Reason = policy.RuleSameFailure, sameFailure(w.Failures[i])
			return best.Outcome, nil
		}

		if round == l.job.Limits.Rounds {
			best.Rule, best.Reason = policy.RuleCeiling, outOfRounds(round)
			return best.Outcome, nil
		}
	}
}

// decisive reports whether an ending goes to the checker at once.
func decisive(e ending) bool { return e.Rule == policy.RulePassed || e.Rule == policy.RuleTampered }

// sampleRound runs one round's samples. Which one passes first is a race, so the choice is
// journalled: a replay takes the same winner, and runs none of the others.
func (l loop) sampleRound(ctx context.Context) (w roundResult, err error) {
	w.Best.Tree = l.start.tree
	step, err := l.job.Journal.Step(l.key, func() (maker.Step, error) {
		l.likely, err = likelyCode(ctx, l.job, l.start)
		if err != nil {
			return maker.Step{}, err
		}

		endings, winner, err := l.race(ctx)
		w = choose(l.start, endings, winner)
		w.Best.Found.Failures = nil // a loop reads only the text
		w.Skills = skillPath(l.guide)
		if err != nil {
			return maker.Step{}, err
		}

		summary := fmt.Sprintf("none of %d samples passed", len(endings))
		if winner >= 0 {
			summary = fmt.Sprintf("sample %d of %d %s; the others were stopped", winner+1, len(endings), w.Best.Rule)
		}

		encoded, err := json.Marshal(w)
		step := maker.Step{Kind: "sample", Sample: winner + 1, Summary: summary, Tree: w.Best.Tree}
		step.Result = string(encoded)

		return step, err
	})
	if err != nil {
		return w, err
	}
	if err := json.Unmarshal([]byte(step.Result), &w); err != nil {
		return w, err
	}

	return w, agent.Retrace(l.guide, w.Skills)
}

// race returns each sample's ending, and the first that was decisive or -1.
// One sample's error stops no other, since that one may yet pass.
func (l loop) race(ctx context.Context) (endings []ending, winner int, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	winner = -1
	endings = make([]ending, l.job.Limits.Samples)
	errs := make([]error, len(endings))

	shared := &sharedPath{shown: map[int]string{}}
	samples := make([]loop, len(endings))
	for i := range samples {
		samples[i] = l
		samples[i].key = fmt.Sprintf("%s/sample%d", l.key, i+1)
		samples[i].sample = i + 1
		samples[i].guide = shared.follow(l.guide)
	}

	var group sync.WaitGroup
	var first sync.Once
	for i, sample := range samples {
		group.Go(func() {
			endings[i], errs[i] = sample.iterate(ctx, 1)
			if errs[i] == nil && decisive(endings[i]) {
				first.Do(func() {
					winner = i
					stop()
				})
			}
		})
	}

	group.Wait()
	if winner >= 0 {
		return endings, winner, nil
	}

	return endings, winner, decidingError(errs)
}

// decidingError picks the error that decides what the run does next. An engine's plain
// failure uses up the attempt, so any error that does not is preferred.
func decidingError(errs []error) (chosen error) {
	for _, err := range errs {
		if fault, ok := errors.AsType[*engine.Fault](err); err != nil && (!ok || fault.Capacity()) {
			return err
		} else if chosen == nil {
			chosen = err
		}
	}
	return chosen
}

// choose takes the winner, or else the changed tree that is nearest to passing, and the first among equals.
func choose(start candidate, endings []ending, winner int) (w roundResult) {
	if winner >= 0 {
		return roundResult{Best: endings[winner]}
	}

	w.Best = endings[0]
	cannotLoop, bestChecked := true, false
	for _, e := range endings {
		cannotLoop = cannotLoop && e.CannotLoop
		checked := e.Tree != start.tree && e.Rule != ""
		if checked {
			w.Failures = append(w.Failures, e.Found.Category)
		}

		nearer := checked && (!bestChecked || !w.Best.candidate().beats(e.candidate()))
		firstChange := w.Best.Tree == start.tree && e.Tree != start.tree
		if nearer || firstChange {
			w.Best, bestChecked = e, checked
		}
	}

	w.Best.CannotLoop = cannotLoop
	return w
}
