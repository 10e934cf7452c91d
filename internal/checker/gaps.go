package checker

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/workspace"
)

// mentions reports whether a text holds a name as a whole word.
func mentions(text, name string) bool {
	return strings.Contains(text, name) && regexp.MustCompile(`(^|[^\w-])`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`($|[^\w-])`).MatchString(text)
}

// gap finds an empty submodule or an unfetched LFS file that a failure names.
func (f *freezer) gap(ctx context.Context, s survey) (workspace.Gap, bool) {
	output := s.Tail
	for _, id := range s.Failed() {
		output += "\n" + s.Tests[id].Output
	}
	for _, b := range s.BuildErrors {
		output += "\n" + b.Output
	}
	output = strings.ReplaceAll(output, f.env.Repo.Root+"/", "")
	named := slices.DeleteFunc(slices.Clone(f.base.Files), func(name string) bool { return !mentions(output, path.Base(name)) })
	for _, gap := range f.env.Repo.Gaps(ctx, f.contract.Base, named...) {
		if has(named, gap.Path) || namesFolder(output, gap.Path) || namesFolder(output, strings.TrimPrefix(gap.Path, f.contract.Subdir+"/")) {
			return gap, true
		}
	}
	return workspace.Gap{}, false
}

// namesFolder finds a folder as a path or as an import. A name of one word, such
// as "lib", also turns up in prose and in other paths, so it must start one or be quoted.
func namesFolder(output, dir string) bool {
	if strings.Contains(dir, "/") {
		return mentions(output, dir) || mentions(output, strings.ReplaceAll(dir, "/", "."))
	}
	word := regexp.QuoteMeta(strings.ToValidUTF8(dir, ""))
	return regexp.MustCompile(`(^|[\s'"<=(]|\./)` + word + `[/.]\w|['"](\.+/)?` + word + `['"]`).MatchString(output)
}
