// Package splice puts the definitions in a code block in their places in a file. A small model
// can write a function whole, but seldom a whole file or a search text that matches.
package splice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/maker/edit"
)

// Asked is what a model was asked to write.
type Asked int

// What a model may be asked for. The zero value is any change to the file.
const (
	Function Asked = iota + 1
	WholeFile
)

// Target is a file as it stands, and what is known of the change that is wanted there.
type Target struct {
	Path   string
	Source []byte
	Asked  Asked
	// Symbol is the definition to change, and Lacks the name of one to add. Either may be empty.
	Symbol      language.Symbol
	Lacks, Task string
}

// file is a target with its lines.
type file struct {
	Target
	lines []string
}

// Lines splits a file. They keep any bytes that are not UTF-8, since they are written back.
func Lines(source []byte) []string {
	return edit.Lines(strings.TrimPrefix(string(source), "\uFEFF"))
}

// Redefines reports whether code holds another version of one of the file's definitions.
func (t Target) Redefines(code string) bool {
	return len(t.Redefined(code)) > 0
}

// Redefined lists the file's definitions that have the name of a function in code. Code that is quoted redefines none.
func (t Target) Redefined(code string) []language.Symbol {
	source := edit.Join(Lines(t.Source))
	if strings.Contains(source, strings.TrimSpace(code)) {
		return nil
	}

	given := language.Outline(t.Path, []byte(code))

	return slices.DeleteFunc(language.Outline(t.Path, []byte(source)), func(o language.Symbol) bool {
		return !slices.ContainsFunc(given, func(s language.Symbol) bool { return s.Func && s.Name == o.Name })
	})
}

// lineEdit puts lines in the place of the file's lines [from, to).
type lineEdit struct {
	from, to int
	lines    []string
}

// Edit turns a block that holds only some of the file's definitions into an
// edit that puts each in its place. What else the block holds, but for imports
// and new definitions that it uses or the task names, is a model's example, and is left out.
func (t Target) Edit(e edit.Edit) (edit.Edit, error) {
	f := &file{t, Lines(t.Source)}
	block := edit.Lines(e.Replace)
	old, given := language.Outline(f.Path, []byte(edit.Join(f.lines))), language.Outline(f.Path, []byte(e.Replace))
	if f.isWhole(block, old, given) {
		return e, nil
	}

	var patches []lineEdit
	var placed []int
	covered := 0
	found := f.Asked != Function
	for _, s := range given {
		i := f.counterpart(old, s)
		holdsOthers := i >= 0 && !s.Func && slices.ContainsFunc(old, func(o language.Symbol) bool {
			return o.Parent == s.Name && o.Depth > 0
		})
		if s.Start <= covered || holdsOthers {
			continue
		}

		covered = s.End
		used := strings.Contains(edit.Join(slices.Concat(f.lines, block[:s.Start-1], block[s.End:])), s.Name)
		switch {
		case slices.Contains(placed, i):
			return e, fmt.Errorf("the code block defines %s twice. Send only the final version", s.Name)
		case i >= 0:
			found = found || old[i].Start == f.Symbol.Start
			patches = append(patches, f.swap(old[i], block, s))
			placed = append(placed, i)
		case s.Name != "main" && (used || f.Asked != Function || s.Func && Names(f.Task, s)):
			patches = append(patches, f.insert(old, block, s))
		}
	}

	if !found || len(patches) == 0 {
		return e, fmt.Errorf("the code block does not define %s. Reply with all of it, under the same name",
			cmp.Or(f.Symbol.Name, f.Lacks, "what the file does"))
	}

	return f.combine(append(f.imports(block), patches...)), nil
}

// Passage turns a block that stands for the lines [from, to) into an edit of them, unless it is the whole file.
func (t Target) Passage(e edit.Edit, from, to int) edit.Edit {
	f, block := &file{t, Lines(t.Source)}, edit.Lines(strings.Trim(e.Replace, "\n"))
	if len(block) == 0 {
		return f.combine(nil) // an empty reply is no wish to delete
	}

	others := slices.DeleteFunc(slices.Concat(f.lines[:from], f.lines[to:]), func(line string) bool {
		return strings.TrimSpace(line) == "" || slices.Contains(f.lines[from:to], line)
	})
	copied := slices.DeleteFunc(slices.Clone(others), func(line string) bool { return !slices.Contains(block, line) })
	if 2*len(copied) > len(others) {
		return e
	}

	return f.combine([]lineEdit{{from, to, f.align(block, edit.Indent(f.lines[from]))}})
}

// Names reports whether a task speaks of a symbol.
func Names(task string, s language.Symbol) bool {
	between := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return slices.Contains(strings.FieldsFunc(task, between), s.Name)
}

// isWhole reports whether a block is the whole file and not a part of it,
// by how many of the file's definitions and other lines it has.
func (f *file) isWhole(block []string, old, given []language.Symbol) bool {
	if len(old) == 0 || len(given) == 0 && f.Asked == WholeFile {
		return true
	}

	shared := 0
	for _, o := range old {
		if slices.ContainsFunc(given, func(s language.Symbol) bool { return s.Label() == o.Label() }) {
			shared++
		}
	}

	kept, outside := 0, 0
	for i, line := range f.lines {
		inside := slices.ContainsFunc(old, func(o language.Symbol) bool { return o.Lead <= i+1 && i < o.End })
		if strings.TrimSpace(line) != "" && !inside {
			outside++
			if slices.Contains(block, line) {
				kept++
			}
		}
	}

	if f.Asked != WholeFile {
		return shared == len(old) && 2*kept > outside || shared == len(old) && outside == 0 && len(old) > 1
	}

	// Asked for the file, a model may rightly drop a definition or an import, though not most of them.
	return 2*shared > len(old) && 2*kept >= outside || shared == len(old) && outside <= 2 ||
		shared == 0 && f.Lacks == "" && len(given) >= len(old)
}

// counterpart finds the file's symbol that s stands for, or -1.
func (f *file) counterpart(old []language.Symbol, s language.Symbol) int {
	for _, same := range []func(language.Symbol) bool{
		func(o language.Symbol) bool {
			return o.Start == f.Symbol.Start && (s.Parent == o.Parent || s.Parent == "" && o.Depth > 0)
		},
		func(o language.Symbol) bool { return o.Parent == s.Parent && o.Signature == s.Signature },
		func(o language.Symbol) bool { return o.Parent == s.Parent },
		func(o language.Symbol) bool { return s.Parent == "" && o.Depth > 0 && o.Parent == f.Symbol.Parent },
	} {
		if i := slices.IndexFunc(old, func(o language.Symbol) bool { return o.Name == s.Name && same(o) }); i >= 0 {
			return i
		}
	}
	return -1
}

// swap puts s in the place of old. The comments and decorators above it stay,
// unless the block has decorators of its own, or a comment for a comment.
func (f *file) swap(old language.Symbol, block []string, s language.Symbol) lineEdit {
	decorated := func(lead []string) bool {
		return slices.ContainsFunc(lead, func(line string) bool {
			return strings.HasPrefix(strings.TrimSpace(line), "@") || strings.HasPrefix(strings.TrimSpace(line), "#[")
		})
	}

	from, lines := old.Start, block[s.Start-1:s.End]
	lead, oldLead := block[s.Lead-1:s.Start-1], f.lines[old.Lead-1:old.Start-1]
	if decorated(lead) || (len(lead) > 0 && !decorated(oldLead)) {
		from, lines = old.Lead, block[s.Lead-1:s.End]
	}

	// Comments that trail a Python body are outside its symbol, and one may stand in for code.
	for _, line := range block[s.End:] {
		if len(edit.Indent(line)) <= len(edit.Indent(block[s.Start-1])) || !strings.HasPrefix(strings.TrimSpace(line), "#") ||
			slices.Contains(f.lines, line) {
			break
		}
		lines = append(slices.Clip(lines), line)
	}

	return lineEdit{from - 1, old.End, f.align(lines, edit.Indent(f.lines[old.Start-1]))}
}

// insert puts a new function after the step's function or else after its last
// sibling, and a new constant or type before the file's first definition.
func (f *file) insert(old []language.Symbol, block []string, s language.Symbol) lineEdit {
	lines, lang := block[s.Lead-1:s.End], language.Outlined(f.Path)
	if !s.Func && f.Lacks != s.Name {
		return lineEdit{old[0].Lead - 1, old[0].Lead - 1, append(f.align(lines, ""), "")}
	}

	method := s.Func && (s.Depth > 0 || lang == "java" || strings.Contains(s.Signature, "self") ||
		edit.Indent(lines[0]) != "")
	var after language.Symbol
	for _, o := range old {
		precedes := f.Symbol.Name == "" || o.Start <= f.Symbol.Start
		siblingMethod := method && o.Depth == 1 && o.Func && (s.Parent == "" || s.Parent == o.Parent)
		if precedes && (o.Depth == 0 || siblingMethod) {
			after = o
		}
	}

	indent, gap := edit.Indent(f.lines[after.Start-1]), []string{""}
	if method && after.Depth == 0 && !after.Func && lang == "java" {
		return lineEdit{after.End - 1, after.End - 1, f.align(lines, "    ")}
	}
	if lang == "python" && indent == "" {
		gap = append(gap, "")
	}

	return lineEdit{after.End, after.End, append(gap, f.align(lines, indent)...)}
}

// combine makes one edit of the whole file, so that no place has to be searched for.
func (f *file) combine(patches []lineEdit) edit.Edit {
	slices.SortStableFunc(patches, func(a, b lineEdit) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var lines []string
	at := 0
	for _, p := range patches {
		if p.from >= at {
			lines = slices.Concat(lines, f.lines[at:p.from], p.lines)
			at = p.to
		}
	}

	return edit.Edit{Path: f.Path, Search: edit.Join(f.lines), Replace: edit.Join(append(lines, f.lines[at:]...))}
}

// align moves lines so that the first has the given indentation, in tabs if the file uses them.
func (f *file) align(lines []string, indent string) []string {
	tabs := strings.Contains(string(f.Source), "\n\t") && !strings.Contains(edit.Join(lines), "\n\t")
	moved := slices.Clone(lines)
	for i, line := range moved {
		rest, ok := strings.CutPrefix(line, edit.Indent(lines[0]))
		if !ok || strings.TrimSpace(line) == "" || slices.Contains(f.lines, line) && edit.Indent(lines[0]) == indent {
			continue
		}
		if lead := edit.Indent(rest); tabs {
			rest = strings.ReplaceAll(lead, "    ", "\t") + rest[len(lead):]
		}
		moved[i] = indent + rest
	}

	return moved
}
