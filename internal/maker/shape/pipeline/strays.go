package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/splice"
	"github.com/belay/belay/internal/policy"
)

// strays says how a sample of a refactor or revision misses its step in a way that the tests may not notice, or is "".
func (s *step) strays(ctx context.Context, c candidate) (string, error) {
	if !s.Findings.Passed {
		return "", nil
	}

	source, err := s.Repo.Read(ctx, c.Tree, s.Target.Path)
	removed := errors.Is(err, fs.ErrNotExist)
	if err != nil && !removed {
		return "", err
	}

	if !removed && !aboutLooks().MatchString(s.Task) && sameCode(s.Target.Path, s.view.source, source) {
		return "it changes only comments or spacing, and the task is about the code", nil
	}

	before, after := declarations(s.Target.Path, s.view.source), declarations(s.Target.Path, source)
	lost, gained := without(before, after), without(after, before)
	unasked := func(symbol language.Symbol) bool { return !splice.Names(s.Task, symbol) }
	missed := missesRename(s.Task, before, after)

	switch i := slices.IndexFunc(lost, unasked); {
	case s.Target.Uses > 0 && i >= 0:
		return fmt.Sprintf("it drops `%s`, which has to stay", lost[i].Name), nil
	case s.Target.Uses > 0:
		return "", nil
	case missed != "":
		return missed, nil
	case s.keepsParameters(before, after):
		return "the parameters are as they were, and the task is to change them", nil
	case len(lost) == 1 && len(gained) == 1 && unasked(gained[0]):
		return s.misnames(ctx, c.Tree, gained[0].Name)
	}

	return "", nil
}

// sameCode reports whether two versions of a program differ only in comments, blank lines and spacing within lines.
func sameCode(path string, before, after []byte) bool {
	squeezed := func(source []byte) (lines []string) {
		for _, line := range language.Code(path, source) {
			if line != "" {
				lines = append(lines, edit.Indent(line)+strings.Join(strings.Fields(line), ""))
			}
		}
		return lines
	}

	return language.Outlined(path) != "" && slices.Equal(squeezed(before), squeezed(after))
}

func without(symbols, others []language.Symbol) []language.Symbol {
	return slices.DeleteFunc(slices.Clone(symbols), func(s language.Symbol) bool {
		return slices.ContainsFunc(others, func(o language.Symbol) bool { return o.Name == s.Name })
	})
}

// keepsOldUse reports whether the step's file has as many uses to follow after a sample as it had before.
func (s *step) keepsOldUse(followUps []target) bool {
	return s.Target.Uses > 0 &&
		slices.ContainsFunc(followUps, func(t target) bool { return t.Path == s.Target.Path && t.Uses >= s.Target.Uses })
}

// aboutLooks matches a task that may be done in comments or spacing alone.
var aboutLooks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)comment|\bdoc|doc\b|explain|describ|typo|spell|word|\bnote|todo|licen[cs]e|` +
		`format|fmt|spac|blank|style|lint`)
})

// misnames objects to a new name of the model's own, while one that the task quotes is missing.
func (s *step) misnames(ctx context.Context, tree workspace.Tree, given string) (string, error) {
	missing, err := s.missingName(ctx, tree)
	if err != nil || missing == "" {
		return "", err
	}

	return fmt.Sprintf("the task says `%s`, not `%s`", missing, given), nil
}

// keepsParameters reports whether the first step of a task about parameters leaves every signature in its file alone.
func (s *step) keepsParameters(before, after []language.Symbol) bool {
	same := func(a, b language.Symbol) bool { return a.Signature == b.Signature }

	return s.tree == s.Base && aboutParameters().MatchString(s.Task) && len(before) > 0 && slices.EqualFunc(before, after, same)
}

// doubt is a concern for a refactor that passes only after other samples came to nothing. To draw until
// the tests pass then favours a sample that does something harmless, and not the task.
func (s *step) doubt() []policy.Concern {
	struggled := s.echoed || s.breakage != "" || len(s.failures) > 0
	if !s.Findings.Passed || s.Target.Uses > 0 || s.chosen.Verdict != passes || !struggled {
		return nil
	}

	return []policy.Concern{{Kind: policy.LeftOut, Path: s.Target.Path, Text: "the worker's other replies came to " +
		"nothing, and this one was kept because it breaks no test, so it may not do what the task asks"}}
}

// missesRename says how a file's new definitions fall short of a task that is only a rename, or is "".
func missesRename(task string, before, after []language.Symbol) string {
	count := func(symbols []language.Symbol, name string) int {
		return len(slices.DeleteFunc(slices.Clone(symbols), func(s language.Symbol) bool { return s.Name != name }))
	}

	switch old, wanted := askedRename(task); {
	case old == "" || count(before, old) == 0:
		return ""
	case count(after, old) >= count(before, old):
		return fmt.Sprintf("`%s` is still there, and has to become `%s`", old, wanted)
	case count(after, wanted) == 0:
		return fmt.Sprintf("the new name has to be `%s`", wanted)
	}

	return ""
}
