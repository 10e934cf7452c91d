package pipeline

import (
	"regexp"
	"strings"

	"github.com/belay/belay/internal/maker/locate"
)

// Handed a Python signature, a small model spends most of its reply on a docstring, and then tends to copy the
// faulty body. So the prefill goes on with a docstring of one line, which is taken out of the reply again.
const primerText = `"""Corrected version."""`

var (
	leadingDocstring = regexp.MustCompile(`^\s*[rRuU]?(?s:""".*?"""|'''.*?''')`)
	leadingIndent    = regexp.MustCompile(`^\n(?:[ \t]*\n)*([ \t]+)\S`)
)

// body is the function's text after its signature, from that line's end.
func (v *view) body() string { return "\n" + joinLines(v.lines[v.Symbol.Head:v.Symbol.End]) }

// prime extends a prefill that ends with a whole Python signature.
func (v *view) prime(prefill string) string {
	if v.form != formFunction || locate.Language(v.Path) != "python" || !strings.HasSuffix(prefill, ":") {
		return prefill
	}
	if indent := leadingIndent.FindStringSubmatch(v.body()); indent != nil {
		prefill += "\n" + indent[1] + primerText
	}
	return prefill
}

// unprime puts the function's own docstring, if any, in the primer's place, and the new body at the old one's indentation.
func (v *view) unprime(prefill, rest string) (string, string) {
	if !strings.HasSuffix(prefill, primerText) {
		return prefill, rest
	}
	cut := strings.LastIndex(prefill, "\n")
	written := leadingIndent.FindStringSubmatch(rest)
	if written == nil || v.declares(rest) { // the server made the model start afresh
		return prefill[:cut], rest
	}
	lines := strings.Split(rest, "\n")
	for i, line := range lines {
		code, inside := strings.CutPrefix(line, written[1])
		if inside {
			lines[i] = margin(prefill[cut+1:]) + code
		} else if strings.TrimSpace(line) != "" {
			break
		}
	}
	return prefill[:cut], leadingDocstring.FindString(v.body()) + strings.Join(lines, "\n")
}
