package pipeline

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/splice"
)

// form is the kind of reply that a step asks for.
type form string

const (
	formFunction form = "function" // the one function, rewritten
	formFile     form = "file"     // the whole file, which may be new
	formAdd      form = "add"      // a definition that the file lacks
	formPassage  form = "passage"  // the lines shown, rewritten
	formExcerpt  form = "excerpt"  // SEARCH/REPLACE blocks, for what is too long to rewrite
)

// Sizes in bytes, for a model that reads and writes tens of tokens a second.
const (
	// A file up to smallFile is shown whole, whatever is asked for.
	smallFile = 1200
	// Code over longestRewrite is changed by SEARCH/REPLACE.
	longestRewrite = 2400
	// A function up to shortFunction may be written again without sight of its body.
	shortFunction = 1000
)

// view is what a step shows of its file, and how it wants the change back.
type view struct {
	target
	task   string
	form   form
	source []byte
	lines  []string
	// from and to bound the lines shown, as a slice does.
	from, to int
	// beforeArguments is the start of a call's line, if only that line is shown.
	beforeArguments string
}

func newView(t target, source []byte, room, maxOutput int) view {
	v := view{target: t, source: source, lines: splice.Lines(source)}

	rewritable := min(longestRewrite, room)
	if maxOutput > 0 {
		rewritable = min(rewritable, 2*maxOutput)
	}

	v.to = len(v.lines)
	s := t.Symbol
	small := len(source) <= min(smallFile, room)
	switch {
	case t.Narrow && small:
		v.form, v.Symbol = formFile, language.Symbol{}
	case t.Narrow && v.narrow(rewritable):
		v.form = formPassage
	case s.Func && len(edit.Join(v.lines[s.Start-1:s.End])) <= rewritable:
		v.form = formFunction
		if !small {
			v.from, v.to = s.Start-1, s.End
			v.grow(s.Lead-1, s.End, min(room, v.size()+smallFile/2))
		}
	case t.Lacks != "" && !small:
		v.form = formAdd
		v.to = 0
		v.grow(0, len(v.lines), min(room, smallFile))
	case len(source) <= rewritable:
		v.form = formFile
	case s.Name != "":
		v.form = formExcerpt
		v.from, v.to = max(t.Line, s.Start)-1, max(t.Line, s.Start)
		v.grow(s.Lead-1, s.End, min(room, 3*longestRewrite))
	default:
		v.form = formExcerpt
		v.from = min(max(t.Line, 1), len(v.lines)) - 1
		v.to = v.from + 1
		v.grow(0, len(v.lines), min(room, smallFile))
	}

	return v
}

// narrow shows only the target's definition or else the short function or the paragraph around its line.
// It reports false, and changes nothing, if that is too long to rewrite.
func (v *view) narrow(rewritable int) bool {
	length := func(s language.Symbol) int { return len(edit.Join(v.lines[s.Lead-1 : s.End])) }

	s := v.Symbol
	if s.Name == "" {
		for _, around := range language.Outline(v.Path, v.source) {
			if around.Func && around.Contains(v.Line) && length(around) <= shortFunction {
				s = around
			}
		}
	}

	if s.Name != "" {
		if length(s) > rewritable {
			return false
		}
		v.from, v.to = s.Lead-1, s.End

		return true
	}

	from, to := v.Line-1, v.Line
	for from > 0 && strings.TrimSpace(v.lines[from-1]) != "" {
		from--
	}
	for to < len(v.lines) && strings.TrimSpace(v.lines[to]) != "" {
		to++
	}

	v.from, v.to = v.Line-1, v.Line
	v.grow(from, to, shortFunction/2)

	return true
}

// isolateCall shows only the line of the call that needs new arguments, so that there is little
// else to copy. It changes nothing if there is no such call, or its brackets reach into other lines.
func (v *view) isolateCall() {
	if !v.Narrow || v.Calls == "" {
		return
	}

	i := strings.Index(v.lines[v.Line-1], v.Calls+"(")
	if i >= 0 && callEnd(language.Mask(v.Path, v.source), v.Line) == v.Line {
		v.form, v.from, v.to = formPassage, v.Line-1, v.Line
		v.beforeArguments = v.lines[v.from][:i+len(v.Calls)]
	}
}

func (v *view) size() int { return len(edit.Join(v.lines[v.from:v.to])) }

// grow shows more lines on both sides, within bounds and a size.
func (v *view) grow(from, to, limit int) {
	for size, grew := v.size(), true; grew; {
		grew = false
		if v.from > from && size+len(v.lines[v.from-1]) < limit {
			v.from--
			size += len(v.lines[v.from]) + 1
			grew = true
		}
		if v.to < to && size+len(v.lines[v.to]) < limit {
			size += len(v.lines[v.to]) + 1
			v.to++
			grew = true
		}
	}
}

func (v *view) code() string { return strings.Trim(edit.Join(v.lines[v.from:v.to]), "\n") }

// withoutBody is the code shown, less the function's body. It is "" if the body is too long to write afresh.
func (v *view) withoutBody() string {
	s := v.Symbol
	if v.form != formFunction || s.Head == s.End || len(edit.Join(v.lines[s.Start-1:s.End])) > shortFunction {
		return ""
	}

	rest := "\n" + v.lines[s.End-1]
	if language.Outlined(v.Path) == "python" {
		rest = leadingDocstring.FindString(v.body())
	}

	return strings.Trim(strings.Join(v.lines[v.from:s.Head], "\n")+rest+"\n"+edit.Join(v.lines[s.End:v.to]), "\n")
}

// fence opens a block that the file's own text cannot close.
func (v *view) fence() string {
	fence := "```"
	for strings.Contains(string(v.source), fence) || len(fence) == 3 && path.Ext(v.Path) == ".md" {
		fence += "`"
	}
	return fence
}

// replyTokens allows a reply of twice the code's length, so that a model which rambles is stopped.
func (v *view) replyTokens() int {
	const least, newCode = 320, 1024
	switch v.form {
	case formFunction:
		return least + 2*len(edit.Join(v.lines[v.Symbol.Start-1:v.Symbol.End]))/bytesPerToken
	case formPassage:
		return least + 2*v.size()/bytesPerToken
	case formFile:
		return newCode + 2*len(v.source)/bytesPerToken
	}

	return newCode
}

// opening matches as much of a definition's first line as a model can be trusted to copy exactly,
// or the start of a long string.
var opening = regexp.MustCompile(`^(?:.*?\w\(|"""\n)`)

// prefill starts the reply, and gives the words that end it. It never ends in
// a newline: a newline and the indentation after it are one token, and a model
// that is handed the first half leaves the body unindented. A loose prefill
// stops at the function's name, in case the signature is at fault.
func (v *view) prefill(loose bool) (start string, stop []string) {
	if v.form == formExcerpt {
		return v.Path + "\n<<<<<<< SEARCH", nil
	}

	start = v.fence() + language.Outlined(v.Path)
	stop = []string{"\n" + v.fence() + "\n"}
	if v.beforeArguments != "" {
		return start + "\n" + v.beforeArguments, stop
	}
	if v.form == formPassage && v.Uses > 0 && v.Line > v.from+1 {
		start += "\n" + strings.TrimRight(v.lines[v.from], " \t")
	}
	if v.form != formFunction {
		return start, stop
	}

	signature := strings.TrimRight(edit.Join(v.lines[v.Symbol.Start-1:v.Symbol.Head]), " \t\n")
	oneLine := v.Symbol.Head == v.Symbol.End
	faultInSignature := v.Line >= v.Symbol.Start && v.Line <= v.Symbol.Head
	if i := strings.Index(signature, v.Symbol.Name+"("); i >= 0 && (loose || oneLine || faultInSignature) {
		signature = signature[:i+len(v.Symbol.Name)]
	} else if oneLine {
		return start, stop
	}

	return start + "\n" + signature, append(stop, v.stops()...)
}

// stops end a reply where a small model runs on past the function, into the file's
// next one or into examples. APIs take four stops, and the fence is one.
func (v *view) stops() (stops []string) {
	after := edit.Join(v.lines[v.Symbol.End:])
	python := language.Outlined(v.Path) == "python"

	next := opening.FindString(strings.TrimLeft(after, "\n"))
	if next != "" && (!python || !strings.HasPrefix(after, "\n\n")) {
		stops = append(stops, "\n\n"+next)
	}
	if python {
		stops = append(stops, "\n\n\n", "\n#", "\nif __name__", "\nprint(")
	}

	own := "\n\n" + edit.Join(v.lines[v.Symbol.Start-1:v.Symbol.End])
	stops = slices.DeleteFunc(stops, func(stop string) bool { return strings.Contains(own, stop) })
	return stops[:min(len(stops), 3)]
}
