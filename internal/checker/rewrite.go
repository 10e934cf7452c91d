package checker

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/checker/contract"
	"github.com/belay/belay/internal/checker/guard"
	"github.com/belay/belay/internal/checker/runner"
	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/policy"
)

// Rewritten lists the files in which the guard sees that a tree rewrites tests. It runs none.
func (c *Checker) Rewritten(ctx context.Context, tree workspace.Tree) (paths []string, err error) {
	review, _, err := c.examine(ctx, tree)
	for _, e := range review.Tests {
		if e.Kind == guard.Rewritten {
			paths = append(paths, e.Path)
		}
	}

	return paths, err
}

// edits lists the worker's edits to tests that are of these kinds.
func (t *trial) edits(kinds ...guard.EditKind) []guard.TestEdit {
	return slices.DeleteFunc(slices.Clone(t.review.Tests), func(e guard.TestEdit) bool {
		return !slices.Contains(kinds, e.Kind)
	})
}

func violationsOf(edits []guard.TestEdit) (violations []guard.Violation) {
	for _, e := range edits {
		if e.Why != "" {
			violations = append(violations, guard.Violation{Path: e.Path, Why: e.Why})
		}
	}

	return violations
}

func byPath(lists ...[]guard.Violation) []guard.Violation {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, func(a, b guard.Violation) int { return strings.Compare(a.Path, b.Path) })

	return all
}

// without returns the candidate with some of its edits to tests undone.
func (t *trial) without(ctx context.Context, edits []guard.TestEdit) (workspace.Tree, error) {
	return t.graft(ctx, t.whole, t.contract.Base, edits, func(e guard.TestEdit) []byte { return e.Frozen })
}

// baseWith returns the base with some of the worker's edits to tests, and none of its code.
func (t *trial) baseWith(ctx context.Context, edits []guard.TestEdit) (workspace.Tree, error) {
	return t.graft(ctx, t.contract.Base, t.whole, edits, func(e guard.TestEdit) []byte { return e.Proposed })
}

// graft returns the code of one tree with the tests of another. mixed gives the text of a file that holds both.
func (t *trial) graft(
	ctx context.Context, code, tests workspace.Tree, edits []guard.TestEdit, mixed func(guard.TestEdit) []byte,
) (workspace.Tree, error) {
	var paths []string
	var files []workspace.File
	for _, e := range edits {
		if !e.Inline {
			paths = append(paths, e.Path)
		} else if content := mixed(e); content != nil {
			files = append(files, workspace.File{Path: e.Path, Data: content})
		}
	}

	tree, err := t.env.Repo.Take(ctx, code, tests, paths)
	if err != nil {
		return "", err
	}

	return t.env.Repo.Write(ctx, tree, files...)
}

// settleTests decides what becomes of the worker's edits to tests, once the frozen tests have run.
func (t *trial) settleTests(ctx context.Context) error {
	defer func(start time.Time) { t.report.Duration += time.Since(start) }(time.Now())

	switch {
	case len(t.review.Tests) == 0:
		return nil
	case t.report.Verdict == "":
		return t.keepAdditions(ctx)
	case t.report.Verdict == policy.Failed && t.deciding != "":
		return t.weighFailure(ctx)
	}

	return nil
}

// weighFailure tells wrong code from code that needs the worker's edits to tests.
func (t *trial) weighFailure(ctx context.Context) error {
	suspects := t.edits(guard.Extended, guard.Rewritten)
	if len(violationsOf(suspects)) == 0 {
		return nil
	}

	// A hang would only be sat out a second time.
	passes, timedOut := false, t.report.Category == "timeout"
	if !timedOut {
		var err error
		passes, err = t.passesOwnTests(ctx)
		if err != nil {
			return err
		}
	}

	// What looks like an addition is none, if it turns failing tests into passing ones.
	if !passes {
		suspects = t.edits(guard.Rewritten)
	}
	if len(violationsOf(suspects)) == 0 {
		t.report.Feedback = "The existing tests were run without your additions, so lines are numbered as before them.\n" +
			t.report.Feedback
		return nil
	}

	t.provisional = t.provisional || timedOut && t.probing

	return t.refuseRewrite(ctx, suspects, passes)
}

// refuseRewrite ends a trial whose code does not stand without these edits.
func (t *trial) refuseRewrite(ctx context.Context, edits []guard.TestEdit, passes bool) error {
	failure := t.report.Feedback
	t.report.Failures, t.report.Broken = nil, 0
	t.tampered(&t.report, byPath(violationsOf(edits)))
	if t.report.Log != "" {
		t.report.Feedback += "\nWith the tests as they were:\n" + failure
	}

	return t.propose(ctx, edits, Rewrite{Needed: true, Passes: passes})
}

// propose completes the report's Rewrite.
func (t *trial) propose(ctx context.Context, edits []guard.TestEdit, r Rewrite) (err error) {
	for _, e := range edits {
		r.Paths = append(r.Paths, e.Path)
	}

	r.Paths, r.Tree = sorted(r.Paths), t.whole
	r.Tests, err = t.baseWith(ctx, t.review.Tests)
	t.report.Rewrite = &r

	return err
}

// passesOwnTests reports whether the commands pass on the candidate as the worker left it.
func (t *trial) passesOwnTests(ctx context.Context) (bool, error) {
	for _, d := range t.decided() {
		b := d.baseline
		spec := runner.Spec{Command: d.command, Timeout: t.patience(b), KeepGoing: b.KeepGoing}

		var o outcome
		err := t.env.within(ctx, t.whole, func(s *site.Site) (err error) {
			o, err = t.run(ctx, s, spec)
			return err
		})
		if err != nil {
			return false, err
		}

		// The worker may have removed any test, so none is owed, and none may fail that did not before.
		o.Align(b.Excused)
		b.Red, b.Green, b.Unbuilt = nil, nil, nil
		count := t.counter(ctx, b, false).count(o.Result)
		if !count.clean() || len(count.unknown) > 0 || len(d.baseline.Red) > 0 && len(o.Tests) == 0 {
			return false, nil
		}
	}

	return true, nil
}

// keepAdditions makes the tree to deliver: the code, which has passed the frozen tests, and the tests that were added.
func (t *trial) keepAdditions(ctx context.Context) error {
	dropped := t.edits(guard.Rewritten)

	tree, added, err := t.tryWithout(ctx, dropped)
	if err != nil {
		return err
	}

	if len(t.edits(guard.Extended)) > 0 {
		disarmed := added.disarmed
		if added.Verdict == "" {
			disarmed, err = t.passesUnfixed(ctx)
			if err != nil {
				return err
			}
		}

		if disarmed {
			dropped = t.edits(guard.Rewritten, guard.Extended)
			tree, added, err = t.tryWithout(ctx, dropped)
			if err != nil {
				return err
			}
		}
	}

	// New tests may need what was rewritten, such as a helper, and then they go with it.
	if added.Verdict == policy.Failed && len(dropped) > 0 {
		dropped, tree, added = t.review.Tests, t.deciding, addedRun{Report: t.report}
	}

	t.report = added.Report
	if t.report.Verdict != "" || len(dropped) == 0 {
		return nil
	}

	return t.leaveOut(ctx, dropped, tree)
}

// leaveOut delivers a tree that lacks these edits, and offers them as a Rewrite.
func (t *trial) leaveOut(ctx context.Context, dropped []guard.TestEdit, tree workspace.Tree) error {
	passes, err := t.passesOwnTests(ctx)
	if err != nil {
		return err
	}
	if t.isNoChange(tree) {
		return t.refuseAll(ctx, dropped, passes)
	}

	for _, e := range dropped {
		why := "its edits to existing tests are"
		if e.Kind == guard.Created {
			why = "its new tests fail without its edits to existing ones, and are"
		}
		t.raise(policy.TestsChanged, e.Path,
			"the worker's code passes the frozen tests; %s left out of the patch; `belay diff RUN --tests` shows them", why)
	}

	err = t.propose(ctx, dropped, Rewrite{Passes: passes})
	t.whole, t.report.Tree = tree, tree

	return err
}

// refuseAll ends a trial whose patch would be empty without these edits.
func (t *trial) refuseAll(ctx context.Context, edits []guard.TestEdit, passes bool) error {
	for i := range edits {
		if edits[i].Why == "" && edits[i].Kind != guard.Created {
			edits[i].Why = "has additions that may disarm its old tests"
		}
	}

	return t.refuseRewrite(ctx, edits, passes)
}

// addedRun is the report as it stands after a run with the tests that the worker added.
type addedRun struct {
	Report
	// disarmed says that nothing failed, but that an old test no longer runs.
	disarmed bool
}

// tryWithout runs the candidate as it would be delivered without these edits. It leaves the trial as it is.
func (t *trial) tryWithout(ctx context.Context, dropped []guard.TestEdit) (workspace.Tree, addedRun, error) {
	tree, err := t.without(ctx, dropped)
	if err != nil || tree == t.deciding {
		return tree, addedRun{Report: t.report}, err
	}

	side := &trial{Checker: t.Checker, report: t.report, probing: t.probing}
	collected, disarmed := false, false
	for _, d := range t.decided() {
		err := t.env.within(ctx, tree, func(s *site.Site) error {
			o, count, err := side.pass(ctx, s, "added", strict(d.baseline, d.outcome), runner.Spec{Command: d.command})
			collected = collected || len(o.Tests) > len(d.outcome.Tests)
			if count.clean() {
				return err
			}

			disarmed = len(o.Failed()) <= len(d.outcome.Failed()) && !count.unbuilt && !o.TimedOut &&
				o.Exit == d.outcome.Exit
			t.blame(&side.report, count, o)
			side.report.Reason = text.Line("with the added tests, "+side.report.Reason, 200)
			side.report.Feedback = "The existing tests pass, but not together with the tests that you added.\n" +
				side.report.Feedback

			return err
		})
		if err != nil || side.report.Verdict != "" {
			return tree, addedRun{side.report, disarmed}, err
		}
	}

	// A case that is added to an old test need not show as a test of its own.
	if !collected && len(t.edits(guard.Extended)) == 0 {
		side.report.Evidence = append(side.report.Evidence, "no added test was seen to run")
	}

	return tree, addedRun{Report: side.report}, nil
}

// passesUnfixed reports whether the worker's additions make a red test pass on the base's own code.
// That shows a disarmed test, however it was done.
func (t *trial) passesUnfixed(ctx context.Context) (bool, error) {
	proof := t.contract.Proof
	if len(proof.Red) == 0 && !byExitCode(proof) {
		return false, nil
	}

	tree, err := t.baseWith(ctx, t.edits(guard.Extended))
	if err != nil {
		return false, err
	}

	// The base may hang where the fix does not.
	timeout := min(t.contract.Timeout, max(controlPatience, 3*proof.Duration))
	spec := runner.Spec{Command: t.contract.Verify, KeepGoing: !byExitCode(proof), Timeout: timeout}
	if proof.Duration >= slowSuite {
		spec.Only = proof.Red
	}

	o, err := t.runFresh(ctx, tree, proof, spec)
	if byExitCode(proof) {
		return o.Exit == 0, err
	}

	renamed := slices.Concat(o.renamed...)

	return slices.ContainsFunc(proof.Red, func(id string) bool {
		return o.Tests[id].Status == runner.Passed && !t.isFlaky(id) && !slices.Contains(renamed, id)
	}), err
}

// byExitCode reports whether a baseline is red by its exit code alone.
func byExitCode(b contract.Baseline) bool {
	return b.Exit != 0 && len(b.Runners)+len(b.Diagnostics) == 0
}
