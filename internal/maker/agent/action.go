package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/maker/edit"
)

// maxCommand is under what Linux takes as one argument.
const maxCommand = 120 << 10

// action is one use of a tool, in whichever form it came.
type action struct {
	Tool    string
	Command string
	Edits   []edit.Edit
	// Dropped holds the signatures from the code blocks beside Edits that named no file.
	Dropped []string
	// Refused says why an edit cannot be applied. The call itself was valid, so this becomes its result.
	Refused string
	// Reply is the text in which no edit could be read. It tells a new try from a repeat.
	Reply string
}

// arguments are those of all tools. A pointer tells empty text from none.
type arguments struct {
	Tool    string  `json:"tool"`
	Command string  `json:"command"`
	Path    string  `json:"path"`
	Search  string  `json:"search"`
	Replace *string `json:"replace"`
	Content *string `json:"content"`
	Diff    string  `json:"diff"`
	GiveUp  string  `json:"give_up"`
}

func decodeArguments(raw string) (a arguments, err error) {
	if !strings.HasPrefix(strings.TrimSpace(raw), "{") || json.Unmarshal([]byte(raw), &a) != nil {
		return a, errors.New("a tool's arguments must be one JSON object whose values are strings")
	}
	return a, nil
}

// action checks a call of a tool. The error is for the model.
func (w *Worker) action(ctx context.Context, tool string, a arguments) (action, error) {
	switch {
	case tool == "bash":
		return w.bashAction(a.Command)
	case tool == "edit" && w.Edits != NoEdits:
		return w.editAction(ctx, a)
	case w.Edits == NoEdits:
		return action{}, fmt.Errorf("there is no tool %q; the only tool is bash", text.Line(tool, 40))
	}
	return action{}, fmt.Errorf("there is no tool %q; the tools are bash and edit", text.Line(tool, 40))
}

func (w *Worker) bashAction(command string) (action, error) {
	switch {
	case strings.TrimSpace(command) == "":
		return action{}, errors.New(`bash needs a "command"`)
	case len(command) > maxCommand || strings.ContainsRune(command, 0):
		return action{}, fmt.Errorf("a command holds at most %d KiB and no NUL; write files with edit", maxCommand>>10)
	case w.isLight() && w.Edits != NoEdits && slices.Contains(programs(command), "edit"):
		return action{}, errors.New("edit is a tool, and no shell command. Use it apart from bash")
	}
	return action{Tool: "bash", Command: command}, nil
}

func (w *Worker) editAction(ctx context.Context, a arguments) (action, error) {
	if a.Search != "" && a.Replace != nil {
		a.Diff = "" // a model that fills in every field may put anything there
	}

	act := action{Tool: "edit"}
	switch {
	case a.Diff != "" && w.Edits != AnyEdits:
		act.Refused = "a diff is not taken here. Give path, search and replace"
	case a.Diff != "":
		hints := w.hints(ctx)
		hints.Path = a.Path
		var err error
		act.Edits, err = edit.Parse(a.Diff, hints)
		if err != nil {
			act.Refused = err.Error()
		}
	case a.Path == "" || a.Replace == nil && a.Content == nil:
		return act, errors.New(`edit needs "path", "search" and "replace"`)
	case a.Search != "" && a.Replace == nil:
		return act, errors.New(`"search" goes with "replace", and not with "content"`)
	case a.Search != "" || a.Content == nil:
		act.Edits = []edit.Edit{{Kind: edit.Search, Path: a.Path, Search: a.Search, Replace: *a.Replace}}
	default:
		// Some models fill in every field, and leave empty the ones that they do not mean.
		body := cmp.Or(*a.Content, *cmp.Or(a.Replace, a.Content))
		act.Edits = []edit.Edit{{Kind: edit.Whole, Path: a.Path, Replace: body}}
		if w.Edits != AnyEdits {
			act.Edits[0].Kind = edit.Search // which creates a file, and overwrites none
		}
	}

	return act, nil
}

func (w *Worker) hints(ctx context.Context) edit.Hints {
	return edit.Hints{Root: w.job.Repo.Root, Diffs: w.Edits == AnyEdits, Exists: func(path string) bool {
		return w.exists(ctx, path)
	}}
}

// summary is the action in a line.
func (a action) summary() string {
	words := []string{a.Tool, a.Command}
	for _, e := range a.Edits {
		words = append(words, e.Path)
	}
	return text.Line(text.Clip(strings.Join(words, " "), 1<<10), 70)
}
