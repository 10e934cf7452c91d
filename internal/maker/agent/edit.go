package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker/edit"
)

// maxEditable is far above any source file.
const maxEditable = 16 << 20

// edit applies an action's edits in the worker's site: all of them, or none.
// belay does this outside the sandbox, so it goes through an os.Root and follows no link.
func (w *Worker) edit(ctx context.Context, a action) (result, workspace.Tree, error) {
	refuse := func(why string) (result, workspace.Tree, error) {
		return result{Status: "not applied", Output: why, Refused: true}, w.Tree, ctx.Err()
	}
	if a.Refused != "" {
		return refuse(a.Refused)
	}

	s, err := w.workSite.at(ctx, w.Tree)
	if err != nil {
		return result{}, "", err
	}

	root, err := os.OpenRoot(s.Dir())
	if err != nil {
		return result{}, "", err
	}
	defer root.Close()

	read := func(name string) ([]byte, error) {
		if w.forbids(name) {
			return nil, errors.New("it is protected. Change the code under test")
		}
		return readPlain(root, name)
	}

	edits := slices.Clone(a.Edits)
	for i, e := range edits {
		e.Path = w.resolve(ctx, strings.TrimPrefix(e.Path, s.Root()+"/"))
		edits[i] = w.spliced(e, read)
	}

	changed, err := edit.Apply(read, edits)
	if err != nil {
		return refuse(err.Error() + w.suggestPath(ctx, edits))
	}
	if len(changed) == 0 {
		return refuse("the edit changes nothing")
	}

	var paths []string
	for _, file := range changed {
		if err := write(root, file); err != nil {
			w.workSite.tree = "" // so that the site is reset before its next use
			return refuse(err.Error())
		}
		paths = append(paths, file.Path)
	}

	tree, err := w.workSite.snapshot(ctx)
	if err != nil {
		return result{}, tree, err
	}

	rewritten, err := w.rewrittenTests(ctx, tree, paths)
	if err != nil {
		return result{}, tree, err
	}
	for _, path := range rewritten {
		if !slices.Contains(w.rewritten, path) { // or this edit may be one of those that put the tests back
			return refuse("the old tests in " + path + " are protected. Only add to them, and change the code under test")
		}
	}

	effect, err := w.effectOf(ctx, tree, paths)

	return result{Status: "applied", Output: "Changed " + strings.Join(paths, ", ") + "." + effect}, tree, err
}

// effectOf says what the checks make of an edit. A light model is told how the tests end, or it would make that up.
func (w *Worker) effectOf(ctx context.Context, tree workspace.Tree, paths []string) (string, error) {
	if w.Lint {
		problem, err := w.job.Checks.Quick(ctx, tree, paths)
		if err != nil || problem != "" {
			return " The quick check now fails:\n" + problem, err
		}
	}
	if !w.Tested || !w.isLight() {
		return "", nil
	}
	if tree == w.job.Base {
		return " The code is now as it was before any change.", nil
	}

	found, err := w.job.Checks.Test(ctx, tree)
	if found.Passed {
		return " The tests pass.", err
	}

	return " The tests fail:\n" + found.Text, err
}

// readPlain reads a regular file that no link leads to.
func readPlain(root *os.Root, name string) ([]byte, error) {
	parts := strings.Split(name, "/")
	for i := range parts {
		part := path.Join(parts[:i+1]...)
		switch info, err := root.Lstat(part); {
		case err != nil:
			return nil, err
		case info.Mode()&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("%s is a symbolic link. Give the path of the real file", part)
		case part == name && (!info.Mode().IsRegular() || info.Size() > maxEditable):
			return nil, fmt.Errorf("it is not a plain file of at most %d MiB", maxEditable>>20)
		}
	}

	return root.ReadFile(name)
}

func write(root *os.Root, file workspace.File) error {
	if file.Delete {
		return root.Remove(file.Path)
	}
	if err := root.MkdirAll(path.Dir(file.Path), 0o755); err != nil {
		return err
	}
	return root.WriteFile(file.Path, file.Data, 0o644)
}

// resolve makes a path one from the repository's root. A worker whose shell
// starts in a folder also names files from there, and sometimes in full.
func (w *Worker) resolve(ctx context.Context, name string) string {
	name = strings.TrimPrefix(name, w.job.Repo.Root+"/")
	if w.job.Repo.Subdir == "" || path.IsAbs(name) {
		return name
	}
	if local := path.Join(w.job.Repo.Subdir, name); !w.inTree(ctx, name) && w.inTree(ctx, local) {
		return local
	}

	return name
}

// suggestPath names the file that an edit may mean, where the worker has made up the folders above the repository.
func (w *Worker) suggestPath(ctx context.Context, edits []edit.Edit) string {
	for _, e := range edits {
		for rest, more := e.Path, path.IsAbs(e.Path); more; {
			_, rest, more = strings.Cut(rest, "/")
			if rest != "" && w.inTree(ctx, rest) {
				return ". Did you mean " + rest + "?"
			}
		}
	}

	return ""
}

func (w *Worker) exists(ctx context.Context, name string) bool {
	return w.inTree(ctx, w.resolve(ctx, name))
}

func (w *Worker) inTree(ctx context.Context, name string) bool {
	_, err := fs.Stat(w.job.Repo.FS(ctx, w.Tree), path.Clean(name))
	return err == nil
}
