package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/locate"
	"github.com/belay/belay/internal/policy"
)

// In a refactor or a revision the tests pass from the start, so they cannot say when the work is done. It is split by
// file instead: after the first change, each file that still has to follow it is one more step.

// followUps lists the files that have yet to follow the changes in a tree: those that use a definition which is gone
// or has changed, and then those that the task names. Tests come last, and some of the files may be barred.
func (a *attempt) followUps(ctx context.Context, tree workspace.Tree, found maker.Findings) ([]target, error) {
	if !a.Findings.Passed || tree == a.Start {
		return nil, nil
	}

	changed, err := a.changed(ctx, a.Start, tree)
	if err != nil {
		return nil, err
	}

	all, err := a.dependents(ctx, tree, changed, found.Passed)
	if err != nil {
		return nil, err
	}

	named, err := locate.Named(ctx, a.Repo, tree, a.Task)
	if err != nil {
		return nil, err
	}

	for _, path := range named[0] {
		listed := slices.ContainsFunc(all, func(t target) bool { return t.Path == path })
		if !listed && !slices.Contains(changed, path) && !a.protects(path) {
			all = append(all, target{Path: path, why: "the task names it",
				Follows: "This is done already in " + strings.Join(changed, ", ") + "."})
		}
	}

	isTest := func(t target) bool { return a.protects(t.Path) }
	tests := slices.DeleteFunc(slices.Clone(all), func(t target) bool { return !isTest(t) })

	return append(slices.DeleteFunc(all, isTest), tests...), nil
}

// barred reports whether a file may not follow a change. A test may under --edit-tests, since a person then approves it.
func (a *attempt) barred(t target) bool {
	return a.Checks.Forbids(t.Path) || a.protects(t.Path) && !a.EditTests
}

// dependents lists the files that use what the changed files no longer define in the same way.
func (a *attempt) dependents(
	ctx context.Context, tree workspace.Tree, changed []string, passing bool,
) (all []target, err error) {
	breaks, err := a.interfaceChanges(ctx, tree, changed)
	if err != nil {
		return nil, err
	}

	for _, change := range breaks {
		if change.resigned && passing { // a new default or annotation asks nothing of callers
			continue
		}

		uses, err := locate.Uses(ctx, a.Repo, tree, change.path, change.Symbol)
		if err != nil {
			return nil, err
		}

		if slices.ContainsFunc(uses, func(use locate.Use) bool { return use.Namesake }) {
			change.newName = ""
		}

		for _, use := range uses {
			lines, err := a.outdated(ctx, tree, change, use, slices.Contains(changed, use.Path))
			if err != nil {
				return nil, err
			}
			if len(lines) == 0 {
				continue
			}

			i := slices.IndexFunc(all, func(t target) bool { return t.Path == use.Path })
			if i < 0 {
				i, all = len(all), append(all, target{Path: use.Path, Line: lines[0], why: "it uses " + change.Name})
			}
			all[i].follow(change, len(lines))
		}
	}

	return all, nil
}

// outdated lists the lines of a use that have yet to follow a change. edited says that their file has been changed.
func (a *attempt) outdated(
	ctx context.Context, tree workspace.Tree, change interfaceChange, use locate.Use, edited bool,
) ([]int, error) {
	switch {
	case use.Namesake && change.Parent == "" && use.Path != change.path:
		return nil, nil
	case change.resigned && len(use.Calls) > 0: // an import stays as it is
		return a.untouched(ctx, tree, use.Path, use.Calls)
	case change.nameRemains && edited:
		return nil, nil
	}

	return use.Lines, nil
}

// untouched keeps those lines whose calls stand as they did at the start.
func (a *attempt) untouched(ctx context.Context, tree workspace.Tree, path string, lines []int) ([]int, error) {
	before, err := a.source(ctx, a.Start, path)
	if err != nil {
		return nil, err
	}

	after, err := a.Repo.Read(ctx, tree, path)
	if err != nil {
		return nil, err
	}

	was, now, masked := "\n"+edit.Join(language.Code(path, before)), language.Code(path, after), language.Mask(path, after)

	return slices.DeleteFunc(lines, func(n int) bool {
		return !strings.Contains(was, "\n"+edit.Join(now[n-1:callEnd(masked, n)]))
	}), nil
}

// callEnd is the last line of a call that starts on line n of a masked file.
func callEnd(masked []string, n int) int {
	for depth := 0; n < len(masked); n++ {
		depth += strings.Count(masked[n-1], "(") - strings.Count(masked[n-1], ")")
		if depth <= 0 {
			break
		}
	}

	return n
}

// follow adds a change to those that the target's file has to follow, on so many lines.
func (t *target) follow(change interfaceChange, lines int) {
	t.Follows = strings.TrimSpace(t.Follows + " " + change.note)
	t.Uses += lines

	// A few uses get a step each. But a use of a definition that has moved looks the same once it is mended.
	const few = 3
	t.Narrow = t.Uses == 1 || (change.resigned || !change.nameRemains) && t.Uses <= few

	if change.resigned && t.Uses == lines {
		t.Calls = change.Name
	}

	if change.newName != "" && !change.nameRemains {
		if t.Renames == nil {
			t.Renames = map[string]string{}
		}
		t.Renames[change.Name] = change.newName
	}
}

// untried drops the follow-ups that are barred, and those at which a step has failed.
func (a *attempt) untried(followUps []target) []target {
	return slices.DeleteFunc(followUps, func(t target) bool { return a.barred(t) || a.passedOver[t.Path] })
}

// leadsOn reports whether a sample is one part of a change that the other files must follow.
// Such a part may leave tests broken, but only while some file still uses what it took away.
func (s *step) leadsOn(c candidate, followUps []target) bool {
	if c.Found.Category == "tampered" && !s.EditTests {
		return false
	}

	rest := s.untried(followUps)
	explainsFailure := slices.ContainsFunc(rest, func(t target) bool { return t.Uses > 0 })

	return len(rest) > 0 && (c.Found.Passed || explainsFailure)
}

// unfinished names what the attempt's best tree may still lack: follow-ups, and a name from the task.
func (a *attempt) unfinished(ctx context.Context) (concerns []policy.Concern, err error) {
	if !a.Findings.Passed || a.best == a.Start {
		return nil, nil
	}

	rest, err := a.followUps(ctx, a.best, a.bestFound)
	if err != nil {
		return nil, err
	}

	for _, t := range slices.DeleteFunc(rest, a.barred) {
		concerns = append(concerns, policy.Concern{Kind: policy.LeftOut, Path: t.Path, Line: t.Line,
			Text: "this file may need a change that the worker did not make, since " + t.why})
	}

	if a.Start != a.Base { // a revision's task holds the first one, whose names may be those of a bug
		return concerns, nil
	}

	missing, err := a.missingName(ctx, a.best)
	if err == nil && missing != "" {
		concerns = append(concerns, policy.Concern{Kind: policy.LeftOut,
			Text: fmt.Sprintf("the task names `%s`, which is in no file, so the patch may not do what it asks", missing)})
	}

	return concerns, err
}
