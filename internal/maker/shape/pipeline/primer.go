package pipeline

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/maker/edit"
)

// Given only a Python signature, a small model spends most of its reply on a docstring, and then tends to copy the
// faulty body. So the prefill also holds the function's docstring. If it has none, primerText takes its place, and
// is removed from the reply.
const primerText = `"""Corrected version."""`

var (
	leadingDocstring = regexp.MustCompile(`^\s*[rRuU]?(?s:""".*?"""|'''.*?''')`)
	leadingIndent    = regexp.MustCompile(`^\n(?:[ \t]*\n)*([ \t]+)\S`)
)

// body is the function's text after its signature, from that line's end.
func (v *view) body() string { return "\n" + edit.Join(v.lines[v.Symbol.Head:v.Symbol.End]) }

// primer is a docstring to follow the signature, and the body's indentation. Both are empty where none is wanted.
func (v *view) primer() (docstring, indent string) {
	if v.form != formFunction || language.Outlined(v.Path) != "python" {
		return "", ""
	}

	found := leadingIndent.FindStringSubmatch(v.body())
	if found == nil {
		return "", ""
	}

	return cmp.Or(leadingDocstring.FindString(v.body()), "\n"+found[1]+primerText), found[1]
}

// prime extends a prefill that ends with a whole Python signature.
func (v *view) prime(prefill string) string {
	if docstring, _ := v.primer(); strings.HasSuffix(prefill, ":") {
		return prefill + docstring
	}
	return prefill
}

// unprime undoes prime: it replaces the primer with the function's own docstring, if any,
// and indents the new body as the old one was.
func (v *view) unprime(prefill, rest string) (string, string) {
	docstring, indent := v.primer()
	signature, primed := strings.CutSuffix(prefill, docstring)
	if !primed || docstring == "" {
		return prefill, rest
	}

	written := leadingIndent.FindStringSubmatch(rest)
	if written == nil || v.declares(rest) { // the server made the model start afresh
		return signature, rest
	}

	lines := strings.Split(rest, "\n")
	for i, line := range lines {
		code, inside := strings.CutPrefix(line, written[1])
		if inside {
			lines[i] = indent + code
		} else if strings.TrimSpace(line) != "" {
			break
		}
	}

	return signature, leadingDocstring.FindString(v.body()) + strings.Join(lines, "\n")
}
