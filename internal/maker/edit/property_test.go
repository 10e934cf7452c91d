package edit

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, may choose another
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var someLines = rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "  a", "\tc", "", "é", "x = 1 "}), 0, 12)

func TestHunksTurnOneTextIntoTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := someLines.Draw(t, "before"), someLines.Draw(t, "after")
		got := slices.Clone(before)
		for _, h := range slices.Backward(Hunks(before, after)) {
			if slices.Equal(before[h.From:h.To], after[h.NewFrom:h.NewTo]) {
				t.Fatalf("hunk %v changes nothing", h)
			}
			got = slices.Replace(got, h.From, h.To, after[h.NewFrom:h.NewTo]...)
		}

		if !slices.Equal(got, after) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAFlushLeftEditLandsAtAnyDepthAndLineEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		depth := rapid.SampledFrom([]string{"", "  ", "        ", "\t\t"}).Draw(t, "depth")
		head := rapid.SampledFrom([]string{"", bom}).Draw(t, "mark") +
			strings.Join(append(someLines.Draw(t, "head"), ""), end)
		tail := strings.Join(someLines.Draw(t, "tail"), end)

		var replacement, placed string
		for i := range rapid.IntRange(0, 4).Draw(t, "lines") {
			line := fmt.Sprint(strings.Repeat("\t", i%2), "new", i)
			replacement, placed = replacement+line+"\n", placed+depth+line+end
		}

		applies := "m.py\n" + block("if old:\n\tthen\n", replacement)
		got, err := perform(files{"m.py": head + depth + "if old:" + end + depth + "\tthen" + end + "z" + end + tail},
			applies, Hints{})
		if want := head + placed + "z" + end + tail; err != nil || got["m.py"] != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestAWideFenceCarriesAnyText(t *testing.T) {
	lines := rapid.SampledFrom([]string{"´´´", "´´´go", "~~~", "=======", "<<<<<<< SEARCH", ">>>>>>> REPLACE", "m.py",
		"text", "", "</think>", "<think>", "--- a", "+++ b"})
	rapid.Check(t, func(t *rapid.T) {
		body := "first\n" + Join(rapid.SliceOfN(lines, 0, 10).Draw(t, "lines"))
		if got, err := perform(nil, "new.txt\n´´´´\n"+body+"´´´´\n", Hints{}); err != nil || got["new.txt"] != body ||
			len(got) != 1 {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

// FuzzReply checks that no reply panics, leaves the workspace, or damages a file's encoding.
func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		"m.py\n" + block("if a:\n    b\n", "c\n"), "1. **`m.py`**\n```python\ndef f():\n    c\n```",
		"R.md\n```\n# T\n\n```\nx\n```\n```",
		"--- a/m.py\n+++ b/m.py\n@@ -2 +2 @@\n-    if a:\n+    if c:\n", "<think>\n```\n</think>\n```\nx\n```",
		"../x.py\n```diff\n@@ -1\n```",
	} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, reply string, diffs bool) {
		got, err := perform(files{"m.py": bom + "def f():\r\n    if a:\r\n        b\r\n"}, reply,
			Hints{Path: "m.py", Diffs: diffs})
		if err != nil && len(got) > 0 {
			t.Fatalf("changed %q beside %v", got, err)
		}

		for path := range got {
			if strings.HasPrefix(path, "/") || slices.Contains(strings.Split(path, "/"), "..") {
				t.Fatalf("wrote %q", path)
			}
		}

		if m, ok := got["m.py"]; ok && m != gone && (!strings.HasPrefix(m, bom) ||
			strings.Count(m, "\n") != strings.Count(m, "\r\n")) {
			t.Fatalf("lost the mark or a line end: %q", m)
		}
	})
}
