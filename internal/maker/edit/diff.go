package edit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Diffs are read here and not by a diff library because models miscount
// lines: each hunk becomes a search for its context, whatever its header says.

const noFile = "/dev/null"

func startsDiff(lines []string) bool {
	return len(lines) > 0 && (strings.HasPrefix(lines[0], "diff --git ") || strings.HasPrefix(lines[0], "@@ -")) ||
		startsHeader(lines)
}

func startsHeader(lines []string) bool {
	return len(lines) > 1 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ")
}

func (p *parser) diffError() error {
	if !p.Diffs {
		return errors.New("a unified diff is not accepted here. " + blockAdvice)
	}
	return errors.New("the diff needs a --- line and a +++ line with the path, and an @@ line before each hunk. " +
		"To rename a file or change its mode, use the shell")
}

// diff consumes one file's part of a unified diff.
func (p *parser) diff() error {
	if !p.Diffs {
		return p.diffError()
	}

	for p.skip("diff --git ") || p.skip("index ") || p.skip("new file mode ") || p.skip("deleted file mode ") {
		continue
	}

	from := p.target()
	to := from
	if startsHeader(p.lines[p.at:]) {
		from, to = p.diffPath(p.lines[p.at], "a/"), p.diffPath(p.lines[p.at+1], "b/")
		p.at += 2
	}
	if !p.sees("@@") || from != to && from != noFile && to != noFile {
		return p.diffError()
	}

	for grown := 0; p.sees("@@"); {
		e, err := p.hunk()
		if err != nil {
			return err
		}

		e.Path = to
		if e.Line > 0 {
			e.Line += grown
		}

		grown += strings.Count(e.Replace, "\n") - strings.Count(e.Search, "\n")
		if to == noFile {
			e = Edit{Kind: Delete, Path: from}
		}
		p.edits = append(p.edits, e)
	}

	return nil
}

func (p *parser) sees(prefix string) bool {
	return p.at < len(p.lines) && strings.HasPrefix(p.lines[p.at], prefix)
}

func (p *parser) skip(prefix string) bool {
	seen := p.sees(prefix)
	if seen {
		p.at++
	}
	return seen
}

func (p *parser) diffPath(header, side string) string {
	name, _, _ := strings.Cut(header[len("--- "):], "\t")
	name = strings.TrimSpace(name)
	bare := strings.TrimPrefix(name, side)
	return cmp.Or(p.known(bare), p.known(name), p.relative(bare))
}

func (p *parser) hunk() (Edit, error) {
	var e Edit
	_, _ = fmt.Sscanf(p.lines[p.at], "@@ -%d", &e.Line) // a header without numbers gives no hint
	var old, now []string

	padding := 0
	for p.at++; p.at < len(p.lines) && !startsDiff(p.lines[p.at:]); p.at++ {
		line := p.lines[p.at]
		if line == "" {
			padding++
			continue
		}
		if !strings.Contains(` +-\`, line[:1]) {
			break
		}

		for ; padding > 0; padding-- {
			old, now = append(old, ""), append(now, "")
		}

		if line[0] == ' ' || line[0] == '-' {
			old = append(old, line[1:])
		}
		if line[0] == ' ' || line[0] == '+' {
			now = append(now, line[1:])
		}
	}

	// A context line without its space would otherwise end the hunk early, and lose the rest.
	for i := p.at; i < len(p.lines) && !startsDiff(p.lines[i:]) && !p.sees("@@"); i++ {
		if _, isFence := fenceOf(p.lines[i]); isFence {
			break
		}

		line := p.lines[i]
		listItem := padding > 0 && strings.HasPrefix(line, "- ")
		if strings.HasPrefix(line, "+") || (strings.HasPrefix(line, "-") && !listItem) {
			return e, fmt.Errorf("the diff's line %.80q starts with none of a space, + and -", p.lines[p.at])
		}
	}

	e.Search, e.Replace = Join(old), Join(now)
	return e, nil
}
