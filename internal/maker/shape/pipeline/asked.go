package pipeline

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"github.com/belay/belay/internal/host/workspace"
)

// No test says whether a refactor was done. The names in its task say a little.

var (
	quotedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`([A-Za-z_]\\w*)(?:\\(\\))?`") })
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
