package pipeline

import (
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/splice"
)

// edits reads a reply in the form that was asked for, or in any other that edit knows.
// It also returns the blocks of code of which the edits may hold only a part, or nothing.
func (v *view) edits(prefill string, reply engine.Reply, hints edit.Hints) ([]edit.Edit, []string, error) {
	var blocks []string
	hints.Path, hints.CutOff = v.Path, reply.CutOff
	hints.Wanted = v.answers
	hints.Dropped = func(code string) {
		defines := len(language.Outline(v.Path, []byte(code))) > 0
		if defines && !slices.Contains(blocks, code) {
			blocks = append(blocks, code)
		}
	}

	whole := v.resume(v.unprime(prefill, reply.Text))
	edits, err := edit.Parse(whole, hints)
	if errors.Is(err, edit.ErrNoEdit) && v.declares(whole) {
		edits, err = edit.Parse(v.fence()+"\n"+whole+"\n"+v.fence(), hints)
	}
	if err != nil {
		return nil, nil, err
	}

	for i, e := range edits {
		if e.Kind != edit.Whole || e.Path != v.Path || v.New {
			continue
		}
		if v.form == formPassage {
			edits[i] = v.spliceTarget().Passage(e, v.from, v.to)
			continue
		}

		edits[i], err = v.spliceTarget().Edit(e)
		if err != nil {
			return nil, nil, err
		}
		blocks = append(blocks, e.Replace)
	}

	return edits, blocks, nil
}

func (v *view) spliceTarget() splice.Target {
	t := splice.Target{Path: v.Path, Source: v.source, Symbol: v.Symbol, Lacks: v.Lacks, Task: v.task}
	switch v.form {
	case formFunction:
		t.Asked = splice.Function
	case formFile:
		t.Asked = splice.WholeFile
	}

	return t
}

// prose is what a reply says around its code, without the lines that only name the file.
func (v *view) prose(prefill string, reply engine.Reply) string {
	lines := edit.Lines(edit.Prose(v.resume(v.unprime(prefill, reply.Text))))
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Trim(line, "*`#: ") == v.Path })

	return strings.TrimSpace(edit.Join(lines))
}

// declares reports whether a text opens with the step's function.
func (v *view) declares(text string) bool {
	symbols := language.Outline(v.Path, []byte(strings.TrimSpace(text)))
	return v.form == formFunction && len(symbols) > 0 && symbols[0].Start == 1 && symbols[0].Name == v.Symbol.Name
}

// answers reports whether a code block is more than a quotation of the file or an example of use.
func (v *view) answers(code string) bool {
	file := edit.Join(v.lines)
	return !strings.Contains(file, strings.TrimSpace(code)) && (language.Outlined(v.Path) == "" || v.form == formPassage ||
		slices.ContainsFunc(language.Outline(v.Path, []byte(code)), func(s language.Symbol) bool {
			return s.Name == v.Symbol.Name || s.Name == v.Lacks || v.form == formFile && v.Lacks == "" &&
				(v.New || strings.Contains(file, s.Name))
		}))
}

// resume joins a prefill to what the model wrote after it, unless the server made the model start afresh.
func (v *view) resume(prefill, rest string) string {
	fence := v.fence()
	endsInLine := v.form == formFunction || v.beforeArguments != ""
	continues := strings.HasPrefix(rest, "\n") || endsInLine && strings.IndexAny(rest, "( ") == 0
	switch {
	case prefill == "":
		return rest
	case continues && (v.form == formExcerpt) == strings.Contains(rest, ">>>> REPLACE") && !v.declares(rest):
		rest = prefill + rest
	case v.declares(rest):
		rest = fence + "\n" + rest
	case !strings.Contains(rest, fence) && !strings.Contains(rest, "<<<< SEARCH"):
		rest = prefill + "\n" + rest
	}

	// The stop sequence takes the closing fence with it, where the server has stop sequences.
	opening := strings.Index(rest, fence)
	if opening < 0 || v.form == formExcerpt {
		return rest
	}

	block, _, _ := strings.Cut(rest[opening:]+"\n", "\n"+fence+"\n")
	return rest[:opening] + strings.TrimRight(block, "\n") + "\n" + fence
}
