package pipeline

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, may choose another
	os.Exit(m.Run())
}

func TestPiecesRebuildThePatchAndCosmeticOnesChangeNoCode(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"total = a + b\n", "total = a - b\n", "    return total\n", "# note\n", "\n", "if ready:\r\n", "x"}), 0, 10)
	rapid.Check(t, func(t *rapid.T) {
		old, now := strings.Join(lines.Draw(t, "old"), ""), strings.Join(lines.Draw(t, "now"), "")
		r := revise("m.py", []byte(old), []byte(now))
		pieces := r.pieces("m.py")
		if got := string(r.with(pieces)); got != now {
			t.Fatalf("all the pieces give %q", got)
		}
		lean := revise("m.py", r.with(slices.DeleteFunc(pieces, func(p *piece) bool { return p.cosmetic })), []byte(now))
		if !strings.HasSuffix(old, "x") && !strings.HasSuffix(now, "x") && squeeze(lean.oldCode) != squeeze(lean.nowCode) {
			t.Fatalf("without the cosmetic pieces: %q", lean.old)
		}
	})
}

func TestRemovedCodeIsNeverPutBackBesideItsReplacement(t *testing.T) {
	for old, now := range map[string]string{
		"def f():\n    step()\n    return slow\n":  "def f():\n    step()\n    return compute_it_quickly()\n",
		"def f():\n    a()\n    b()\n    done()\n": "def f():\n    done()\n    a()\n    b()\n",
	} {
		if pieces := revise("m.py", []byte(old), []byte(now)).pieces("m.py"); len(pieces) != 1 {
			t.Errorf("%q is in %d pieces", now, len(pieces))
		}
	}
}
