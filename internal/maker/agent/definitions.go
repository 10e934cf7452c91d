package agent

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/splice"
)

// Whatever it is told, a light model mends a function by writing it out again. belay puts that in its place.

// redefinitions reads a reply whose code names no file as edits to the shown file whose functions it rewrites.
func (w *Worker) redefinitions(ctx context.Context, words string) []edit.Edit {
	if strings.Count(words, "```")%2 == 1 {
		words = strings.TrimSuffix(strings.TrimSpace(words), "```") // it may close a block that it never opened
	}

	for _, path := range w.Shown {
		source, err := fs.ReadFile(w.job.Repo.FS(ctx, w.Tree), path)
		if err != nil {
			continue // the worker has removed it
		}

		target := splice.Target{Path: path, Source: source}
		hints := w.hints(ctx)
		hints.Path, hints.Wanted = path, target.Redefines

		edits, err := edit.Parse(words, hints)
		if err == nil && !slices.ContainsFunc(edits, func(e edit.Edit) bool { return !target.Redefines(e.Replace) }) {
			return edits
		}
	}

	return nil
}

// spliced turns an edit that gives a file's functions, and no text to replace or only a function's start, into one
// that swaps them in. It leaves any other edit, and any that it cannot place, as it is.
func (w *Worker) spliced(e edit.Edit, read func(path string) ([]byte, error)) edit.Edit {
	if !w.isLight() || e.Kind == edit.Delete {
		return e
	}

	source, err := read(e.Path)
	target := splice.Target{Path: e.Path, Source: source}
	redefined := target.Redefined(e.Replace)
	if err != nil || len(redefined) == 0 || strings.TrimSpace(e.Search) != "" && !target.Overruns(e) {
		return e
	}

	// A method or an inner function comes without what encloses it, so it is placed if only one has that name.
	first := redefined[0]
	if !slices.ContainsFunc(redefined[1:], func(s language.Symbol) bool { return s.Name == first.Name }) {
		target.Symbol = first
	}
	if e.Kind == edit.Whole {
		target.Asked = splice.WholeFile
	}

	placed, err := target.Edit(e)
	if err != nil {
		return e
	}
	if placed == e {
		placed.Kind, placed.Search = edit.Whole, "" // the block is all of the file
	}

	return placed
}
