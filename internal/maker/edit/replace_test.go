package edit

import (
	"strings"
	"testing"
)

func TestReplaceChangesOnePlaceAndKeepsEveryOtherByte(t *testing.T) {
	for name, c := range map[string]struct{ content, search, replace, want string }{
		"LF edit to CRLF":   {"a\r\nb\r\nc\r\n", "b\n", "x\ny\n", "a\r\nx\r\ny\r\nc\r\n"},
		"CRLF edit to LF":   {"a\nb\n", "a\r\nb\r\n", "a\r\nx\r\n", "a\nx\n"},
		"mixed ends":        {"a\nb\r\nc\nd\r\n", "a\nb\nc\nd\n", "a\nb\nx\nd\n", "a\nb\r\nx\nd\r\n"},
		"byte-order mark":   {bom + "a\nb\n", "a\n", "x\n", bom + "x\nb\n"},
		"no final newline":  {"a\r\nb", "b\n", "b\nc\n", "a\r\nb\r\nc"},
		"Latin-1 elsewhere": {"caf\xe9\nb\n", "b", "x", "caf\xe9\nx\n"},
		"trailing space":    {"a  \nb\n", "a\nb\n", "a\nx\n", "a  \nx\n"},
		"removing space":    {"a  \n", "a  \n", "a\n", "a\n"},
		"flush left": {"class A:\n    def f():\n        if a:\n            b\n", "if a:\n    b\n",
			"if a:\n    c\n\nd\n", "class A:\n    def f():\n        if a:\n            c\n\n        d\n"},
		"flush left, one line": {"def f():\n    b\n", "b\n", "if a:\n    b\n", "def f():\n    if a:\n        b\n"},
		"flush left, tabs": {"{\n\tif a {\n\t\tb\n\t}\n}\n", "if a {\n\tb\n}\n", "if a {\n\tc\n}\n",
			"{\n\tif a {\n\t\tc\n\t}\n}\n"},
		"spaces for tabs": {"{\n\tif a {\n\t\tb\n\t}\n}\n", "if a {\n    b\n}\n", "if a {\n    c\n}\n",
			"{\n\tif a {\n\t\tc\n\t}\n}\n"},
		"spaces for one tab": {"{\n\tb\n}\n", "    b\n", "    if a {\n        b\n    }\n",
			"{\n\tif a {\n\t\tb\n\t}\n}\n"},
		"too deep":               {"a\n  b\n", "    a\n      b\n", "    a\n      c\n", "a\n  c\n"},
		"only search flush left": {"def f():\n    b\n", "b\n", "    c\n    d\n", "def f():\n    c\n    d\n"},
		"from mid-line":          {"def f():\n    b\n", "b", "c\n    d", "def f():\n    c\n    d\n"},
		"from mid-line, a block": {"def f():\n    b\n", "b", "if a:\n        d", "def f():\n    if a:\n        d\n"},
		"part of a line":         {"x = a + b\r\ny\r\n", "a + b", "a - b", "x = a - b\r\ny\r\n"},
		"a line before a part":   {"x = 1 + 2\nx = 1\n", "x = 1", "x = 3", "x = 1 + 2\nx = 3\n"},
		"padded":                 {"a\nb\nc\n", "\nb\n\n", "\nx\n\n", "a\nx\nc\n"},
		"deletion":               {"a\n  b\nc\n", "b\n", "", "a\nc\n"},
	} {
		if got, err := replace([]byte(c.content), c.search, c.replace, 0); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestReplaceRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for name, c := range map[string]struct{ content, search, advice string }{
		"twice":                {"a\nb\na\n", "a\n", "at lines 1 and 3"},
		"twice, overlapping":   {"a\na\na\n", "a\na\n", "at lines 1 and 2"},
		"twice, indented":      {"  a\n    a\n", "a\n", "more than once"},
		"twice, once indented": {"a\nif b:\n    a\n", "a\n", "more than once"},
		"twice in a line":      {"f(a, a)\n", "a", "more than once"},
		"inside a word":        {"x = 10\n", "x = 1", "not in the file"},
		"another structure":    {"if a:\n    b\nc\n", "if a:\n    b\n    c\n", "not in the file"},
		"misremembered": {"q\nreturn gcd(a % b, b)\n", "return gcd(a, b)\n",
			"from line 2:\nreturn gcd(a % b, b)"},
		"UTF-16": {"a\x00\n\x00", "a", "UTF-16"},
	} {
		if got, err := replace([]byte(c.content), c.search, "z\n", 0); err == nil ||
			!strings.Contains(err.Error(), c.advice) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAWholeFileKeepsTheBytesOfLinesThatStay(t *testing.T) {
	applies(t, files{"m.py": bom + "a\r\nb\nc\r\nd"}, "m.py\n´´´\na\nb\nx\ny\nd\n´´´", Hints{},
		files{"m.py": bom + "a\r\nb\nx\r\ny\r\nd"})
	refuses(t, files{"m.py": "caf\xe9\n"}, "m.py\n´´´\ncafé\n´´´", Hints{}, "not UTF-8")
}
