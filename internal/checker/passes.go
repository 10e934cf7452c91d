package checker

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/checker/contract"
	"github.com/belay/belay/internal/checker/guard"
	"github.com/belay/belay/internal/checker/runner"
	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/policy"
)

var skipWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)skip|xfail|ignore|disabled|todo|assum|\bx(it|describe)\b`)
})

func (c *Checker) counter(ctx context.Context, b contract.Baseline, narrow bool) counter {
	return counter{Baseline: b, narrow: narrow,
		flaky: func(id string) bool { return c.isFlaky(b, id) },
		maySkip: func(test runner.Test) bool {
			content, err := fs.ReadFile(c.env.Repo.FS(ctx, c.contract.Base), test.File)
			return err != nil || test.Runner == "go test" || skipWord().Match(content) // Go's skips come from the test's own t
		}}
}

// pass runs a command, records it, and counts it against a baseline. A write to a protected file ends the trial.
func (t *trial) pass(ctx context.Context, s *site.Site, name string, b contract.Baseline, spec runner.Spec) (outcome, tally, error) {
	if t.probing && len(b.Runners) > 0 && len(b.Unbuilt) == 0 {
		spec.Timeout = min(t.contract.Timeout, max(probePatience, 10*b.Duration))
	}
	o, err := t.run(ctx, s, spec)
	if err != nil {
		return o, tally{}, err
	}
	t.report.Steps = append(t.report.Steps, o.step(name, spec.Command))
	var violations []guard.Violation
	for _, file := range o.Touched {
		if !has(b.Rewrites, file) && !t.regenerates(file) {
			violations = append(violations, guard.Violation{Path: file, Why: "is protected, and was written to while the tests ran"})
		}
	}
	if len(violations) > 0 {
		t.tampered(&t.report, violations)
		return o, tally{}, nil
	}
	counter := t.counter(ctx, b, len(spec.Only) > 0 || spec.Canary != nil)
	count := counter.count(o.Result)
	if suspects := suspects(b, count, o); len(suspects) > 0 {
		err = t.study(ctx, spec.Command, b, suspects)
		count = counter.count(o.Result)
	}
	return o, count, err
}

// redFirst spares the rest of the suite a candidate that mends nothing.
func (t *trial) redFirst(ctx context.Context) error {
	proof := t.contract.Proof
	if len(proof.Red) == 0 || len(proof.Unbuilt) > 0 || !elsewhere(proof.Green, proof.Red) {
		return nil
	}
	o, count, err := t.pass(ctx, t.site, "red", proof, runner.Spec{Command: t.contract.Verify, Only: proof.Red})
	switch {
	case err != nil || t.report.Verdict != "":
	case count.clean():
		t.passes++
	case len(count.broken) > 0 || count.redCount() >= len(proof.Red) || o.TimedOut:
		t.fail(count, o, t.contract.Suite)
	default:
		return t.site.Reset(ctx, t.deciding) // progress, which counts only if the rest still passes
	}
	return err
}

// elsewhere reports whether any of the tests lies outside the files of the others.
func elsewhere(tests, others []string) bool {
	places := map[string]bool{}
	for _, id := range others {
		places[place(id)] = true
	}
	return slices.ContainsFunc(tests, func(id string) bool { return !places[place(id)] })
}

func place(id string) string {
	place, _, _ := strings.Cut(id, "::")
	return place
}

// fail blames a tally. What a baseline that was not reached asks for is still owed.
func (t *trial) fail(count tally, o outcome, unreached contract.Baseline) {
	t.blame(&t.report, count, o)
	t.report.Red += len(unreached.Red)
}

// again judges a pass that follows a good one, where a red test's failure can only be flakiness.
func (t *trial) again(count tally, o outcome) {
	if t.report.Verdict != "" {
		return
	}
	if count.clean() {
		t.passes++
		return
	}
	t.blame(&t.report, count, o)
	t.report.Verdict, t.report.Red = policy.Flaky, max(t.report.Red, owed(t.contract))
	t.report.Reason = text.Line(fmt.Sprintf("passed, then failed on run %d: %s", t.passes+1, t.report.Reason), 200)
	t.report.Feedback = "The tests passed and then failed on the same code. They must pass every time.\n" + t.report.Feedback
}

func (t *trial) verify(ctx context.Context) error {
	o, count, err := t.pass(ctx, t.site, "verify", t.contract.Proof, runner.Spec{Command: t.contract.Verify})
	t.proof = o
	relapsed := t.passes > 0 && slices.ContainsFunc(count.red, func(f Failure) bool {
		return has(t.contract.Proof.Red, f.Test) && o.Tests[f.Test].Status == runner.Failed
	})
	switch {
	case err != nil:
	case count.clean() || relapsed:
		t.again(count, o)
	default:
		t.fail(count, o, t.contract.Suite)
	}
	return err
}

func (t *trial) regression(ctx context.Context) error {
	if t.contract.Regression == "" {
		return nil
	}
	return t.env.within(ctx, t.deciding, func(s *site.Site) error {
		o, count, err := t.pass(ctx, s, "regression", t.contract.Suite, runner.Spec{Command: t.contract.Regression})
		if t.suite = o; !count.clean() {
			t.blame(&t.report, count, o)
		}
		return err
	})
}

// strict is a baseline under which nothing may fail but what failed in the deciding run.
func strict(b contract.Baseline, deciding outcome) contract.Baseline {
	if deciding.Exit != 0 && len(deciding.Failed())+len(deciding.BuildErrors)+len(deciding.Diagnostics) == 0 {
		return b // the command fails for a cause that cannot be told from a new one
	}
	b.Partial, b.Excused = false, sorted(slices.Concat(b.Excused, deciding.Failed()))
	return b
}

// addedTests runs the tree as it will be delivered.
func (t *trial) addedTests(ctx context.Context) error {
	if t.whole == t.deciding {
		return nil
	}
	commands := []struct {
		command  string
		baseline contract.Baseline
		deciding outcome
	}{{t.contract.Verify, t.contract.Proof, t.proof}, {t.contract.Regression, t.contract.Suite, t.suite}}
	collected := false
	for _, c := range commands {
		if c.command == "" || t.report.Verdict != "" {
			continue
		}
		err := t.env.within(ctx, t.whole, func(s *site.Site) error {
			o, count, err := t.pass(ctx, s, "added", strict(c.baseline, c.deciding), runner.Spec{Command: c.command})
			if collected = collected || len(o.Tests) > len(c.deciding.Tests); !count.clean() {
				t.blame(&t.report, count, o)
				t.report.Reason = text.Line("with the added tests, "+t.report.Reason, 200)
				t.report.Feedback = "The existing tests pass, but not together with the test files that you added.\n" + t.report.Feedback
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if !collected {
		t.report.Evidence = append(t.report.Evidence, "no added test was seen to run")
	}
	return nil
}
