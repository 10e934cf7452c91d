package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/policy"
)

// Trimming runs the tests at most this often, and for about this long.
const (
	mostTrials = 16
	trimTime   = 2 * time.Minute
)

// Trim drops the hunks of a passing tree that the checks do not need, such as
// invented docstrings and restyling. Whatever it returns has passed the checks,
// also beside an error. Where the checks passed on the job's start already they
// cannot tell what the task needs, and nothing is dropped.
func Trim(ctx context.Context, job *maker.Job, tree workspace.Tree) (workspace.Tree, error) {
	if start := job.Findings; start.Passed || job.Start != job.Base && start.Red+start.Broken == 0 {
		return tree, nil
	}
	p, err := dissect(ctx, job.Repo, job.Base, tree)
	if err != nil {
		return tree, err
	}
	t := &trimming{Job: job, patch: p, tree: tree, kept: p.pieces, tried: map[workspace.Tree]bool{tree: true, job.Base: true},
		trials: min(max(int(trimTime/max(job.CheckTime, 1)), 1), mostTrials)}
	t.try(ctx, slices.DeleteFunc(slices.Clone(t.kept), func(p *piece) bool { return p.cosmetic }))
	if slices.ContainsFunc(job.Earlier, func(note string) bool { return strings.Contains(note, "as "+string(policy.Overfit)) }) {
		return t.tree, t.err // the visible tests are known to need less than the task does
	}
	// One line is often the whole fix, among changes that depend on each other, such as a renaming.
	if len(t.kept) > 2 && len(t.kept) <= t.trials/2 {
		for _, only := range t.kept {
			if t.try(ctx, []*piece{only}) {
				break
			}
		}
	}
	for dropped := true; dropped; {
		dropped = false
		for _, without := range slices.Backward(t.kept) {
			dropped = t.try(ctx, slices.DeleteFunc(slices.Clone(t.kept), func(p *piece) bool { return p == without })) || dropped
		}
	}
	return t.tree, t.err
}

type trimming struct {
	*maker.Job
	patch  *patch
	tree   workspace.Tree
	kept   []*piece
	tried  map[workspace.Tree]bool
	trials int
	err    error
}

// try adopts a smaller patch if it passes.
func (t *trimming) try(ctx context.Context, kept []*piece) bool {
	if t.err != nil || t.trials == 0 {
		return false
	}
	var tree workspace.Tree
	var paths []string
	if tree, paths, t.err = t.patch.with(ctx, kept); t.err != nil || t.tried[tree] {
		return false
	}
	t.tried[tree] = true
	t.trials--
	var places []string
	for _, p := range t.kept {
		if !slices.Contains(kept, p) {
			places = append(places, fmt.Sprintf("%s:%d", p.path, p.NewFrom+1))
		}
	}
	var passed bool
	passed, t.err = record(t.Journal, "trim/"+string(tree), func() (bool, maker.Step, error) {
		passed, err := t.passes(ctx, tree, paths)
		what := fmt.Sprintf("%s (%s)", text.Count(len(places), "hunk"), text.Line(strings.Join(places, ", "), 100))
		if !passed {
			return false, maker.Step{Kind: "trim", Summary: "the fix fails without " + what}, err
		}
		return true, maker.Step{Kind: "trim", Tree: tree, Summary: "dropped " + what + " that the fix does not need"}, err
	})
	if passed {
		t.tree, t.kept = tree, kept
	}
	return passed
}

func (t *trimming) passes(ctx context.Context, tree workspace.Tree, paths []string) (bool, error) {
	if problem, err := t.Checks.Quick(ctx, tree, paths); err != nil || problem != "" {
		return false, err
	}
	found, err := t.Checks.Test(ctx, tree)
	return found.Passed, err
}
