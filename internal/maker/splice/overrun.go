package splice

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/maker/edit"
)

// Overruns reports whether an edit searches for only the start of a function, and replaces that with a whole one.
// Applied as it is written, it would leave the rest of the old body behind the new.
func (t Target) Overruns(e edit.Edit) bool {
	search, block, lines := trimmed(edit.Lines(e.Search)), edit.Lines(e.Replace), Lines(t.Source)
	given := language.Outline(t.Path, []byte(e.Replace))

	for _, old := range t.Redefined(e.Replace) {
		was := trimmed(lines[old.Start-1 : old.End])
		if len(search) >= len(was) || !slices.Equal(search, was[:len(search)]) {
			continue
		}

		s := given[slices.IndexFunc(given, func(s language.Symbol) bool { return s.Name == old.Name })]
		rest, now := was[len(search):], trimmed(block)
		repeated := slices.DeleteFunc(slices.Clone(rest), func(line string) bool { return !slices.Contains(now, line) })

		return ends(block, s) || 2*len(repeated) > len(rest)
	}

	return false
}

// ends reports whether nothing can follow in a function: it is closed, or its body's last statement returns.
func ends(block []string, s language.Symbol) bool {
	if s.End <= s.Head {
		return false
	}

	last := block[s.End-1]

	return last == edit.Indent(block[s.Start-1])+"}" || strings.HasPrefix(last+" ", edit.Indent(block[s.Head])+"return ")
}

// trimmed lists the lines that are not blank, without the spaces around them.
func trimmed(lines []string) (kept []string) {
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" {
			kept = append(kept, line)
		}
	}

	return kept
}
