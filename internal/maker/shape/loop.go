package shape

import (
	"cmp"
	"context"
	"fmt"

	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/agent"
	"github.com/belay/belay/internal/maker/diagnose"
	"github.com/belay/belay/internal/maker/skill"
	"github.com/belay/belay/internal/policy"
)

// worker is an agent program or a model API, seen a round at a time.
type worker interface {
	Round(ctx context.Context, findings string) (agent.Stop, error)
}

// candidate is a tree, with what the checks found on it and what the worker said when it handed it in.
type candidate struct {
	tree    workspace.Tree
	found   maker.Findings
	message string
	leftOut []policy.Concern
}

// beats reports whether c is at least as near to passing as other.
func (c candidate) beats(other candidate) bool {
	if c.found.Broken != other.found.Broken {
		return c.found.Broken < other.found.Broken
	}
	return c.found.Red <= other.found.Red
}

// about returns the worker's words if they were said of this tree, and otherwise "".
func (c candidate) about(tree workspace.Tree) string {
	if c.tree != tree {
		return ""
	}
	return c.message
}

// loop is one worker's rounds from one tree.
type loop struct {
	job    *maker.Job
	key    string
	sample int
	start  candidate
	// likely holds the code that the worker is shown, if any.
	likely diagnose.Diagnosis
	guide  maker.Guide
	edits  agent.Edits
	lint   bool
}

// ending is a loop's outcome, with what the checks found on its tree.
type ending struct {
	maker.Outcome
	Found maker.Findings `json:"Found"`
}

func (e ending) candidate() candidate { return candidate{e.Tree, e.Found, e.Message, e.Concerns} }

// iterate gives the worker the checker's findings, round after round, until a
// tree passes or the escalation rule ends the attempt.
func (l loop) iterate(ctx context.Context, rounds int) (ending, error) {
	best, last := l.start, l.start
	w, release, err := l.startWorker(ctx)
	if err != nil {
		return ending{Outcome: maker.Outcome{Tree: best.tree}}, err
	}
	defer release()

	var streak policy.Streak
	for round := 1; ; round++ {
		stop, err := w.Round(ctx, last.found.Text)
		end := func(c candidate, rule policy.Rule, reason string, err error) (ending, error) {
			return ending{maker.Outcome{Tree: c.tree, Rule: rule, Reason: reason, Message: c.message,
				Concerns: c.leftOut, Learned: stop.Learned,
				CannotLoop: stop.CannotLoop && rule != policy.RulePassed}, c.found}, err
		}

		next := candidate{tree: stop.Tree, message: stop.Answer, leftOut: stop.LeftOut}
		if stop.Tree == last.tree || stop.Tree == l.start.tree {
			if stop.Rule == policy.RuleDone {
				stop.Reason = fmt.Sprintf("the worker had no change to show in round %d", round)
			}
			best.message = cmp.Or(next.about(best.tree), best.message)
			return end(best, stop.Rule, stop.Reason, err)
		}

		tooManyFiles := false
		if err == nil {
			next.found, tooManyFiles, err = l.check(ctx, next.tree)
		}

		switch {
		case err != nil:
			return end(next, "", "", err)
		case next.found.Category == "tampered":
			return end(next, policy.RuleTampered, "the worker changed what is protected", nil)
		case tooManyFiles:
			reason := "the worker changed more than " + text.Count(l.job.Limits.Paths, "file")
			return end(best, policy.RuleCeiling, reason, nil)
		case next.found.Passed:
			return end(next, policy.RulePassed, "", nil)
		}

		if next.found.Improves(best.found) {
			streak.Progress()
		}
		if best.tree == l.start.tree || next.beats(best) {
			best = next
		}

		last = next
		switch {
		case stop.Rule != policy.RuleDone:
			return end(best, stop.Rule, stop.Reason, nil)
		case streak.Fail(next.found.Category):
			return end(best, policy.RuleSameFailure, sameFailure(next.found.Category), nil)
		case streak.Repeats(string(next.tree)):
			return end(best, policy.RuleRepeated, "the worker handed in a tree that had failed already", nil)
		case round == rounds:
			return end(best, policy.RuleCeiling, outOfRounds(rounds), nil)
		}
	}
}

func sameFailure(category string) string {
	return fmt.Sprintf("%d failures of one category: %s", policy.SameFailureLimit, category)
}

func outOfRounds(n int) string { return "the limit of " + text.Count(n, "round") + " was reached" }

// startWorker starts the loop's worker, whose shell can reach the skill tree. Call the returned function to stop it.
func (l loop) startWorker(ctx context.Context) (worker, func(), error) {
	b, err := brief(ctx, l.job, l.guide, l.start.tree)
	if err != nil {
		return nil, nil, err
	}

	b.Code = l.likely.Code

	attach, stop, err := skill.Serve(l.guide)
	if err != nil {
		return nil, nil, err
	}
	if l.job.Worker.IsProgram() {
		return &program{loop: l, tree: l.start.tree, attach: attach}, stop, nil
	}

	w := agent.New(l.job, agent.Options{
		Key:      l.key,
		Sample:   l.sample,
		Shown:    l.likely.Files,
		Tree:     l.start.tree,
		Edits:    l.edits,
		Lint:     l.lint,
		Tested:   true,
		Guide:    l.guide,
		Attach:   attach,
		Briefing: func(room int) string { return render("task", b.within(room)) },
	})

	return w, func() { w.Close(); stop() }, nil
}

// check tests a tree, and says whether it changes more files than the shape allows.
func (l loop) check(ctx context.Context, tree workspace.Tree) (found maker.Findings, tooManyFiles bool, err error) {
	found, err = l.job.Checks.Test(ctx, tree)
	if err != nil || l.job.Limits.Paths == 0 {
		return found, false, err
	}

	changes, err := l.job.Repo.Changes(ctx, l.job.Start, tree)
	return found, len(changes) > l.job.Limits.Paths, err
}
