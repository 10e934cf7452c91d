package pipeline

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/host/workspace"
)

// No test says whether a refactor was done. The words of its task say a little.

var (
	quotedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`([A-Za-z_]\\w*)(?:\\(\\))?`") })
	// aboutParameters matches a task that opens by asking for other parameters.
	aboutParameters = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*(?:(?:add|give|remove|drop|swap|reorder|rename)(?: \S+){1,4} param(?:eter)?s?\b|` +
			`(?:change|make) \S+ (?:to )?take\b)`)
	})
	onlyRename = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.ReplaceAll(
			`(?i)^\s*rename (?:the )?(?:(?:function|method|class|type|constant) )?NAME(?: in \S+)? to NAME(?: everywhere)?\.?\s*$`,
			"NAME", "`?([a-z_]\\w*)(?:\\(\\))?`?"))
	})
)

// askedRename reads a task that asks for one new name and says no more, such as that the old one should stay.
// For any other task both names are "".
func askedRename(task string) (old, wanted string) {
	m := onlyRename().FindStringSubmatch(task)
	if m == nil {
		return "", ""
	}

	isStyle := strings.HasSuffix(strings.ToLower(m[2]), "case") && !strings.Contains(task, "`"+m[2]) // "to snake_case"
	if isStyle {
		return "", ""
	}

	return m[1], m[2]
}

// whereAsked keeps the targets in the files of the definitions that a task names, if it is to change their names or
// parameters. Any change elsewhere would pass the tests without doing that.
func whereAsked(task string, targets []target) []target {
	var files []string
	for _, t := range targets {
		if t.Narrow {
			files = append(files, t.Path)
		}
	}

	if old, _ := askedRename(task); len(files) == 0 || old == "" && !aboutParameters().MatchString(task) {
		return targets
	}

	return slices.DeleteFunc(targets, func(t target) bool { return !slices.Contains(files, t.Path) })
}

// missingName is a name that the task puts in backticks and that is in no file, in a tree or at the start, or "".
func (a *attempt) missingName(ctx context.Context, tree workspace.Tree) (string, error) {
	const most = 10

	for _, quoted := range quotedName().FindAllStringSubmatch(a.Task, most) {
		found, err := a.Repo.Git(ctx, "grep", "-I", "-l", "-w", "-F", "-e", quoted[1], string(a.Start), string(tree))
		if err != nil || len(found) == 0 {
			return quoted[1], err
		}
	}

	return "", nil
}
