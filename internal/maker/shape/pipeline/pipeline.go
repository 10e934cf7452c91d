// Package pipeline is the shape for light workers. belay finds the place, asks
// for one bounded change there, checks it, and keeps or undoes it. The worker
// never explores and never decides what comes next.
package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/policy"
)

// attempt is one run of the pipeline.
type attempt struct {
	*maker.Job
	// tree is where the next step starts, and found what the checks said of it.
	tree  workspace.Tree
	found maker.Findings
	// best is the tree with the fewest red tests. It differs from tree after a step that only moved the failure on.
	best      workspace.Tree
	bestFound maker.Findings
	// words and bestWords are what the worker said beside the changes that are in tree and in best.
	words, bestWords string

	streak policy.Streak
	// failures counts the failed steps since tree last changed, by target.
	failures map[string]int
	// failedEarlier holds the targets at which earlier attempts found no fix.
	failedEarlier map[string]bool
	// mended holds the files in which a change turned a test green.
	mended map[string]bool
	// passedOver holds the files that were to follow a change, and at which a step failed.
	passedOver map[string]bool
	// seen holds what became of each change that was drawn.
	seen map[string]verdict
	// spares are changes to tree that broke nothing and mended nothing. Each may be half of a fix.
	spares []candidate
	// suspects are the files that the worker tried to change outside its step.
	suspects []string
	// breakage says how the first sample that broke a test did so.
	breakage string
	// room bounds a prompt, in bytes.
	room    int
	learned []string
	// concerns are about the samples that were kept and, at the end, about the passing tree.
	concerns []policy.Concern
}

// Run works on the job one step at a time, until the checks pass or a rule ends the attempt.
func Run(ctx context.Context, job *maker.Job) (maker.Outcome, error) {
	a := &attempt{
		Job:           job,
		tree:          job.Start,
		found:         job.Findings,
		best:          job.Start,
		bestFound:     job.Findings,
		failures:      map[string]int{},
		failedEarlier: failedTargets(job.EarlierSteps),
		mended:        map[string]bool{},
		passedOver:    map[string]bool{},
		seen:          map[string]verdict{},
		room:          roomIn(job.Worker.Window, job.Worker.MaxOutput),
	}

	end, err := a.run(ctx)
	unfinished, unfinishedErr := a.unfinished(context.WithoutCancel(ctx))
	if err == nil {
		err = unfinishedErr
	}

	outcome := maker.Outcome{Tree: a.best, Rule: end.rule, Reason: end.reason, Message: a.bestWords,
		Learned: a.learned, Concerns: append(a.concerns, unfinished...)}

	return outcome, err
}

// ending is the rule that ends an attempt. Its zero value lets the attempt go on.
type ending struct {
	rule   policy.Rule
	reason string
}

func (a *attempt) run(ctx context.Context) (ending, error) {
	if a.Guide != nil {
		if err := a.Guide.Route(a.Task, a.found.Text); err != nil {
			return ending{}, err
		}
	}

	for n := 1; n <= a.Limits.Steps || a.Limits.Steps == 0; n++ {
		p, err := a.plan(ctx, n)
		if err != nil || p.Rule != "" {
			return ending{p.Rule, p.Reason}, err
		}

		s := &step{attempt: a, plan: p, n: n}
		if end, err := s.run(ctx); err != nil || end.rule != "" {
			return end, err
		}
	}

	return ending{policy.RuleCeiling, "reached the limit of " + text.Count(a.Limits.Steps, "step")}, nil
}

// conclude keeps or undoes a step by its best sample, and applies the escalation rule.
func (s *step) conclude(ctx context.Context) (ending, error) {
	best := s.chosen
	if best.Verdict >= movedOn {
		s.tree, s.found = best.Tree, best.Found
		s.words = paragraphs(s.words, best.words)
		s.spares = nil
		s.suspects = slices.DeleteFunc(s.suspects, func(path string) bool { return path == s.Target.Path })
		s.concerns = slices.Concat(s.concerns, best.leftOut, s.doubt())
		clear(s.failures)
	}

	switch {
	case best.Verdict == passes:
		return s.finish(ctx)
	case best.Verdict == movedOn && best.Found.Passed:
		s.best, s.bestFound, s.bestWords = best.Tree, best.Found, s.words
		s.streak.Progress()
	case best.Verdict == improves && better(best.Found, s.bestFound):
		s.best, s.bestFound, s.bestWords = best.Tree, best.Found, s.words
		s.streak.Progress()
		s.mended[s.Target.Path] = true
		s.learned = append(s.learned, fmt.Sprintf("Changed %s, which left %s.", s.Target, describeFindings(best.Found)))
	case s.gaveUp != "":
		s.bestWords = paragraphs(s.bestWords, s.partingWords)
		return ending{policy.RuleGaveUp, s.gaveUp}, nil
	case best.Verdict < movedOn:
		return s.fail(), nil
	}

	return ending{}, nil
}

func (s *step) fail() ending {
	label := s.Target.String()
	s.failures[label]++
	if s.failures[label] == 1 {
		s.learned = append(s.learned, "No fix found at "+label+".")
	}

	if s.Target.Follows != "" {
		s.passedOver[s.Target.Path] = true
	}

	s.keepSpare()
	slices.Sort(s.drawn)
	category := s.chosen.category()

	if s.streak.Repeats(label + string(s.tree) + strings.Join(slices.Compact(s.drawn), "")) {
		reason := "asked again about " + label + ", the worker gave the same answers"
		return ending{policy.RuleRepeated, s.withCause(reason)}
	}
	if s.streak.Fail(category) {
		reason := fmt.Sprintf("%d steps failed in the same way: %s", policy.SameFailureLimit, category)
		return ending{policy.RuleSameFailure, s.withCause(reason)}
	}

	return ending{}
}

// withCause adds to the reason for a failed refactor, which may need what a step cannot do.
func (a *attempt) withCause(reason string) string {
	const remedy = ". The pipeline changes one file at a time and writes no test, " +
		"so this change may need --shape bounded or a stronger engine"

	switch {
	case !a.Findings.Passed || a.best != a.Start:
		return reason
	case a.breakage != "":
		return strings.TrimSuffix(reason, ".") + "; " + a.breakage + remedy
	}

	return strings.TrimSuffix(reason, ".") + remedy
}

func paragraphs(first, second string) string { return strings.TrimSpace(first + "\n\n" + second) }

func (a *attempt) finish(ctx context.Context) (ending, error) {
	tree, unneeded, err := trim(ctx, a.Job, a.tree)
	a.best, a.bestWords = tree, a.words
	a.concerns = append(a.concerns, unneeded...)

	return ending{rule: policy.RulePassed}, err
}

// record performs a step once. On a replay it gives back the value that the step had.
func record[T any](journal maker.Journal, key string, perform func() (T, maker.Step, error)) (value T, err error) {
	step, err := journal.Step(key, func() (maker.Step, error) {
		value, step, err := perform()
		if err != nil {
			return step, err
		}
		result, err := json.Marshal(value)
		step.Result, step.Summary = string(result), text.Line(step.Summary, 200)
		return step, err
	})
	if err != nil {
		return value, err
	}

	err = json.Unmarshal([]byte(step.Result), &value)
	return value, err
}
