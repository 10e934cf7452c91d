package edit

import (
	"slices"
	"strings"
)

// reindent moves a search text and its replacement to the indentation of the
// lines that were matched. It fails unless every line moves by the same amount.
func reindent(here, want, lines []string) (old, moved []string, ok bool) {
	tabWidths := []int{0}
	if strings.Contains(Join(here), "\t") && !strings.Contains(Join(want)+Join(lines), "\t") {
		tabWidths = []int{4, 2, 8, 0}
	}

	for _, tabWidth := range tabWidths {
		old, moved = tabify(want, tabWidth), tabify(lines, tabWidth)
		from, to := margin(old), margin(here)
		shifted, _ := shift(old, from, to)
		if !slices.EqualFunc(shifted, here, func(a, b string) bool { return blank(a) || Indent(a) == Indent(b) }) {
			continue
		}
		if len(nonBlank(moved)) == 0 {
			return shifted, moved, true
		}

		first, wanted := Indent(nonBlank(moved)[0]), Indent(nonBlank(old)[0])
		if first != wanted && first == Indent(nonBlank(here)[0]) {
			return shifted, moved, true // only the search text had lost its indentation
		}
		if len(old) == 1 && wanted == "" && first == "" && continuesAt(nonBlank(moved), to) {
			return shifted, append([]string{to + moved[0]}, moved[1:]...), true
		}

		moved, ok = shift(moved, from, to)
		return shifted, moved, ok
	}

	return nil, nil, false
}

// continuesAt reports whether the lines after the first are indented for the
// file already, as when a model starts its text in the middle of a line.
func continuesAt(lines []string, place string) bool {
	if len(lines) < 2 || !strings.HasPrefix(margin(lines[1:]), place) {
		return false
	}
	head := strings.TrimSpace(lines[0])
	opensBlock := strings.ContainsAny(head[len(head)-1:], `:{([,\`)
	return opensBlock == (Indent(lines[1]) != place)
}

// margin is the indentation that all non-blank lines share.
func margin(lines []string) string {
	lines = nonBlank(lines)
	if len(lines) == 0 {
		return ""
	}

	shared := Indent(lines[0])
	for _, line := range lines {
		for !strings.HasPrefix(line, shared) {
			shared = shared[:len(shared)-1]
		}
	}

	return shared
}

// shift swaps one margin for another. It fails if a line has no room to move left.
func shift(lines []string, from, to string) ([]string, bool) {
	for from != "" && to != "" && from[len(from)-1] == to[len(to)-1] {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}

	out := slices.Clone(lines)
	for i, line := range out {
		rest, ok := strings.CutPrefix(line, from)
		switch {
		case blank(line):
		case !ok:
			return nil, false
		default:
			out[i] = to + rest
		}
	}

	return out, true
}

// tabify turns each leading run of width spaces into a tab. Zero changes nothing.
func tabify(lines []string, width int) []string {
	out := slices.Clone(lines)
	for i, line := range out {
		if lead := Indent(line); width > 0 {
			out[i] = strings.ReplaceAll(lead, strings.Repeat(" ", width), "\t") + line[len(lead):]
		}
	}
	return out
}
