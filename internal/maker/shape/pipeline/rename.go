package pipeline

import (
	"bytes"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker/locate"
)

// A rename needs no model once both names are known. A small one would copy the lines around them badly.

// isUnmistakable is false for a method or a name of one word, since only a reader can tell their uses from namesakes.
func isUnmistakable(s language.Symbol) bool { return s.Parent == "" && locate.IsCompound(s.Name) }

// askedRenames holds the target's new name, if the task asks for only that and no other target has the old one.
func askedRenames(task string, t target, all []target) map[string]string {
	old, wanted := askedRename(task)
	namesake := func(other target) bool { return other.Symbol.Name == old && other.String() != t.String() }
	if t.Symbol.Name != old || !isUnmistakable(t.Symbol) || slices.ContainsFunc(all, namesake) {
		return nil
	}

	return map[string]string{old: wanted}
}

// renamedTo is the name of the one new definition that is declared just as the old one was, or "".
func renamedTo(old language.Symbol, gained []language.Symbol) string {
	gained = slices.DeleteFunc(gained, func(s language.Symbol) bool {
		return s.Parent != "" || s.Signature != strings.Replace(old.Signature, old.Name, s.Name, 1)
	})
	if len(gained) != 1 || !isUnmistakable(old) {
		return ""
	}

	return gained[0].Name
}

// tryRenames puts the new names into the step's file, and judges that like a sample.
func (s *step) tryRenames(ctx context.Context) error {
	if len(s.Target.Renames) == 0 {
		return nil
	}

	source, err := s.Repo.Read(ctx, s.tree, s.Target.Path)
	if err != nil {
		return err
	}

	wanted := slices.Collect(maps.Values(s.Target.Renames))
	taken := func(symbol language.Symbol) bool { return slices.Contains(wanted, symbol.Name) }
	if slices.ContainsFunc(language.Outline(s.Target.Path, source), taken) {
		return nil // one definition would hide the other
	}

	s.view = newView(s.Target, source, s.room, 0)
	tree, err := s.Repo.Write(ctx, s.tree,
		workspace.File{Path: s.Target.Path, Data: rename(s.Target.Path, source, s.Target.Renames)})
	if err != nil {
		return err
	}

	c, err := s.measure(ctx, candidate{Tree: tree})
	if err != nil {
		return err
	}

	_, err = s.judge(ctx, c, "renamed by belay")

	return err
}

// barredRename says why a sample's rename cannot be finished, if a barred file uses the old name, or is "".
func (s *step) barredRename(c candidate, followUps []target) string {
	i := slices.IndexFunc(followUps, func(t target) bool { return len(t.Renames) > 0 && s.barred(t) })
	switch {
	case i < 0 || c.Found.Passed:
		return ""
	case s.Checks.Forbids(followUps[i].Path):
		return followUps[i].Path + " would have to follow the rename, but it is protected"
	}

	return followUps[i].Path + " would have to follow the rename, which needs --edit-tests"
}

// finishRenames brings the rest of a file in line with the names that a sample has changed in it.
func finishRenames(path string, before, after []byte) []byte {
	names := map[string]string{}
	for _, change := range compareOutlines(path, declarations(path, before), declarations(path, after)) {
		if change.newName != "" {
			names[change.Name] = change.newName
		}
	}

	return rename(path, after, names)
}

// rename replaces names in code and comments. A string may be data, so it stays.
func rename(path string, source []byte, names map[string]string) []byte {
	if len(names) == 0 {
		return source
	}

	word := regexp.MustCompile(`[\pL\pN_$]+`)
	body := bytes.TrimPrefix(source, []byte("\uFEFF"))
	lines := strings.Split(string(body), "\n")

	for i, masked := range language.Mask(path, source) {
		for _, at := range slices.Backward(word.FindAllStringIndex(lines[i], -1)) {
			inString := masked[at[0]] == '"' || masked[at[0]] == '\''
			if name, renamed := names[lines[i][at[0]:at[1]]]; renamed && !inString {
				lines[i] = lines[i][:at[0]] + name + lines[i][at[1]:]
			}
		}
	}

	return slices.Concat(source[:len(source)-len(body)], []byte(strings.Join(lines, "\n")))
}
