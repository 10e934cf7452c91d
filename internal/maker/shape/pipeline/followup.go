package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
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
			if change.nameRemains && slices.Contains(changed, use.Path) || use.Namesake && change.Parent == "" {
				continue
			}

			i := slices.IndexFunc(all, func(t target) bool { return t.Path == use.Path })
			if i < 0 {
				i, all = len(all), append(all, target{Path: use.Path, Line: use.Lines[0], why: "it uses " + change.Name})
			}
			all[i].follow(change, len(use.Lines))
		}
	}

	return all, nil
}

// follow adds a change to those that the target's file has to follow, on so many lines.
func (t *target) follow(change interfaceChange, lines int) {
	t.Follows = strings.TrimSpace(t.Follows + " " + change.note)
	t.Uses += lines

	// A few uses get a step each. But a call of a function that still exists looks the same once it is mended.
	const few = 3
	t.Narrow = t.Uses == 1 || !change.nameRemains && t.Uses <= few

	if change.newName != "" && !change.nameRemains {
		if t.Renames == nil {
			t.Renames = map[string]string{}
		}
		t.Renames[change.Name] = change.newName
	}
}

// interfaceChange is a definition, as it was, that its file has lost or now has with another signature.
type interfaceChange struct {
	language.Symbol
	path, note string
	resigned   bool
	// newName is set if only the name has changed, and its uses can be told by that name alone.
	newName string
	// nameRemains says that a changed file still defines the name, so a use of it need not be an old one.
	nameRemains bool
}

func (a *attempt) interfaceChanges(
	ctx context.Context, tree workspace.Tree, changed []string,
) (changes []interfaceChange, err error) {
	defined := map[string]bool{}
	for _, path := range changed {
		before, err := a.outline(ctx, a.Start, path)
		if err != nil {
			return nil, err
		}

		after, err := a.outline(ctx, tree, path)
		if err != nil {
			return nil, err
		}

		for _, symbol := range after {
			defined[symbol.Name] = true
		}
		changes = append(changes, compareOutlines(path, before, after)...)
	}

	for i := range changes {
		changes[i].nameRemains = defined[changes[i].Name]
	}

	return changes, nil
}

func compareOutlines(path string, before, after []language.Symbol) (changes []interfaceChange) {
	find := func(in []language.Symbol, like language.Symbol) int {
		return slices.IndexFunc(in, func(s language.Symbol) bool { return s.Label() == like.Label() })
	}

	gained := ""
	for _, symbol := range after {
		if find(before, symbol) < 0 {
			gained += fmt.Sprintf(" It now has `%s`.", symbol.Signature)
		}
	}

	for _, old := range before {
		i := find(after, old)
		unchanged := slices.ContainsFunc(after, func(s language.Symbol) bool { return s.Signature == old.Signature })

		switch {
		case i < 0:
			note := fmt.Sprintf("%s no longer has `%s`.%s", path, old.Name, gained)
			changes = append(changes,
				interfaceChange{Symbol: old, path: path, note: note, newName: renamedTo(old, without(after, before))})
		case old.Func && !unchanged:
			note := fmt.Sprintf("%s now has `%s`.", path, after[i].Signature)
			changes = append(changes, interfaceChange{Symbol: old, path: path, note: note, resigned: true})
		}
	}

	return changes
}

func (a *attempt) outline(ctx context.Context, tree workspace.Tree, path string) ([]language.Symbol, error) {
	source, err := a.Repo.Read(ctx, tree, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}

	return language.Outline(path, source), err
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

	missing, err := a.missingName(ctx, a.best)
	if err == nil && missing != "" {
		concerns = append(concerns, policy.Concern{Kind: policy.LeftOut,
			Text: fmt.Sprintf("the task names `%s`, which is in no file, so the patch may not do what it asks", missing)})
	}

	return concerns, err
}
