package edit

import (
	"errors"
	"strings"

	"github.com/belay/belay/internal/host/language"
)

// fence is a line that opens or closes a Markdown code block.
type fence struct {
	indent, info string
	char         byte
	width        int
}

func fenceOf(line string) (fence, bool) {
	rest := strings.TrimSpace(line)
	if !strings.HasPrefix(rest, "```") && !strings.HasPrefix(rest, "~~~") {
		return fence{}, false
	}
	info := strings.TrimLeft(rest, rest[:1])
	return fence{Indent(line), strings.TrimSpace(info), rest[0], len(rest) - len(info)}, !strings.Contains(info, "`")
}

func (f fence) language() string {
	language, _, _ := strings.Cut(strings.ToLower(f.info), " ")
	return language
}

// illustrates reports whether the block is a command or its output, and so is not content for the named file.
func (f fence) illustrates(name string) bool {
	switch f.language() {
	case "sh", "bash", "shell", "zsh":
		return name == "" || isProse(name) || language.Outlined(name) != ""
	case "console", "output":
		return true
	}
	return false
}

func isProse(name string) bool { return language.Of(name).Kind == language.Prose }

// infoPath finds a path beside the language, as in "python:m.py" or `go title="m.go"`.
func (h Hints) infoPath(info string) string {
	for word := range strings.FieldsFuncSeq(info, func(r rune) bool { return strings.ContainsRune(" :=", r) }) {
		if name := h.named(word); strings.Contains(name, ".") {
			return name
		}
	}
	return ""
}

var errAmbiguousFence = errors.New(
	"it is unclear which fence ends the file. Put the file in a fence of four backticks, and write nothing after it")

// closing finds the line that ends a block. Models nest fences of one width,
// which Markdown does not allow, so the first bare fence may open an inner block.
func (p *parser) closing(outer fence, name string) (int, error) {
	nested := false
	for i := p.nextFence(outer, p.at); i >= 0; i = p.nextFence(outer, i+1) {
		f, _ := fenceOf(p.lines[i])
		switch {
		case nested && f.info != "":
			return 0, errAmbiguousFence
		case nested || f.info != "":
			nested = !nested
		default:
			opens, err := p.opensInner(outer, i, isProse(name))
			if !opens {
				return i, err
			}
			nested = true
		}
	}

	return 0, errCutOff
}

// nextFence finds the next line that could close outer. A deeper one is content, as in a docstring.
func (p *parser) nextFence(outer fence, from int) int {
	for i := from; i < len(p.lines); i++ {
		if f, ok := fenceOf(p.lines[i]); ok && f.char == outer.char && f.width >= outer.width &&
			len(f.indent) <= len(outer.indent) {
			return i
		}
	}
	return -1
}

// opensInner reports whether the bare fence at line i opens an inner block. It judges by the fence after it.
func (p *parser) opensInner(outer fence, i int, prose bool) (bool, error) {
	j := p.nextFence(outer, i+1)
	if j < 0 {
		if prose && i > p.at && blank(p.lines[i-1]) && i+1 < len(p.lines) && !blank(p.lines[i+1]) {
			return false, errCutOff
		}
		return false, nil
	}

	if f, _ := fenceOf(p.lines[j]); f.info != "" {
		return false, nil
	}

	between := nonBlank(p.lines[i+1 : j])
	if len(between) == 0 {
		return false, nil
	}

	lead := strings.TrimSpace(between[len(between)-1])

	// A fence that opens a block is followed by its first line.
	secondOpens := j+1 < len(p.lines) && !blank(p.lines[j+1]) && p.nextFence(outer, j+1) > j+1
	introduced := p.named(lead) != "" || strings.HasSuffix(lead, ":")
	switch firstOpens := !blank(p.lines[i+1]); {
	case secondOpens && !firstOpens, secondOpens && introduced && (!prose || !blank(p.lines[i-1])):
		return false, nil
	case prose && firstOpens && (!secondOpens || !introduced):
		return true, nil
	}

	return false, errAmbiguousFence
}
