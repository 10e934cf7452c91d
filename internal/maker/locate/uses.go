package locate

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
)

// Named returns, for each text, the files of a tree that it names.
func Named(ctx context.Context, repo *workspace.Repo, tree workspace.Tree, texts ...string) ([][]string, error) {
	s, err := newSearch(ctx, repo, tree, Query{})
	if err != nil {
		return nil, err
	}

	named := make([][]string, len(texts))
	for i, words := range texts {
		for _, printed := range mentionPattern().FindAllString(text.Clip(words, maxOutput), maxMentions) {
			if name := s.resolve(printed, ""); name != "" && !slices.Contains(named[i], name) {
				named[i] = append(named[i], name)
			}
		}
	}

	return named, nil
}

// Use is a file that uses a symbol.
type Use struct {
	Path string
	// Lines are those on which it does, and Calls those of them that call it.
	Lines, Calls []int
	// Namesake says that the file has a definition of its own by that name.
	Namesake bool
}

// Uses finds the code that uses a symbol of the file at home. It goes by name, so it looks only
// in that file's language, and only at files that lie beside it or that mention it or its folder.
func Uses(
	ctx context.Context, repo *workspace.Repo, tree workspace.Tree, home string, symbol language.Symbol,
) (uses []Use, err error) {
	out, err := repo.Git(ctx, "grep", "-I", "-z", "-l", "-w", "-F", "-e", symbol.Name, string(tree))
	if err != nil {
		return nil, err
	}

	names := strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
	for _, name := range names[:min(len(names), maxRead)] {
		name = strings.TrimPrefix(name, string(tree)+":")
		if language.Of(name).Family != language.Of(home).Family {
			continue
		}

		source, err := repo.Read(ctx, tree, name)
		if err != nil {
			return nil, err
		}

		if lines, calls := linesUsing(symbol, name, source); len(lines) > 0 && mayReach(name, string(source), home) {
			use := Use{Path: name, Lines: lines, Calls: calls}
			for _, s := range language.Outline(name, source) {
				if s.Name == symbol.Name {
					use.Namesake = true
					use.Calls = slices.DeleteFunc(use.Calls, func(n int) bool { return s.Start <= n && n <= s.Head })
				}
			}
			uses = append(uses, use)
		}
	}

	return uses, nil
}

func mayReach(name, source, home string) bool {
	folder := path.Dir(home)

	return path.Dir(name) == folder || strings.Contains(source, stem(home)) ||
		folder != "." && strings.Contains(source, path.Base(folder))
}

// IsCompound reports whether a name has several words, and so is unlikely to have a namesake.
func IsCompound(name string) bool { return compound().MatchString(name) }

var compound = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\p{Ll}\p{Lu}|[^_]_+[^_]`) })

// linesUsing leaves out comments and strings. A function's name of one word counts only where it is called, imported,
// listed alone on a line or follows a dot, since a local variable often has the same name.
func linesUsing(symbol language.Symbol, name string, source []byte) (lines, calls []int) {
	word := `\b` + regexp.QuoteMeta(symbol.Name) + `\b`
	call := regexp.MustCompile(word + `\s*[(<[]`) // a type's arguments may come first
	if symbol.Func && !IsCompound(symbol.Name) {
		word = strings.ReplaceAll(`NAME\s*\(|(?:\.|::)NAME|\b(?:import|export|use)\b.*NAME|NAME.*\brequire\(|^\s*NAME,\s*$`,
			"NAME", word)
	}

	use := regexp.MustCompile(word)
	for i, line := range language.Mask(name, source) {
		if !use.MatchString(line) {
			continue
		}

		lines = append(lines, i+1)
		if call.MatchString(line) {
			calls = append(calls, i+1)
		}
	}

	return lines, calls
}
