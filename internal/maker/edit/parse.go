package edit

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Hints is what the caller knows about a reply.
type Hints struct {
	// Path is the file that the model was asked to change, if there is one. Edits that name no file go there.
	Path string
	// Exists, if set, lets a path of any shape be recognised, such as one with spaces.
	Exists func(path string) bool
	// Root is the workspace's absolute folder, which a model may put before a path.
	Root string
	// Diffs allows unified diffs.
	Diffs bool
	// Wanted, if set, picks among several code blocks that name no file: it tells
	// an answer from a quotation or an example of use.
	Wanted func(code string) bool
	// Dropped, if set, is called with each code block that names no file and is not taken for an edit.
	Dropped func(code string)
	// CutOff says that a limit ended the reply.
	CutOff bool
}

// ErrNoEdit is returned for a reply that attempts no edit.
var ErrNoEdit = errors.New("the reply holds no edit. Write the file's path on a line of its own, " +
	"then a SEARCH/REPLACE block or the whole file in a code fence")

var (
	errCutOff = errors.New(
		"the reply was cut off, so none of it was applied. Send a shorter edit, and close every block")
	errUnnamed = errors.New("an edit names no file. Write the file's path, and nothing else, on the line above it")
)

// Limits on a reply, far above what a model writes.
const (
	maxReply = 4 << 20
	maxEdits = 500
)

type parser struct {
	Hints
	lines []string
	at    int
	edits []Edit
	// above is the last line of prose since the last block.
	above string
	// last is the file of the previous SEARCH block, which the next one may share.
	last string
	// unnamed holds the code blocks that name no file. They are edits only in a reply that has no other.
	unnamed []Edit
}

// Parse reads whole files and SEARCH/REPLACE blocks, in any mix, from a reply.
func Parse(reply string, hints Hints) ([]Edit, error) {
	if len(reply) > maxReply {
		return nil, fmt.Errorf("the reply is over %d MiB. Send a shorter edit", maxReply>>20)
	}
	if hints.CutOff {
		return nil, errCutOff
	}

	p := &parser{Hints: hints, lines: Lines(Answer(reply))}
	for p.at < len(p.lines) {
		if err := p.next(); err != nil {
			return nil, err
		}
		if len(p.edits)+len(p.unnamed) > maxEdits {
			return nil, fmt.Errorf("the reply has over %d blocks. Send fewer at a time", maxEdits)
		}
	}

	p.takeUnnamed()

	return validate(p.edits)
}

// takeUnnamed makes edits of the wanted code blocks that name no file, unless the reply has other edits.
// It passes the rest to Dropped.
func (p *parser) takeUnnamed() {
	hasNamed := len(p.edits) > 0
	takeAll := len(p.unnamed) == 1 || p.Wanted == nil

	for _, e := range p.unnamed {
		if !hasNamed && (takeAll || p.Wanted(e.Replace)) {
			p.edits = append(p.edits, e)
		} else if p.Dropped != nil {
			p.Dropped(e.Replace)
		}
	}
}

// next consumes one block, or one line of prose.
func (p *parser) next() (err error) {
	line := p.lines[p.at]
	f, isFence := fenceOf(line)
	switch {
	case marker(line, '<', "SEARCH") > 0:
		err = p.searchBlock()
	case marker(line, '>', "REPLACE") > 0:
		err = errors.New("a >>>>>>> REPLACE line has no <<<<<<< SEARCH line before it. " + blockAdvice)
	case isFence && p.fencesPath(f):
		p.above = p.lines[p.at+1]
		p.at += 3
		return nil
	case isFence:
		err = p.fenced(f)
	case startsDiff(p.lines[p.at:]):
		err = p.diff()
	default:
		p.at++
		if !blank(line) {
			p.above = line
		}
		return nil
	}

	p.above = ""
	return err
}

// fencesPath reports whether the next block holds only a file's path, and so names the block after it.
func (p *parser) fencesPath(f fence) bool {
	block := p.lines[p.at:min(p.at+3, len(p.lines))]
	if len(block) < 3 || p.infoPath(f.info) != "" || p.named(p.above) != "" {
		return false
	}

	end, closed := fenceOf(block[2])

	return closed && end.info == "" && p.known(strings.TrimSpace(block[1])) != ""
}

// fenced consumes a code fence, which holds a whole file or wraps other edits.
func (p *parser) fenced(f fence) error {
	name := cmp.Or(p.infoPath(f.info), p.named(p.above))
	p.at++
	head := nonBlank(p.lines[p.at:min(p.at+6, len(p.lines))])
	if len(head) > 1 && p.named(head[0]) != "" && marker(head[1], '<', "SEARCH") > 0 {
		head = head[1:]
	}

	isPatchFile := slices.Contains([]string{".diff", ".patch"}, path.Ext(name))
	holdsSearch := len(head) > 0 && marker(head[0], '<', "SEARCH") > 0
	holdsDiff := !isPatchFile && (startsDiff(head) || f.language() == "diff")
	if holdsSearch || holdsDiff {
		p.above = cmp.Or(name, p.above)
		return p.wrapped(f)
	}

	end, err := p.closing(f, cmp.Or(name, p.Path))
	if err != nil {
		return err
	}

	body := p.lines[p.at:end]
	p.at = end + 1

	if flush, ok := shift(body, f.indent, ""); ok {
		body = flush
	}

	return p.whole(f, name, body)
}

// wrapped consumes the edits inside a fence, and the fence's end.
func (p *parser) wrapped(f fence) error {
	before := len(p.edits)
	for p.at < len(p.lines) {
		if _, isFence := fenceOf(p.lines[p.at]); isFence {
			p.at++
			break
		}
		if err := p.next(); err != nil {
			return err
		}
	}

	if len(p.edits) == before && f.language() == "diff" {
		return p.diffError()
	}

	return nil
}

func (p *parser) whole(f fence, name string, body []string) error {
	if len(body) > 0 {
		switch first := p.named(body[0]); {
		case first != "" && first == strings.TrimSpace(body[0]) &&
			(first == name || name == "" && p.known(first) != ""):
			name, body = first, body[1:]
		case name == "" && p.known(first) != "":
			name = first // a comment that names the file
		}
	}

	target := cmp.Or(name, p.Path)
	if f.illustrates(target) {
		return nil
	}

	isMarker := func(line string) bool { return marker(line, '<', "SEARCH")+marker(line, '>', "REPLACE") > 0 }
	if f.width == 3 && !isProse(target) && slices.ContainsFunc(body, isMarker) {
		return errors.New("a code block mixes code with edit markers. Send the SEARCH/REPLACE block alone; " +
			"if the markers belong in the file, fence it with four backticks")
	}

	e := Edit{Kind: Whole, Path: target, Replace: Join(body)}
	if name != "" {
		p.edits = append(p.edits, e)
		p.last = name
		return nil
	}
	if p.mentionsOther(p.above) {
		e.Path = ""
	}

	p.unnamed = append(p.unnamed, e)
	return nil
}

// target is the file for a block that is certainly an edit.
func (p *parser) target() string {
	if name := p.named(p.above); name != "" {
		return name
	}

	current := p.Hints
	current.Path = cmp.Or(p.last, p.Path)
	if current.mentionsOther(p.above) {
		return ""
	}

	return current.Path
}

// validate cleans the edits' paths and drops exact repeats. It refuses two different versions of the same code.
func validate(edits []Edit) ([]Edit, error) {
	if len(edits) == 0 {
		return nil, ErrNoEdit
	}

	var kept []Edit
	for _, e := range edits {
		if e.Path == "" {
			return nil, errUnnamed
		}

		var err error
		e.Path, err = Clean(e.Path)
		if err != nil {
			return nil, err
		}
		if slices.Contains(kept, e) {
			continue
		}

		conflicts := func(k Edit) bool {
			samePlace := k.Search == e.Search && k.Line == e.Line
			return k.Path == e.Path && (k.Kind != Search || e.Kind != Search || samePlace)
		}
		if slices.ContainsFunc(kept, conflicts) {
			return nil, fmt.Errorf("%s: the reply gives two versions of the same code. Send only the final one", e.Path)
		}

		kept = append(kept, e)
	}

	return kept, nil
}
