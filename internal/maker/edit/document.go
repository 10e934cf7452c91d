package edit

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

const bom = "\uFEFF"

// document is a file as lines, with all that is needed to give back its bytes.
type document struct {
	mark string
	// ends[i] follows lines[i].
	lines, ends []string
	// unterminated says that the last line's end is not in the file.
	unterminated bool
}

func open(content []byte) (*document, error) {
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("the file is binary or UTF-16, and cannot be edited as text")
	}

	d := &document{}
	rest, marked := strings.CutPrefix(string(content), bom)
	if marked {
		d.mark = bom
	}

	for line := range strings.Lines(rest) {
		body, ended := strings.CutSuffix(line, "\n")
		if ended {
			body = strings.TrimSuffix(body, "\r")
		}

		end := line[len(body):]
		if !ended {
			d.unterminated = true
			end = d.endNear(len(d.ends))
		}
		d.lines, d.ends = append(d.lines, body), append(d.ends, end)
	}

	return d, nil
}

func (d *document) endNear(line int) string {
	if len(d.ends) == 0 {
		return "\n"
	}
	return d.ends[min(line, len(d.ends)-1)]
}

// patch applies hunks whose old lines count from offset and whose new lines index lines.
func (d *document) patch(offset int, hunks []Hunk, lines []string) {
	for _, h := range slices.Backward(hunks) {
		from, to, added := offset+h.From, offset+h.To, lines[h.NewFrom:h.NewTo]
		d.ends = slices.Replace(d.ends, from, to, slices.Repeat([]string{d.endNear(from)}, len(added))...)
		d.lines = slices.Replace(d.lines, from, to, added...)
	}
}

func (d *document) bytes() []byte {
	out := []byte(d.mark)
	for i, line := range d.lines {
		out = append(out, line...)
		if i < len(d.lines)-1 || !d.unterminated {
			out = append(out, d.ends[i]...)
		}
	}

	return out
}

// Lines splits a text, without its line ends.
func Lines(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(s, "\r\n", "\n"), "\n"), "\n")
}

// Join is the text of lines, each with its end.
func Join(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// Indent is the spaces and tabs that a line starts with.
func Indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// nonBlank returns the lines that are not blank.
func nonBlank(lines []string) []string { return slices.DeleteFunc(slices.Clone(lines), blank) }
