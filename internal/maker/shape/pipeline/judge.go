package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/locate"
)

// category groups failed steps for the escalation rule.
func (c candidate) category() string {
	switch c.Verdict {
	case refused:
		return "no usable edit"
	case echo:
		return "no change"
	case malformed:
		return "build"
	}
	return cmp.Or(c.Found.Category, "assertion")
}

func (c candidate) summary() string {
	return [...]string{
		gaveUp:    "gave up: " + c.Problem,
		refused:   "refused: " + c.Problem,
		echo:      "dropped: it changes nothing",
		malformed: "undone: " + c.Problem,
		worse:     "undone: " + describeFindings(c.Found),
		neutral:   "undone: still " + describeFindings(c.Found),
		movedOn:   "kept for now: " + cmp.Or(c.Problem, "the failure moved on"),
		improves:  "kept: " + describeFindings(c.Found),
		passes:    "passes",
	}[c.Verdict]
}

// describeFindings says in a few words how many tests are red and broken, or why the guard refused the tree.
func describeFindings(f maker.Findings) string {
	switch {
	case f.Category == "tampered":
		return "the guard refused it: " + f.Text
	case f.Broken > 0:
		return fmt.Sprintf("%d red and %d broken", f.Red, f.Broken)
	}
	return fmt.Sprintf("%d red", f.Red)
}

// better is Findings.Improves, and also counts a step that mends what was already broken.
func better(f, before maker.Findings) bool {
	return f.Improves(before) || noWorse(f, before) && f.Red+f.Broken < before.Red+before.Broken
}

func noWorse(f, before maker.Findings) bool {
	return f.Category != "tampered" && !before.Passed && f.Red <= before.Red && f.Broken <= before.Broken
}

// judgeAll tests samples from the smallest up, and stops at the first that passes.
func (s *step) judgeAll(ctx context.Context, drawn []candidate) error {
	slices.SortStableFunc(drawn, func(a, b candidate) int { return cmp.Compare(a.size, b.size) })
	for _, c := range drawn {
		s.drawn = append(s.drawn, c.fingerprint)
		s.addSuspects(c.otherPaths)
		c, err := s.judge(ctx, c, fmt.Sprint("sample ", c.sample))
		if err != nil {
			return err
		}

		switch c.Verdict {
		case refused, malformed:
			s.correction = c.Problem
		case echo:
			s.echoed = true
		case worse:
			if s.breakage == "" && c.Found.Text != "" {
				s.breakage = fmt.Sprintf("changing %s gave: %s", s.Target.Path, text.Line(c.Found.Text, 160))
			}
		case neutral:
			err = s.tryWithSpares(ctx, c)
		}

		// Where the tests passed from the start, a larger sample that passes has only done less of the task.
		if err != nil || s.chosen.Verdict == passes || s.chosen.Verdict == movedOn && s.Findings.Passed {
			return err
		}
	}

	return nil
}

// addSuspects notes the other files in which the worker thinks that the fix belongs.
func (s *step) addSuspects(otherPaths []string) {
	const most = 6
	for _, path := range otherPaths {
		if len(s.suspects) < most && !slices.Contains(s.suspects, path) && !s.protects(path) &&
			(!s.Worker.IsProgram() || language.Outlined(path) != "") {
			s.suspects = append(s.suspects, path)
		}
	}
}

// judge checks a sample unless it is settled already, records it under a label, and keeps it if it is the best so far.
func (s *step) judge(ctx context.Context, c candidate, label string) (candidate, error) {
	_, duplicate := s.seen[c.fingerprint]
	duplicate = duplicate && c.Verdict == untested
	judged, err := record(s.Journal, fmt.Sprintf("sample/%d/%d/%s", s.n, c.sample, c.Tree),
		func() (candidate, maker.Step, error) {
			var err error
			c, summary := c, "dropped: the same as an earlier sample"
			if !duplicate {
				c, err = s.check(ctx, c)
				summary = c.summary()
			}
			if len(c.otherPaths) > 0 {
				summary += "; refused outside the step: " + strings.Join(c.otherPaths, ", ")
			}

			return c, maker.Step{Kind: sampleStep, Sample: c.sample, Tree: c.Tree,
				Summary: fmt.Sprintf("%s, %s: %s", s.Target, label, summary)}, err
		})
	if err != nil {
		return c, err
	}

	c.Verdict, c.Found, c.Problem = judged.Verdict, judged.Found, judged.Problem
	if duplicate {
		c.Verdict = min(s.seen[c.fingerprint], worse)
	} else if c.Verdict >= malformed {
		s.seen[c.fingerprint] = c.Verdict
	}

	if c.Verdict == gaveUp {
		s.gaveUp, s.partingWords = c.Problem, c.words
		if c.Tree == "" { // the reason is the worker's, and so names no remedy
			s.gaveUp = s.withCause(c.Problem)
		}
	}

	bothImprove := c.Verdict == improves && s.chosen.Verdict == improves
	if c.Verdict > s.chosen.Verdict || (bothImprove && better(c.Found, s.chosen.Found)) {
		s.chosen = c
	}

	return c, nil
}

func (s *step) check(ctx context.Context, c candidate) (_ candidate, err error) {
	if c.Verdict != untested {
		return c, nil
	}

	c.Problem, err = s.strays(ctx, c)
	if err != nil || c.Problem != "" {
		c.Verdict = refused
		return c, err
	}

	c.Problem, err = s.Checks.Quick(ctx, c.Tree, []string{s.Target.Path})
	if err != nil {
		return c, err
	}

	c.Problem = text.Clip(c.Problem, 600)
	if c.Problem != "" {
		c.Verdict = malformed
		return c, nil
	}

	c.Found, err = s.Checks.Test(ctx, c.Tree)
	if err != nil {
		return c, err
	}

	if c.Found.PassesOwnTests && s.EditTests && s.Findings.Passed {
		c.Found = maker.Findings{Passed: true} // the run will put the rewritten tests before a person
	}

	followUps, err := s.followUps(ctx, c.Tree, c.Found)
	if err != nil {
		return c, err
	}

	c.Problem = s.barredRename(c, followUps)

	nowBuilds := s.found.Category == "build" && c.Found.Category == "assertion" && c.Found.Broken <= s.found.Broken
	switch {
	case c.Problem != "":
		c.Verdict = gaveUp
	case s.keepsOldUse(followUps):
		c.Verdict, c.Problem = refused, "it leaves the old use as it was"
	case s.leadsOn(c, followUps):
		c.Verdict, c.Problem = movedOn, "other files have to follow"
	case c.Found.Passed:
		c.Verdict = passes
	case better(c.Found, s.found):
		c.Verdict = improves
	case nowBuilds:
		c.Verdict = movedOn
	case !noWorse(c.Found, s.found):
		c.Verdict = worse
	default:
		c.Verdict, err = s.judgeProgress(ctx, c)
	}

	if c.Verdict < movedOn {
		// The sample will not be kept, so the ledger needs little of its findings.
		c.Found.Failures = nil
		c.Found.Text = text.Clip(c.Found.Text, 300)
	}

	return c, err
}

// judgeProgress judges a sample that turns no test green and breaks none. It is movedOn, a step towards a fix that
// needs several, if it adds what was missing or the test now fails further on. Otherwise it is neutral.
func (s *step) judgeProgress(ctx context.Context, c candidate) (verdict, error) {
	if c.Found.Text == s.found.Text {
		return neutral, nil
	}

	query := s.query(c.Found)
	query.Shallow = true
	after, err := locate.Rank(ctx, s.Repo, c.Tree, query)
	if err != nil || len(after.Places) == 0 {
		return neutral, err
	}

	supplied := s.Target.New || s.Target.Lacks != "" && !slices.ContainsFunc(after.Places, func(p locate.Place) bool {
		return p.Lacks == s.Target.Lacks
	})
	further := s.Reached > 0 && after.TestFile == s.TestFile && after.Test.Name == s.Test.Name &&
		after.Reached > s.Reached

	top := after.Places[0]
	buildsHere := s.found.Category == "build" && top.Path != s.Target.Path && (top.Line > 0 || top.New) &&
		!strings.Contains(s.found.Text, top.Path)
	if supplied || further || buildsHere {
		return movedOn, nil
	}

	return neutral, nil
}

// tryWithSpares merges the step's first neutral sample with each spare, since one test may need both changes.
func (s *step) tryWithSpares(ctx context.Context, c candidate) error {
	if s.paired {
		return nil
	}

	s.paired = true
	for _, spare := range s.spares {
		if spare.place == c.place || s.chosen.Verdict == passes {
			continue
		}

		both, conflicts, err := s.Repo.Merge(ctx, s.tree, c.Tree, spare.Tree)
		if err != nil {
			return err
		}

		paths, err := s.changed(ctx, s.Base, both)
		if err != nil {
			return err
		}
		if len(conflicts) > 0 || s.Limits.Paths > 0 && len(paths) > s.Limits.Paths {
			continue
		}

		joint := candidate{Tree: both, sample: c.sample, place: c.place, fingerprint: string(both),
			leftOut: slices.Concat(spare.leftOut, c.leftOut), words: paragraphs(spare.words, c.words)}
		if _, err := s.judge(ctx, joint, fmt.Sprintf("sample %d with the change to %s", c.sample, spare.place)); err != nil {
			return err
		}
	}

	return nil
}

func (s *step) keepSpare() {
	const most = 2
	if s.chosen.Verdict == neutral && len(s.spares) < most {
		s.spares = append(s.spares, s.chosen)
	}
}
