package edit

import (
	"errors"
	"strings"
)

const (
	markerWidth = 7
	blockAdvice = "A block is <<<<<<< SEARCH, the old lines, =======, the new lines, >>>>>>> REPLACE"
)

// marker returns the width of a line that is a run of char and then word, or zero.
func marker(line string, char byte, word string) int {
	line = strings.TrimSpace(line)
	rest := strings.TrimLeft(line, string(char))
	if width := len(line) - len(rest); width >= 4 && strings.EqualFold(strings.TrimSpace(rest), word) {
		return width
	}
	return 0
}

// searchBlock consumes one SEARCH/REPLACE block. As with fences, wider markers
// let a block hold lines that look like the usual ones.
func (p *parser) searchBlock() error {
	opener := p.lines[p.at]
	width := marker(opener, '<', "SEARCH")
	rest := p.lines[p.at+1:]

	var dividers []int
	for i, line := range rest {
		// Models miscount, so only a marker that is wider than usual must be matched exactly.
		fits := func(found int) bool { return found == width || width <= markerWidth && found == markerWidth }
		switch closer := marker(line, '>', "REPLACE"); {
		case fits(marker(line, '=', "")) && len(Indent(line)) <= len(Indent(opener)):
			dividers = append(dividers, i)
		case fits(marker(line, '<', "SEARCH")), len(dividers) > 1:
			return errors.New("a block has a marker too many. " + blockAdvice +
				". If the file's own text looks like a marker, make all three markers 12 characters wide")
		case closer == 0 || width > markerWidth && closer != width:
		case len(dividers) == 0:
			return errors.New("a block has no ======= line as wide as its other markers. " + blockAdvice)
		default:
			p.last = p.target()
			p.edits = append(p.edits, Edit{Path: p.last, Search: Join(rest[:dividers[0]]),
				Replace: Join(rest[dividers[0]+1 : i])})
			p.at += i + 2
			return nil
		}
	}

	return errors.New("a block has no >>>>>>> REPLACE line, so the reply may be cut off. " + blockAdvice)
}
