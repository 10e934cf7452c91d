package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/host/workspace"
)

// forbids reports whether the worker may not change a path at all. A light model is told to leave the tests alone.
func (w *Worker) forbids(path string) bool {
	switch {
	case w.job.Checks == nil:
		return false
	case w.isLight() && !w.job.EditTests:
		return w.job.Checks.Protects(path)
	}

	return w.job.Checks.Forbids(path)
}

// rewrittenTests lists the test files among paths that a tree rewrites, if the worker may only add to them.
func (w *Worker) rewrittenTests(ctx context.Context, tree workspace.Tree, paths []string) ([]string, error) {
	if w.job.Checks == nil || w.job.EditTests || !slices.ContainsFunc(paths, w.job.Checks.Protects) {
		return nil, nil
	}

	rewritten, err := w.job.Checks.Rewritten(ctx, tree)

	return slices.DeleteFunc(rewritten, func(path string) bool {
		return !slices.Contains(paths, path) || !w.job.Checks.Protects(path)
	}), err
}

// tamperWarning is a line on a change of the worker's that the checker would not take, or "".
func (w *Worker) tamperWarning() string {
	if i := slices.IndexFunc(w.changed, w.forbids); i >= 0 {
		return fmt.Sprintf("\n%s is protected and has changed. Put it back, or your work will be refused.", w.changed[i])
	}
	if len(w.rewritten) > 0 {
		return fmt.Sprintf("\nThe old tests in %s are protected and have changed. Put them back; you may only add.", w.rewritten[0])
	}

	return ""
}
