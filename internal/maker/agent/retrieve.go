package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/state"
	"github.com/belay/belay/internal/policy"
)

// The bounds on one result.
const (
	maxViewed   = 120
	maxMatches  = 40
	maxPerFile  = 8
	maxOutlined = 100
	maxLine     = 400
)

// reader is a command that belay answers itself, from the worker's tree or from its own memory.
type reader func(ctx context.Context, args []string) (excerpt, error)

// excerpt is a reader's answer. cut says that its bound left out some of what was asked for.
type excerpt struct {
	text string
	cut  bool
}

func (w *Worker) readers() map[string]reader {
	data := w.promptData()
	readers := map[string]reader{}
	offer := func(name string, offered bool, read reader) {
		if offered {
			readers[name] = read
		}
	}

	offer("view", data.View, w.view)
	offer("search", data.Search, w.search)
	offer("outline", data.Outline, w.outline)
	offer("recall", w.memory.mode != maker.History || len(w.state.History) > 0, w.recall)

	return readers
}

// retrieve answers a command that calls a reader, and reports whether it was one.
func (w *Worker) retrieve(ctx context.Context, command string) (result, bool) {
	readers, called := w.readers(), programs(command)
	i := slices.IndexFunc(called, func(program string) bool { return readers[program] != nil })
	if i < 0 {
		return result{}, false
	}

	name := called[i]
	words, err := shell.Fields(command, func(string) string { return "" })
	if err != nil || len(called) != 1 || words[0] != name {
		return result{Status: "exit 2", Output: name + " runs alone, with no pipe, redirection or other command"}, true
	}

	output, err := readers[name](ctx, words[1:])
	if err != nil {
		return result{Status: "exit 1", Output: name + ": " + err.Error()}, true
	}

	return result{Status: "exit 0", Output: text.Clip(text.Plain(output.text), w.window.output()), Cut: output.cut}, true
}

// programs names what a script runs. A script that does not parse runs nothing, and bash will say what is wrong.
func programs(command string) (names []string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}

	for node := range syntax.Preorder(script) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			names = append(names, call.Args[0].Lit())
		}
	}

	return names
}

// widenRetrieval gives the worker the next level's command, and returns the lines that tell it so, or "" at the top.
func (w *Worker) widenRetrieval() string {
	next := slices.Index(policy.Retrievals, cmp.Or(w.retrieval, policy.RetrievalNone)) + 1
	if next == len(policy.Retrievals) {
		return ""
	}

	w.retrieval = policy.Retrievals[next]

	return "\n" + render("widened", w.promptData())
}

// find resolves a path in the worker's tree.
func (w *Worker) find(ctx context.Context, name string) (string, fs.FileInfo, error) {
	if name == w.job.Repo.Root {
		name = "."
	}

	name = path.Clean(w.resolve(ctx, name))
	info, err := fs.Stat(w.job.Repo.FS(ctx, w.Tree), name)
	if err != nil {
		return "", nil, fmt.Errorf(
			"%s is not among the repository's files. Give a path from its root; use cat for an ignored file", name)
	}

	return name, info, nil
}

func (w *Worker) view(ctx context.Context, args []string) (excerpt, error) {
	usage := errors.New("use: view PATH [FIRST [LAST]], with line numbers from 1")
	if len(args) == 0 || len(args) > 3 {
		return excerpt{}, usage
	}

	span := []int{1, 0}
	for i, arg := range args[1:] {
		span[i], _ = strconv.Atoi(arg)
		if span[i] < 1 || i == 1 && span[1] < span[0] {
			return excerpt{}, usage
		}
	}

	name, info, err := w.find(ctx, args[0])
	if err != nil {
		return excerpt{}, err
	}

	lines, err := w.lines(ctx, name, info)
	if err != nil {
		return excerpt{}, err
	}
	if len(lines) == 0 {
		return excerpt{text: name + " is empty"}, nil
	}
	if span[0] > len(lines) {
		return excerpt{}, fmt.Errorf("%s has %s", name, text.Count(len(lines), "line"))
	}

	last := len(lines)
	if span[1] > 0 {
		last = min(last, span[1])
	}

	shown := w.bound(lines[span[0]-1:last], maxViewed)
	end := span[0] + len(shown) - 1
	heading := fmt.Sprintf("%s, lines %d to %d of %d:\n", name, span[0], end, len(lines))

	return excerpt{heading + strings.Join(shown, "\n"), end < last}, nil
}

// lines returns a file's lines, or a folder's entries.
func (w *Worker) lines(ctx context.Context, name string, info fs.FileInfo) (lines []string, err error) {
	tree := w.job.Repo.FS(ctx, w.Tree)
	if info.IsDir() {
		entries, err := fs.ReadDir(tree, name)
		for _, entry := range entries {
			line := entry.Name()
			if entry.IsDir() {
				line += "/"
			}
			lines = append(lines, line)
		}
		return lines, err
	}

	if info.Size() > maxEditable {
		return nil, fmt.Errorf("%s is over %d MiB; use head or sed", name, maxEditable>>20)
	}

	data, err := fs.ReadFile(tree, name)
	content := text.Decode(data)
	if strings.ContainsRune(content, 0) {
		return nil, fmt.Errorf("%s is not text", name)
	}

	for line := range strings.Lines(content) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}

	return lines, err
}

// bound keeps the first lines, as many as fit one observation, so that a result has no hole in its middle.
func (w *Worker) bound(lines []string, most int) (kept []string) {
	const header = 200
	room := w.window.output() - header
	for _, line := range lines[:min(len(lines), most)] {
		if len(line) > maxLine {
			line = strings.ToValidUTF8(line[:maxLine], "") + "…"
		}
		room -= len(line) + 1
		if room < 0 && kept != nil {
			break
		}
		kept = append(kept, line)
	}

	return kept
}

// listing is the first of a result's lines, and says so if there are more.
func (w *Worker) listing(lines []string, most int, none, advice string) excerpt {
	kept := w.bound(lines, most)
	if len(kept) == 0 {
		return excerpt{text: none}
	}

	cut := len(kept) < len(lines)
	if cut {
		kept = append(kept, "[… there are more; "+advice+" …]")
	}

	return excerpt{strings.Join(kept, "\n"), cut}
}

func (w *Worker) search(ctx context.Context, args []string) (excerpt, error) {
	if len(args) == 0 || len(args) > 2 {
		return excerpt{}, errors.New("use: search 'REGEX' [PATH]")
	}

	where, info, err := w.find(ctx, append(args, ".")[1])
	if err != nil {
		return excerpt{}, err
	}

	perFile := maxMatches + 1
	if info.IsDir() {
		perFile = maxPerFile + 1
	}

	// Models write \d, which POSIX patterns lack.
	pattern := strings.ReplaceAll(args[0], `\d`, "[0-9]")
	out, err := w.job.Repo.Git(ctx, "grep", "-I", "-n", "-z", "-E", fmt.Sprint("--max-count=", perFile), "-e", pattern,
		string(w.Tree), "--", ":(literal)"+where)
	if err != nil {
		return excerpt{}, err
	}

	var matches []string
	found := map[string]int{}
	for line := range strings.Lines(string(out)) {
		name, match, _ := strings.Cut(strings.TrimPrefix(line, string(w.Tree)+":"), "\x00")
		match = strings.Replace(strings.TrimRight(match, "\r\n"), "\x00", ":", 1)
		if found[name] == perFile-1 {
			match = " [… there are more in this file …]"
		}

		found[name]++
		matches = append(matches, name+":"+match)
		if len(matches) > maxMatches {
			break
		}
	}

	return w.listing(matches, maxMatches, "no line matches", "narrow the pattern or the path"), nil
}

func (w *Worker) outline(ctx context.Context, args []string) (excerpt, error) {
	if len(args) > 1 {
		return excerpt{}, errors.New("use: outline PATH")
	}

	where, _, err := w.find(ctx, append(args, ".")[0])
	if err != nil {
		return excerpt{}, err
	}

	var lines []string
	tree := w.job.Repo.FS(ctx, w.Tree)
	err = fs.WalkDir(tree, where, func(name string, entry fs.DirEntry, err error) error {
		if len(lines) > maxOutlined {
			return fs.SkipAll
		}
		if err != nil || !entry.Type().IsRegular() || language.Outlined(name) == "" {
			return err
		}

		source, err := fs.ReadFile(tree, name)
		lines = append(lines, name)
		for _, s := range language.Outline(name, source) {
			indent := strings.Repeat("  ", s.Depth+1)
			lines = append(lines, fmt.Sprintf("%s%d-%d %s", indent, s.Start, s.End, s.Signature))
		}

		return err
	})

	return w.listing(lines, maxOutlined, "no source file is there", "name a file or a smaller folder"), err
}

// recall reads back an earlier observation that the state points at.
// belay keeps it in memory, so no command can have changed it.
func (w *Worker) recall(_ context.Context, args []string) (excerpt, error) {
	if len(args) != 1 || !slices.Contains(w.state.History, args[0]) {
		return excerpt{}, errors.New(`use: recall ID, with an id that the state's "history" lists, such as o3`)
	}
	n, _ := state.Index(args[0]) // a committed pointer is valid
	return excerpt{text: w.observations[n].Output}, nil
}
