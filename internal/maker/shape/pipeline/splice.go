package pipeline

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/locate"
)

// edits reads a reply in the form that was asked for, or in any other that edit knows.
func (v *view) edits(prefill string, reply engine.Reply, hints edit.Hints) ([]edit.Edit, error) {
	hints.Path, hints.CutOff = v.Path, reply.CutOff
	whole := v.resume(prefill, reply.Text)
	edits, err := edit.Parse(whole, hints)
	if errors.Is(err, edit.ErrNoEdit) && v.form == formFunction && strings.HasPrefix(strings.TrimSpace(whole), strings.TrimSpace(v.lines[v.Symbol.Start-1])) {
		edits, err = edit.Parse(v.fence()+"\n"+whole+"\n"+v.fence(), hints) // the bare function
	}
	var all []edit.Edit
	for _, e := range edits {
		if e.Kind != edit.Whole || e.Path != v.Path || v.New {
			all = append(all, e)
			continue
		}
		spliced, err := v.splice(e)
		if err != nil {
			return nil, err
		}
		all = append(all, spliced...)
	}
	return all, err
}

// resume joins a prefill to what the model wrote after it, unless the server made the model start afresh.
func (v *view) resume(prefill, rest string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
	afresh := strings.HasPrefix(first, "```") && first != v.fence() || first == v.Path || strings.Contains(rest, "<<<<<<< SEARCH") && v.form != formExcerpt || strings.HasPrefix(first, "<<<<<<<")
	if prefill != "" && !afresh {
		rest = prefill + rest
	}
	if prefill == "" || v.form == formExcerpt {
		return rest
	}
	// The stop sequence takes the closing fence with it.
	if block, _, closed := strings.Cut(rest+"\n", "\n"+v.fence()+"\n"); closed && !afresh {
		rest = block
	} else if closed {
		return rest
	}
	return strings.TrimSuffix(rest, "\n") + "\n" + v.fence()
}

var importLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:import [^({]*|import \{.*\} from .*|from \S+ import [^(]*|use .*;|#include .*|const .* = require\(.*\);?)$`)
})

// splice turns a block that holds only some of the file's definitions into
// edits that put each in its place. What else the block holds, but for
// imports, is a model's example of use, and is left out.
func (v *view) splice(e edit.Edit) ([]edit.Edit, error) {
	block := linesOf(e.Replace)
	old := locate.Outline(v.Path, []byte(joinLines(v.lines)))
	given := locate.Outline(v.Path, []byte(e.Replace))
	if v.isWhole(block, old, given) {
		return []edit.Edit{e}, nil
	}
	var edits []edit.Edit
	var added []string
	covered, found := 0, v.form != formFunction
	for _, s := range given {
		i := v.counterpart(old, s)
		holdsOthers := i >= 0 && !s.Func && slices.ContainsFunc(old, func(o locate.Symbol) bool { return o.Parent == s.Name && o.Func })
		if s.Start <= covered || holdsOthers {
			continue
		}
		if covered = s.End; i >= 0 {
			found = found || old[i].Start == v.Symbol.Start
			edits = append(edits, v.swap(old[i], block, s))
		} else if s.Func || v.form == formAdd {
			added = append(append(added, ""), block[s.Lead-1:s.End]...)
		}
	}
	if !found || len(edits)+len(added) == 0 {
		return nil, fmt.Errorf("the code block does not define %s. Reply with all of it, under the same name", v.Symbol.Name+v.Lacks)
	}
	if len(added) > 0 {
		edits = append(edits, v.insert(added, old))
	}
	if imports := v.imports(block); imports.Replace != "" {
		edits = append(edits, imports)
	}
	return v.combine(edits), nil
}

// isWhole tells the whole file from a part of it: it has all that the file defines, and more of the file than that.
func (v *view) isWhole(block []string, old, given []locate.Symbol) bool {
	missing := slices.ContainsFunc(old, func(o locate.Symbol) bool {
		return !slices.ContainsFunc(given, func(s locate.Symbol) bool { return s.Name == o.Name })
	})
	if len(old) == 0 || len(given) == 0 && v.form != formFunction {
		return true
	}
	kept, outside := 0, 0
	for i, line := range v.lines {
		if strings.TrimSpace(line) != "" && !slices.ContainsFunc(old, func(o locate.Symbol) bool { return o.Lead <= i+1 && i < o.End }) {
			if outside++; slices.Contains(block, line) {
				kept++
			}
		}
	}
	if v.form == formFile {
		// Asked for the file, a model may rightly drop a definition or an import, though not most of them.
		return 2*len(given) > len(old) && (2*kept >= outside || !missing && outside <= 3)
	}
	return !missing && outside > 0 && 2*kept > outside
}

// counterpart finds the file's symbol that s stands for, or -1.
func (v *view) counterpart(old []locate.Symbol, s locate.Symbol) int {
	for _, same := range []func(locate.Symbol) bool{
		func(o locate.Symbol) bool {
			return o.Start == v.Symbol.Start && (s.Parent == "" || s.Parent == o.Parent)
		},
		func(o locate.Symbol) bool { return o.Parent == s.Parent },
		func(o locate.Symbol) bool { return s.Parent == "" && o.Parent == v.Symbol.Parent },
	} {
		if i := slices.IndexFunc(old, func(o locate.Symbol) bool { return o.Name == s.Name && same(o) }); i >= 0 {
			return i
		}
	}
	return -1
}

// swap puts s in the place of old. The file's comments and decorators stay unless the block has its own.
func (v *view) swap(old locate.Symbol, block []string, s locate.Symbol) edit.Edit {
	from, lines := old.Start, block[s.Start-1:s.End]
	if s.Lead < s.Start && s.Start-s.Lead >= old.Start-old.Lead {
		from, lines = old.Lead, block[s.Lead-1:s.End]
	}
	return edit.Edit{Path: v.Path, Line: from, Search: joinLines(v.lines[from-1 : old.End]), Replace: joinLines(alignTo(lines, v.lines[old.Start-1]))}
}

// insert puts new definitions after the step's function, or else after the file's last definition.
func (v *view) insert(added []string, old []locate.Symbol) edit.Edit {
	after := v.Symbol
	for _, o := range old {
		if v.Symbol.Name == "" && o.Depth == 0 && (o.Func || !after.Func) {
			after = o
		}
	}
	like := v.lines[after.Start-1]
	if v.Symbol.Name == "" && margin(added[1]) != "" {
		like = added[1] // a method
	}
	if locate.Language(v.Path) == "python" && margin(like) == "" {
		added = append([]string{""}, added...)
	}
	at := after.End
	if locate.Language(v.Path) == "java" && !after.Func {
		at-- // inside the class
	}
	return edit.Edit{Path: v.Path, Line: at + 1, Replace: joinLines(alignTo(added, like))}
}

// imports adds the block's new imports above the file's first, or above its first line of code.
func (v *view) imports(block []string) edit.Edit {
	wanted := slices.DeleteFunc(slices.Clone(block), func(line string) bool {
		name := line[strings.LastIndexByte(line, ' ')+1:]
		return !importLine().MatchString(line) || slices.Contains(v.lines, line) || slices.Contains(v.lines, "\t"+name)
	})
	code := locate.Code(v.Path, []byte(joinLines(v.lines)))
	at := max(slices.IndexFunc(code, func(line string) bool { return line != "" }), 0)
	for at < len(v.lines) && (strings.HasPrefix(code[at], "package ") || strings.HasPrefix(code[at], "from __future__") || strings.HasPrefix(code[at], "#!") || strings.Contains(code[at], "use strict")) {
		at++
	}
	return edit.Edit{Path: v.Path, Line: at + 1, Replace: joinLines(wanted)}
}

// combine makes one edit of several that each know their line, so that none has to be searched for.
func (v *view) combine(edits []edit.Edit) []edit.Edit {
	slices.SortStableFunc(edits, func(a, b edit.Edit) int { return 2*(a.Line-b.Line) + min(len(a.Search), 1) - min(len(b.Search), 1) })
	raw := linesOf(strings.ReplaceAll(strings.TrimPrefix(string(v.source), "\uFEFF"), "\r\n", "\n"))
	var lines []string
	at := 0
	for _, e := range edits {
		if e.Line-1 >= at {
			lines = slices.Concat(lines, raw[at:e.Line-1], linesOf(e.Replace))
			at = e.Line - 1 + strings.Count(e.Search, "\n")
		}
	}
	return []edit.Edit{{Path: v.Path, Search: joinLines(raw), Replace: joinLines(append(lines, raw[at:]...))}}
}

func margin(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// alignTo moves lines so that the first of them is indented like another.
func alignTo(lines []string, like string) []string {
	first := slices.IndexFunc(lines, func(line string) bool { return line != "" })
	from, moved := margin(lines[first]), slices.Clone(lines)
	for i, line := range moved {
		if rest, ok := strings.CutPrefix(line, from); ok && strings.TrimSpace(line) != "" {
			moved[i] = margin(like) + rest
		}
	}
	return moved
}
