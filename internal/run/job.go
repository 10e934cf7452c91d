package run

import (
	"context"
	"slices"

	"github.com/belay/belay/internal/checker"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/policy"
)

// job is the part of a maker's job that attempts and other work share.
func (r *Run) job(ctx context.Context, m *meter, base workspace.Tree) (*maker.Job, error) {
	spec := r.state.Spec
	instructions, err := rules(ctx, r.resources.Repo, base)
	if err != nil {
		return nil, err
	}

	m.replay, err = newReplay(ctx, r, m.scope)
	return &maker.Job{Task: spec.Task, Verify: spec.Terms.Verify, Rules: instructions, Base: base, Start: base,
		Attempt: 1, Worker: m.worker, Limits: spec.Limits[policy.Thin].For(policy.Thin), Context: spec.Context,
		Repo: r.resources.Repo, Sites: r.resources.Sites, Blobs: r.store.Blobs, Engine: m, Journal: m.replay}, err
}

// guide gives the job its place in the skill tree, and records where it goes.
func (r *Run) guide(ctx context.Context, job *maker.Job, scope, mode string) error {
	tree, err := LoadSkills(ctx, r.resources.Repo, job.Base, r.resources.spec.Skills)
	if tree == nil {
		return err
	}

	opened := func(path []string) {
		r.mu.Lock()
		known := r.state.Skills[scope]
		r.mu.Unlock()
		// A replay walks the recorded path again.
		if len(path) > len(known) || !slices.Equal(path, known[:len(path)]) {
			_ = r.record(ctx, &Opened{Scope: scope, Path: path}) // a ledger that fails here fails the next call too
		}
	}

	job.Guide, err = tree.Start(mode, opened)
	return err
}

// stepChecks is all that a shape can reach of the checker.
type stepChecks struct {
	run   *Run
	scope string
}

func (c stepChecks) Protects(path string) bool { return c.run.resources.checker.Protects(path) }
func (c stepChecks) Forbids(path string) bool  { return c.run.resources.checker.Forbids(path) }

func (c stepChecks) Rewritten(ctx context.Context, tree workspace.Tree) ([]string, error) {
	return c.run.resources.checker.Rewritten(ctx, tree)
}

func (c stepChecks) Quick(ctx context.Context, tree workspace.Tree, paths []string) (string, error) {
	return c.run.resources.checker.Quick(ctx, tree, paths)
}

// Test returns findings as they are stored, so that a replay builds the same requests on them.
func (c stepChecks) Test(ctx context.Context, tree workspace.Tree) (maker.Findings, error) {
	if known, ok := c.stored(tree); ok {
		return known, nil
	}

	report, err := c.run.resources.checker.Probe(ctx, tree)
	if err != nil {
		return maker.Findings{}, err
	}

	err = c.run.record(ctx, &Probed{Scope: c.scope, Tree: tree, Findings: findings(report)})
	found, _ := c.stored(tree)
	return found, err
}

func (c stepChecks) stored(tree workspace.Tree) (maker.Findings, bool) {
	c.run.mu.Lock()
	defer c.run.mu.Unlock()

	found, ok := c.run.state.probes[scoped{c.scope, string(tree)}]
	return found, ok
}

func findings(report checker.Report) maker.Findings {
	f := maker.Findings{Passed: report.Verdict == policy.Verified, Red: report.Red, Broken: report.Broken,
		Category: report.Category, Text: withoutLogPath(report.Feedback)}
	f.PassesOwnTests = !f.Passed && report.Rewrite != nil && report.Rewrite.Passes
	for _, failure := range report.Failures {
		f.Failures = append(f.Failures, maker.Failure(failure))
	}

	return f
}
