package splice_test

import (
	"testing"

	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/splice"
)

func TestAnEditOverrunsOnlyIfItsReplacementIsAWholeFunction(t *testing.T) {
	const (
		pyHead, py = "def f(xs):\n", "def f(xs):\r\n    for x in xs:\r\n        log(x)\r\n        show(x)\r\n"
		goHead     = "func f(n int) int {\n"
		guard      = "\tif n < 0 {\n\t\treturn 0\n\t}\n"
		golang     = "package p\n\n" + goHead + "\tif n > 9 {\n\t\treturn 9\n\t}\n\treturn n\n}\n"
	)

	for _, c := range []struct {
		path, source, search, replace string
		want                          bool
	}{
		{"m.py", py, pyHead, pyHead + "    for x in xs:\n        log(x)\n        show(x + 1)\n", true},
		{"m.py", py, pyHead + "    for x in xs:\n", pyHead + "    return list(map(show, xs))\n", true},
		{"m.py", py, pyHead, pyHead + "    if not xs:\n        return\n", false},
		{"m.py", py, pyHead, pyHead + "    returned = []\n", false},
		{"m.py", py, pyHead, "def f(xs, start=0):\n", false},
		{"m.py", py, py, pyHead + "    return xs\n", false},
		{"m.py", py, "        log(x)\n", pyHead + "    return xs\n", false},
		{"m.go", golang, goHead, goHead + "\treturn min(n, 9)\n}\n", true},
		{"m.go", golang, goHead, goHead + guard, false},
		{"m.go", golang, goHead, "func f(n, most int) int {\n", false},
	} {
		target := splice.Target{Path: c.path, Source: []byte(c.source)}
		if got := target.Overruns(edit.Edit{Path: c.path, Search: c.search, Replace: c.replace}); got != c.want {
			t.Errorf("%q in place of %q: got %v", c.replace, c.search, got)
		}
	}
}
