package workspace

import (
	"os"
	"path/filepath"
	"testing"
)

func TestThePatchAppliesWithPlainGitApply(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, work string }{
		"diff settings": {"git config diff.noprefix true; git config diff.context 0; " +
			"git config color.ui always; put .gitattributes '* -diff'; seq 9 > a; commit", "seq 2 10 > a"},
		"autocrlf": {"git config core.autocrlf true; put a '1\\r\\n2\\r'; commit", "put a '1\\r\\n3\\r'"},
		"eol attributes": {"put .gitattributes '* text eol=crlf'; put a '1\\r\\n2\\r'; commit",
			"put a '1\\r\\n3\\r'"},
		"a filter": {"git config filter.f.clean 'tr a-m n-z'; git config filter.f.smudge 'tr n-z a-m'; " +
			"put .gitattributes 'a filter=f'; put a 'abc\\ndef'; put b 1; commit", "put a 'abc\\nfed'; put b 2"},
		"LFS": {"git lfs install --local; git lfs track '*.bin'; put a.bin '1\\0'; put b.bin 1; commit",
			"put a.bin '2\\0'; rm b.bin; put c.bin 3"},
		"ident and encoding": {"put .gitattributes 'a ident\\nb working-tree-encoding=ISO-8859-1'; " +
			"put a '$Id$\\n1'; put b '\\351\\n1'; commit; rm a; git checkout -q a", "rm a; echo 2 >> b"},
		"a submodule":      {submodule + "commit", "put vendor/lib/lib.txt fixed; put vendor/lib/new x"},
		"uncommitted work": {"put a 1; commit; put a 2; put b 1", "put a 3; put b 2"},
		"modes and links": {project,
			"chmod +x a.txt; rm link; ln -s a.txt link; printf '\\0\\1' > bin; rm run.sh; : > empty"},
		"any name": {`put '-a b' 1; put 'q"\' 1; put "$(printf 'n\nl\377')" 1; put ':(top)*' 1`,
			`for f in ./*; do echo 2 >> "$f"; done`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.script)
			base := f.snapshot()
			tree := f.work(base, c.work)
			from, to, err := f.Cleaned(t.Context(), base, tree)
			f.ok(err)
			f.ok(os.WriteFile(filepath.Join(f.Root, "../patch"), must(f.Diff(t.Context(), from, to)), 0o644))
			f.sh("git apply ../patch")
			f.equal("", f.changes(tree, f.snapshot()))
		})
	}
}

func TestApplyMergesWithAMovedCheckoutAndLeavesGitAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project+"seq 9 > n; chmod 600 n")
	base := f.snapshot()
	tree := f.work(base, "seq 10 > n; rm -r src/deep; put new/f x")
	f.sh("seq 0 9 > n; put mine x; git add mine")
	git := contents(f.GitDir)

	for range 2 {
		f.equal(true, must(f.Apply(t.Context(), base, tree)))
		f.equal("A:mine M:n", f.changes(tree, f.snapshot()))
	}

	f.equal("-rw-------\n", f.sh("seq 0 10 | cmp - n; test ! -e src/deep; ls -l n | cut -c1-10"))
	f.equal(git, contents(f.GitDir))
}

func TestApplyingTwiceIsNoMerge(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project)
	base := f.snapshot()

	tree := f.work(base, "put new/f x")
	for range 2 {
		f.equal(false, must(f.Apply(t.Context(), base, tree)))
		f.equal(tree, f.snapshot())
	}
}

func TestApplyRefusesWithoutChangingAnything(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ moved, phrase string }{
		"the same line":          {"put a.txt mine", `conflicts with it in "a.txt"`},
		"a deleted file":         {"rm a.txt", "conflicts"},
		"an ignored file":        {"put .git/info/exclude f; put new/f mine", "git ignores"},
		"an ignored folder":      {"put .git/info/exclude f; put new/f/g mine", "git ignores"},
		"an ignored link":        {"put .git/info/exclude new; ln -s src new", `"new" is not a folder`},
		"a file for the folder":  {"put new mine", `conflicts with it in "new"`},
		"an edit to what leaves": {"put src/b.txt mine", "src/b.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, project)
			base := f.snapshot()
			tree := f.work(base, "put a.txt theirs; put new/f x; rm src/b.txt")
			f.sh(c.moved)
			before := contents(f.Root)
			_, err := f.Apply(t.Context(), base, tree)
			f.refused(err, c.phrase)
			f.equal(before, contents(f.Root))
		})
	}
}

func TestBranchCommitsThePatchAndLeavesTheCheckout(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, log string }{
		"a clean checkout": {"put a 1; commit", "Fix\nM\ta\nx\nA\ta\n"},
		"uncommitted work": {"put a 1; put b 1; commit; rm b; put t 1; put __pycache__/t.pyc 1",
			"Fix\nM\ta\nAdd\nD\tb\nA\tt\nx\nA\ta\nA\tb\n"},
		"no commits": {"put a 1", "Fix\nM\ta\nAdd\nA\ta\n"},
		"a sparse checkout": {"put a 1; put out/b 1; commit; git sparse-checkout set in",
			"Fix\nM\ta\nx\nA\ta\nA\tout/b\n"},
		"autocrlf": {"git config core.autocrlf input; put a 1; commit", "Fix\nM\ta\nx\nA\ta\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.script)
			base := f.snapshot()
			const state = "cksum .git/HEAD .git/inde[x] 2>&1 || true"

			tree, before, want := f.work(base, `put a '2\r'`), f.sh(state), "2\r\n"
			if name == "autocrlf" {
				want = "2\n"
			}

			commit := must(f.Branch(t.Context(), "belay/fix", base, tree, "Fix\n\nWhy"))
			f.equal(c.log, f.sh(
				"git log --no-renames --name-status --format='%<(5,trunc)%s' belay/fix | sed '/^$/d; s/[. ]*$//'"))
			f.equal(want, f.sh("git show "+commit+":a"))
			f.equal(before, f.sh(state))
			f.equal(base, f.snapshot())
		})
	}
}

func TestBranchRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, submodule+"commit")
	base := f.snapshot()

	tree := f.work(base, "put vendor/lib/lib.txt fixed")
	for name, phrase := range map[string]string{"main": "exists already", "a..b": "not a valid name",
		"-f": "not a valid name", "fix": `in the repository "vendor/lib"`} {
		_, err := f.Branch(t.Context(), name, base, tree, "Fix")
		f.refused(err, phrase)
	}

	f.equal("* main\n", f.sh("git branch"))
}
