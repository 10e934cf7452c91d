package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"go/format"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/policy"
)

// candidate is one sample and what became of it.
type candidate struct {
	Tree    workspace.Tree `json:"tree,omitempty"`
	Verdict verdict        `json:"verdict"`
	Found   maker.Findings `json:"found,omitzero"`
	// Problem says why it was refused, undone or kept for now, or why the worker gave up.
	Problem string `json:"problem,omitempty"`

	sample int
	place  string
	// words are what the worker said beside its change.
	words string
	// fingerprint is equal for changes that behave alike, and size is the bytes on changed lines.
	fingerprint string
	size        int
	// otherPaths are the files outside the step that the sample also changed. Those changes are not applied.
	otherPaths []string
	// blocks are the reply's code blocks that may be only partly applied. leftOut names what was not applied.
	blocks  []string
	leftOut []policy.Concern
}

var giveUpPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[\s*#>]*(?:I )?GIVE[ _]UP\b[*:.\s-]*(.*)`)
})

// fromReply reads a model's reply as a change to the step's file.
func (s *step) fromReply(ctx context.Context, sample int, prefill string, reply engine.Reply) (candidate, error) {
	c := candidate{sample: sample, Verdict: refused, words: s.view.prose(prefill, reply)}
	prose, _, _ := strings.Cut(edit.Answer(reply.Text), "```")
	if m := giveUpPattern().FindStringSubmatch(prose); m != nil && !strings.Contains(prose, "<<<<") {
		c.Verdict, c.Problem = gaveUp, cmp.Or(text.Line(m[1], 300), "no reason given")
		c.words = strings.TrimSpace(prose)
		return c, nil
	}

	tree := s.Repo.FS(ctx, s.tree)
	exists := func(path string) bool {
		info, err := fs.Stat(tree, path)
		return err == nil && !info.IsDir()
	}
	edits, blocks, err := s.view.edits(prefill, reply, edit.Hints{Root: s.Repo.Root, Exists: exists})

	c.blocks = blocks
	edits = slices.DeleteFunc(edits, func(e edit.Edit) bool {
		if e.Path != s.Target.Path && !slices.Contains(c.otherPaths, e.Path) {
			c.otherPaths = append(c.otherPaths, e.Path)
		}
		return e.Path != s.Target.Path
	})

	var files []workspace.File
	if err == nil {
		files, err = edit.Apply(func(path string) ([]byte, error) { return s.Repo.Read(ctx, s.tree, path) }, edits)
	}
	if len(files) == 1 && s.Findings.Passed {
		files[0].Data = finishRenames(files[0].Path, s.view.source, files[0].Data)
	}
	if err == nil {
		c.Tree, err = s.Repo.Write(ctx, s.tree, files...)
	}
	if err != nil {
		c.Tree = ""
		c.Problem = err.Error()
		c.fingerprint = digest(reply.Text)
		return c, ctx.Err()
	}

	return s.measure(ctx, c)
}

// fromTree takes the step's file, and nothing else, from what an agent program left.
func (s *step) fromTree(ctx context.Context, sample int, reply engine.Reply, left workspace.Tree) (candidate, error) {
	paths, err := s.changed(ctx, s.tree, left)
	if err != nil {
		return candidate{}, err
	}

	if len(paths) == 0 || giveUpPattern().MatchString(reply.Text) {
		c, err := s.fromReply(ctx, sample, "", reply)
		if c.Verdict == refused && !strings.Contains(reply.Text, "```") {
			c.Verdict, c.Problem = echo, ""
		}
		if len(paths) == 0 || c.Verdict == gaveUp {
			return c, err
		}
	}

	c := candidate{sample: sample, words: reply.Text}
	c.otherPaths = slices.DeleteFunc(paths, func(path string) bool { return path == s.Target.Path })
	c.Tree, err = s.Repo.Take(ctx, s.tree, left, []string{s.Target.Path})
	if err != nil {
		return candidate{}, err
	}

	return s.measure(ctx, c)
}

// measure sizes a change, and sets aside one that changes nothing.
func (s *step) measure(ctx context.Context, c candidate) (candidate, error) {
	data, err := s.source(ctx, c.Tree, s.Target.Path)
	if err != nil {
		return candidate{}, err
	}

	before, after := strings.Split(string(s.view.source), "\n"), strings.Split(string(data), "\n")
	for _, h := range edit.Hunks(before, after) {
		c.size += len(strings.Join(slices.Concat(before[h.From:h.To], after[h.NewFrom:h.NewTo]), "\n")) + 1
	}

	c.Verdict = untested
	c.place = s.Target.String()
	c.fingerprint = s.fingerprintOf(data)
	c.leftOut = s.leftOut(c.otherPaths, c.blocks, data)
	switch {
	case c.Tree == s.tree && len(c.otherPaths) > 0:
		c.Verdict, c.Problem = refused, fmt.Sprintf("this step may change only %s", s.Target.Path)
	case c.Tree == s.tree,
		c.fingerprint == s.fingerprintOf(s.view.source) && string(data) != string(s.view.source) && !s.Target.New:
		c.Verdict = echo
	}

	return c, nil
}

// fingerprintOf digests a version of the step's file. It ignores comments, blank lines and
// Go's spacing, unless they may be what the check or the user objects to.
func (s *step) fingerprintOf(source []byte) string {
	kept := string(source)
	failsInFile := len(s.found.Failures) > 0 && s.found.Failures[0].File != ""
	testFails := s.TestFile != "" || (s.Target.Symbol.Func && failsInFile)
	if testFails && !s.diagnosed() {
		if language.Outlined(s.Target.Path) == "go" {
			if formatted, err := format.Source(source); err == nil {
				source = formatted
			}
		}
		code := slices.DeleteFunc(language.Code(s.Target.Path, source), func(line string) bool { return line == "" })
		kept = strings.Join(code, "\n")
	}

	return digest(string(s.tree) + s.Target.Path + "\x00" + kept)
}

// diagnosed reports whether a failure lies in the step's own file, as a linter's or a doctest's does.
func (s *step) diagnosed() bool {
	return slices.ContainsFunc(s.found.Failures, func(f maker.Failure) bool { return f.File == s.Target.Path })
}

func digest(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }
