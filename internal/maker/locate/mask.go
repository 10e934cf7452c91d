package locate

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// token is a comment or a string literal, as a range of bytes.
type token struct {
	from, to int
	comment  bool
}

// lexers match the comments and literals of each family of languages.
var lexers = sync.OnceValue(func() map[string]*regexp.Regexp {
	const (
		slashes = `//[^\n]*|/\*(?s:.*?)\*/`
		double  = `"(?:[^"\\\n]|\\(?s:.))*"`
		single  = `'(?:[^'\\\n]|\\(?s:.))*'`
		triple  = `"""(?s:\\.|.)*?"""`
	)
	lexer := func(forms ...string) *regexp.Regexp {
		return regexp.MustCompile(`^(?:` + strings.Join(forms, "|") + `)`)
	}
	return map[string]*regexp.Regexp{
		"python":     lexer(`#[^\n]*`, triple, `'''(?s:\\.|.)*?'''`, double, single),
		"go":         lexer(slashes, double, single, "`[^`]*`"),
		"javascript": lexer(slashes, double, single, "`(?:[^`\\\\]|\\\\(?s:.))*`", `/(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/`),
		"rust":       lexer(slashes, `##"(?s:.*?)"##`, `#"(?s:.*?)"#`, `"(?:[^"\\]|\\(?s:.))*"`, `'(?:[^'\\\n]|\\.[^'\n]*)'`),
		"java":       lexer(slashes, triple, double, single),
		"c":          lexer(slashes, double, single),
	}
})

func lex(name string, source []byte) (tokens []token) {
	lang := family(name)
	lexer := lexers()[lang]
	// An opener that never closes is searched to the end, so only a few are tried.
	unclosed := 0
	for at := 0; lexer != nil && at < len(source) && unclosed < 20; at++ {
		c := source[at]
		if c != '"' && c != '\'' && c != '`' && c != '/' && c != '#' {
			continue
		}
		comment := lang == "python" && c == '#' || bytes.HasPrefix(source[at:], []byte("//")) || bytes.HasPrefix(source[at:], []byte("/*"))
		if c == '/' && !comment && !startsOperand(source[:at]) {
			continue
		}
		// The engine is far quicker on a short input, and most tokens are short.
		near := source[at:min(at+256, len(source))]
		found := lexer.FindIndex(near)
		if found == nil || found[1] == len(near) || found[1] == 2 || c == '/' && !bytes.HasSuffix(near[:found[1]], []byte("*/")) && bytes.HasPrefix(near, []byte("/*")) {
			found = lexer.FindIndex(source[at:])
		}
		if found != nil {
			tokens = append(tokens, token{at, at + found[1], comment})
			at += found[1] - 1
		} else if comment && lang != "python" {
			unclosed++
		}
	}
	return tokens
}

// startsOperand tells a regular expression's slash from a division, by what precedes it.
func startsOperand(before []byte) bool {
	before = bytes.TrimRight(before, " \t\r\n")
	return len(before) == 0 || bytes.IndexByte([]byte("(,=:[!&|?{;"), before[len(before)-1]) >= 0 || bytes.HasSuffix(before, []byte("return"))
}

// In masked source, literal fills a string's first line and continued its later ones.
const literal, continued = '"', '\''

// mask returns a file's lines with comments blanked and literals filled in, so that all that is left is structure.
func mask(name string, source []byte) []string {
	masked := bytes.Clone(source)
	for _, t := range lex(name, source) {
		fill := byte(literal)
		if t.comment {
			fill = ' '
		}
		for i := t.from; i < t.to; i++ {
			if masked[i] != '\n' {
				masked[i] = fill
			} else if !t.comment {
				fill = continued
			}
		}
	}
	lines := strings.Split(string(masked), "\n")
	if rest, marked := strings.CutPrefix(lines[0], "\uFEFF"); marked {
		lines[0] = rest
	}
	return lines
}

// Code returns a file's lines without comments, docstrings and trailing space,
// so that a line which does nothing is empty.
func Code(name string, source []byte) []string {
	if Language(name) == "" {
		return strings.Split(string(source), "\n")
	}
	var code []byte
	at := 0
	for _, t := range lex(name, source) {
		body := source[t.from:t.to]
		code, at = append(code, source[at:t.from]...), t.to
		if t.comment || Language(name) == "python" && isDocstring(code, body) {
			code = append(code, bytes.Repeat([]byte("\n"), bytes.Count(body, []byte("\n")))...)
		} else {
			code = append(code, bytes.ReplaceAll(body, []byte("\n"), []byte("\\n\n"))...) // space inside a string counts
		}
	}
	lines := strings.Split(string(code)+string(source[at:]), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t\r")
	}
	return lines
}

// isDocstring reports whether a string stands alone at the start of a file or block.
func isDocstring(before, body []byte) bool {
	line := bytes.TrimRight(before, " \t")
	above := bytes.TrimRight(line, " \t\r\n")
	triple := bytes.HasPrefix(body, []byte(`"""`)) || bytes.HasPrefix(body, []byte(`'''`))
	return triple && (len(above) == 0 || len(above) < len(line) && above[len(above)-1] == ':')
}
