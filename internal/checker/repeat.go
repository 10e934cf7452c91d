package checker

import (
	"context"
	"slices"
	"time"

	"github.com/belay/belay/internal/checker/contract"
	"github.com/belay/belay/internal/checker/runner"
	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/text"
)

// Three passes let one coin toss in eight through. So where chance is in play
// the red tests are run more often, for as long as that is cheap.
const (
	chancePasses = 12
	chanceTime   = time.Minute
)

// A test that lets a candidate down is run this often on the base, if time allows, before the worker is blamed.
const (
	studyRuns = 6
	studyTime = 10 * time.Second
)

// focus lists the tests that the candidate had to mend. With none, a rerun is the whole command.
func (t *trial) focus() []string {
	proof := t.contract.Proof
	ids := slices.Clone(proof.Red)
	for id, test := range t.proof.Tests {
		if slices.ContainsFunc(proof.Unbuilt, func(b runner.BuildError) bool { return b.Covers(test) }) {
			ids = append(ids, id)
		}
	}
	return sorted(ids)
}

func (t *trial) reruns(ctx context.Context) error {
	proof, focus := t.contract.Proof, t.focus()
	needed := t.contract.K
	if !t.contract.Canary.Empty() && len(focus) > 0 {
		needed-- // the canary's run is the last pass
	}
	unsteady := t.contract.K > 1 && (t.review.Chance || slices.ContainsFunc(proof.Red, func(id string) bool { return has(proof.Flaky, id) }))
	for start := time.Now(); t.report.Verdict == "" && (t.passes < needed || unsteady && t.passes < chancePasses && time.Since(start) < chanceTime); {
		o, count, err := t.pass(ctx, t.site, "rerun", proof, runner.Spec{Command: t.contract.Verify, Only: focus})
		if err != nil {
			return err
		}
		t.again(count, o)
	}
	return nil
}

func (t *trial) canary(ctx context.Context) error {
	if t.contract.Canary.Empty() {
		return nil
	}
	planted, focus := t.contract.Canary.Plant(t.env.Repo.FS(ctx, t.deciding)), t.focus()
	if err := lay(t.site, planted.Files); err != nil {
		return err
	}
	o, count, err := t.pass(ctx, t.site, "canary", t.contract.Proof, runner.Spec{Command: t.contract.Verify, Only: focus, Canary: planted})
	switch {
	case err != nil || t.report.Verdict != "":
	case o.Silent != "" && (count.clean() || len(o.Failed()) == 0): // a test that crashed would also silence it
		t.silenced(o.Silent)
	case len(focus) > 0 || !count.clean():
		t.again(count, o)
	}
	return err
}

// suspects are the failed tests that the base itself may be to blame for: green
// ones, and red ones that hold out although others were mended.
func suspects(b contract.Baseline, count tally, o outcome) (ids []string) {
	if count.unbuilt || o.TimedOut {
		return nil
	}
	mended := slices.ContainsFunc(b.Red, func(id string) bool { return o.Tests[id].Status == runner.Passed })
	if !mended && len(b.Red) > 0 {
		return nil // the candidate fails whatever the base does
	}
	for _, f := range slices.Concat(count.broken, count.red) {
		if o.Tests[f.Test].Status == runner.Failed && (has(b.Green, f.Test) || has(b.Red, f.Test)) {
			ids = append(ids, f.Test)
		}
	}
	return ids
}

// study reruns tests on the base, once for all candidates, to learn which of them come and go there.
func (c *Checker) study(ctx context.Context, command string, b contract.Baseline, ids []string) error {
	c.studyMu.Lock()
	defer c.studyMu.Unlock()
	ids = slices.DeleteFunc(ids, func(id string) bool { _, studied := c.flaky[id]; return studied || has(b.Flaky, id) })
	if len(ids) == 0 {
		return nil
	}
	c.env.say("rerunning %s on the base, in case of flakiness", text.Count(len(ids), "test"))
	return c.env.within(ctx, c.contract.Base, func(s *site.Site) error {
		for run, start := 0, time.Now(); len(ids) > 0 && run < studyRuns && (run < 2 || time.Since(start) < studyTime); run++ {
			o, err := c.run(ctx, s, runner.Spec{Command: command, Only: ids})
			if err != nil {
				return err
			}
			ids = slices.DeleteFunc(ids, func(id string) bool {
				status := o.Tests[id].Status
				c.flaky[id] = status == runner.Failed && has(b.Green, id) || status == runner.Passed && has(b.Red, id)
				return c.flaky[id]
			})
		}
		return nil
	})
}

// isFlaky excuses a test that comes and goes on the base, unless steadying it is the task.
func (c *Checker) isFlaky(b contract.Baseline, id string) bool {
	c.studyMu.Lock()
	defer c.studyMu.Unlock()
	flaky := func(id string) bool { return c.flaky[id] || has(b.Flaky, id) }
	if !has(b.Red, id) {
		return flaky(id)
	}
	return flaky(id) && len(c.contract.Targets) == 0 && slices.ContainsFunc(b.Red, func(other string) bool { return !flaky(other) })
}

func (c *Checker) knownFlaky() []string {
	c.studyMu.Lock()
	defer c.studyMu.Unlock()
	ids := slices.Concat(c.contract.Proof.Flaky, c.contract.Suite.Flaky)
	for id, flaky := range c.flaky {
		if flaky {
			ids = append(ids, id)
		}
	}
	return sorted(ids)
}
