package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// match is a place for the search text, and the replacement as it belongs there.
type match struct {
	at int
	// old is compared with lines, to tell which of the file's lines stay.
	old, lines []string
}

// replace changes the one place in content that matches search, and keeps
// every other byte. It tries whole lines as written, then whole lines at
// another indentation, then part of a line. Line ends follow the file's.
func replace(content []byte, search, replacement string, line int) ([]byte, error) {
	doc, err := open(content)
	if err != nil {
		return nil, err
	}

	if blank(search) {
		if len(nonBlank(doc.lines)) > 0 {
			return nil, errors.New("the search text is empty, but the file exists. Copy the lines to change, " +
				"or those next to where the new ones go")
		}
		return rewrite(content, replacement)
	}

	want, lines := Lines(strings.TrimPrefix(search, bom)), Lines(strings.TrimPrefix(replacement, bom))
	if err := checkElision(want, lines); err != nil {
		return nil, err
	}

	matches := find(doc.lines, want, lines)
	if len(matches) == 0 {
		// Models pad both sides with blank lines that the file does not have.
		want, lines = unpad(want, lines)
		matches = find(doc.lines, want, lines)
	}

	if i := slices.IndexFunc(matches, func(m match) bool { return m.at+1 == line }); i >= 0 {
		matches = matches[i : i+1]
	}

	switch len(matches) {
	case 0:
		return nil, notFound(doc.lines, want)
	case 1:
		m := matches[0]
		doc.patch(m.at, Hunks(m.old, m.lines), m.lines)
		return doc.bytes(), nil
	}

	return nil, fmt.Errorf(
		"the search text matches more than once, at lines %d and %d. Add lines around it until it matches one place",
		matches[0].at+1, matches[1].at+1)
}

func find(file, want, lines []string) []match {
	sameText := func(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

	var exact, shifted []match
	for at := 0; at+len(want) <= len(file); at++ {
		here := file[at : at+len(want)]
		if slices.Equal(here, want) {
			exact = append(exact, match{at, want, lines})
		} else if slices.EqualFunc(here, want, sameText) {
			if old, moved, ok := reindent(here, want, lines); ok {
				shifted = append(shifted, match{at, old, moved})
			}
		}
	}

	switch {
	case len(exact) > 0 && margin(want) != "":
		return exact
	case len(exact)+len(shifted) > 0: // text that is flush left says nothing about its depth
		return slices.SortedFunc(slices.Values(append(exact, shifted...)), func(a, b match) int { return a.at - b.at })
	}

	return findWithin(file, strings.Join(want, "\n"), strings.Join(lines, "\n"))
}

// findWithin matches text that starts or ends inside a line, though never inside a word.
func findWithin(file []string, want, replacement string) (matches []match) {
	all := strings.Join(file, "\n")
	for from := 0; len(matches) < 2; from++ {
		i := strings.Index(all[from:], want)
		if i < 0 {
			break
		}

		from += i
		before, after := all[:from], all[from+len(want):]
		if splitsWord(before, want) || splitsWord(want, after) {
			continue
		}

		head := before[strings.LastIndexByte(before, '\n')+1:]
		tail, _, _ := strings.Cut(after, "\n")
		matches = append(matches, match{strings.Count(before, "\n"), strings.Split(head+want+tail, "\n"),
			strings.Split(head+replacement+tail, "\n")})
	}

	return matches
}

func splitsWord(left, right string) bool {
	last, _ := utf8.DecodeLastRuneInString(left)
	first, _ := utf8.DecodeRuneInString(right)
	inWord := func(r rune) bool { return r == '_' || unicode.In(r, unicode.Latin, unicode.Digit) }
	return inWord(last) && inWord(first)
}

func unpad(want, lines []string) ([]string, []string) {
	for blank(want[0]) {
		want = want[1:]
		if len(lines) > 0 && blank(lines[0]) {
			lines = lines[1:]
		}
	}

	for blank(want[len(want)-1]) {
		want = want[:len(want)-1]
		if len(lines) > 0 && blank(lines[len(lines)-1]) {
			lines = lines[:len(lines)-1]
		}
	}

	return want, lines
}

// notFound shows the lines that the model probably meant, so that it can copy them.
func notFound(file, want []string) error {
	const shown, compared = 8, 200
	clip := func(s string) string {
		s = strings.TrimSpace(s)
		return s[:min(len(s), compared)]
	}
	want = want[:min(len(want), shown)]

	best, bestScore := 0, 0.0
	for at := range file {
		score := 0.0
		for i, line := range want[:min(len(want), len(file)-at)] {
			if a, b := clip(line), clip(file[at+i]); a != "" {
				score += 1 - float64(levenshtein.ComputeDistance(a, b))/float64(max(len(a), len(b)))
			}
		}

		if score > bestScore {
			best, bestScore = at, score
		}
	}

	const advice = "the search text is not in the file. Copy the lines exactly, with their indentation"
	if bestScore < float64(len(nonBlank(want)))/2 {
		return errors.New(advice)
	}

	return fmt.Errorf("%s. The closest, from line %d:\n%.2000s", advice, best+1,
		strings.Join(file[best:min(best+len(want), len(file))], "\n"))
}
