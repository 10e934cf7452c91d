package shape_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/maker/shape"
	"github.com/belay/belay/internal/policy"
	"github.com/belay/belay/test/rig"
)

// tries gives each reply in turn, with a mend at the end, and checks what the worker is told of each.
func (a *attempt) tries(s policy.Shape, cases ...try) string {
	a.t.Helper()
	var replies []engine.Reply
	for _, c := range cases {
		replies = append(replies, c.reply)
	}

	a.says(append(replies, bash(mend), done)...)
	out := a.ends(s, policy.RulePassed)

	for i, c := range cases {
		a.holds(a.told(i+1), c.told...)
	}

	return a.read(out.Tree, "code.txt")
}

type try struct {
	reply engine.Reply
	told  []string
}

func gives(reply engine.Reply, told ...string) try { return try{reply, told} }

func TestAModelHasExactlyTwoTools(t *testing.T) {
	a := newAttempt(t, nil)
	for s, takesDiffs := range map[policy.Shape]bool{policy.Bounded: false, policy.Thin: true} {
		a.tries(s)
		tools := a.requests[0].Tools
		if len(tools) != 2 || tools[0].Name != "bash" || tools[1].Name != "edit" ||
			strings.Contains(encode(tools[1].Schema), `"diff"`) != takesDiffs {
			t.Errorf("%s offers %s", s, encode(tools))
		}
	}
}

func TestOutputIsWholeUpTo8KiBAndItsHeadAndTailBeyond(t *testing.T) {
	a := newAttempt(t, nil)
	a.Limits.Retrieval = policy.RetrievalStructural
	a.Worker.Window = 8192
	a.tries(policy.Thin, gives(bash("head -c 8192 /dev/zero | tr '\\0' x"), strings.Repeat("x", 8192)))
	a.tries(policy.Thin,
		gives(bash("echo HEAD; head -c 30000000 /dev/zero | tr '\\0' x; echo TAIL >&2; exit 3"), "exit 3\nHEAD\n",
			"left out", "xTAIL"),
		gives(bash(`printf 'a\033[31m\377\0b'`), "a\uFFFDb"))

	if size := len(a.told(1)); size > 8192+len("exit 3\n") {
		t.Errorf("the observation takes %d bytes", size)
	}
}

const diff = "--- a/code.txt\n+++ b/code.txt\n@@ -1,2 +1,2 @@\n one BUG\n-two\n+dos\n"

func TestThinTakesAnyEdit(t *testing.T) {
	a := newAttempt(t, nil)
	code := a.tries(policy.Thin,
		gives(call("edit", object{"diff": diff}), "applied"),
		gives(call("edit", object{"path": "code.txt", "content": "uno BUG\ndos\n", "search": "", "replace": ""}),
			"applied"),
		gives(replace(a.Repo.Root+"/code.txt", "dos", "zwei"), "Changed code.txt"),
		gives(replace("new/file.txt", "", "fresh\n"), "Changed new/file.txt"),
		gives(bash("cat new/file.txt"), "fresh"))

	a.holds(code, "uno ok\nzwei\n")
}

func TestBoundedTakesSearchAndReplaceAndLintsIt(t *testing.T) {
	a := newAttempt(t, nil)
	code := a.tries(policy.Bounded,
		gives(call("edit", object{"diff": diff}), "not applied"),
		gives(call("edit", object{"path": "code.txt", "content": "uno BUG\ndos\n"}), "not applied"),
		gives(replace("code.txt", "two", "SYNTAX"), "bad syntax"),
		gives(replace("test.txt", "assert", "pass"), "not applied", "protected"),
		gives(replace("code.txt", "SYNTAX", "2"), "applied", "!syntax"),
		gives(bash("echo >> test.txt"), "test.txt is protected"),
		gives(bash("echo assert > test.txt"), "!protected"))

	a.holds(code, "one ok\n2\n")
}

func TestAnEditKeepsWhatABuildLeftAndTheFilesMode(t *testing.T) {
	a := newAttempt(t, rig.Files{".gitignore": "out/\n", "run.sh": "#!/bin/sh\necho old\n"})
	a.tries(policy.Thin, gives(bash("mkdir out; echo built > out/a")), gives(replace("run.sh", "old", "new")),
		gives(bash("./run.sh; cat out/a"), "new\nbuilt"))
}

func TestNoToolReachesOutsideTheWorkspace(t *testing.T) {
	a := newAttempt(t, nil)
	a.Limits.Retrieval = policy.RetrievalStructural
	outside := t.TempDir()
	rig.Files{"secret.py": "def hidden(): pass\n"}.Write(t, outside)
	plant := gives(bash(fmt.Sprintf("ln -s %[1]s dir; ln -s %[1]s/secret.py file.py; ln -s test.txt alias; mkfifo pipe",
		outside)))
	a.tries(policy.Thin, plant, gives(replace("file.py", "hidden", "x"), "symbolic link"),
		gives(replace("dir/new.py", "", "x"), "symbolic link"),
		gives(bash("view file.py"), "!hidden"), gives(bash("view dir/secret.py"), "!hidden"),
		gives(bash("view "+outside+"/secret.py"), "!hidden"),
		gives(bash("outline ."), "!hidden"), gives(bash("search hidde."), "!hidden"))
	a.tries(policy.Thin, plant, gives(replace("alias", "assert", "x"), "symbolic link"),
		gives(replace("pipe", "", "x"), "not a plain file"))
	a.tries(policy.Thin, gives(replace("../x", "", "x"), "outside the workspace"),
		gives(replace(outside+"/secret.py", "hidden", "x"), "outside the workspace"))

	if left, _ := os.ReadDir(outside); len(left) != 1 ||
		string(must(os.ReadFile(filepath.Join(outside, "secret.py")))) != "def hidden(): pass\n" {
		t.Errorf("the folder outside changed: %v", left)
	}
}

func TestASmallModelsSlipsWithToolsAreCaught(t *testing.T) {
	a := newAttempt(t, nil)
	nameless := `Now:\n<|tool_call|>[{"arguments": {"path": "code.txt", "search": "two", "replace": "2"}}]`

	a.tries(policy.Bounded,
		gives(replace("/home/user/project/code.txt", "two", "2"), "outside the workspace", "Did you mean code.txt?"),
		gives(text("```\n2\n```\n"+nameless), "Changed code.txt"),
		gives(text(`[{"arguments": {"command": "echo ran"}}]`), "exit 0\nran"),
		gives(text(`{'name': 'bash', 'arguments': {'command': 'echo "it\'s"\necho a\\\\b'}} That's all.`), "it's\na\\b"),
		gives(text(`bash {"command": "echo bare"}`), "exit 0\nbare"),
		gives(text(`{'name': 'bash', 'arguments': {'command': ls}}`), "cannot be read"))

	a.says(call("GIVE UP:", object{"reason": "it needs a key"}))
	a.holds(a.ends(policy.Bounded, policy.RuleGaveUp).Reason, "it needs a key")
}

func TestOnlyALightModelIsShownTheLikelyCode(t *testing.T) {
	a := newAttempt(t, nil)
	a.Task = "Remove the fault in code.txt."

	for tier, phrase := range map[policy.Tier]string{policy.TierLight: "code.txt\n```\none BUG", policy.TierDeep: "!one BUG"} {
		a.Worker.Tier = tier
		a.tries(policy.Thin)
		a.holds(a.requests[0].System, phrase)
	}
}

func TestEveryRetrievalIsBounded(t *testing.T) {
	var long strings.Builder
	for i := range 300 {
		fmt.Fprintf(&long, "def f%d():\n    return %d\n", i, i)
	}

	a := newAttempt(t, rig.Files{"pkg/long.py": long.String(), "pkg/min.js": strings.Repeat("wide;", 20_000),
		"crlf.txt": "\uFEFFa\r\nb\r\n", "bin": "a\x00b"})
	a.Limits.Retrieval = policy.RetrievalStructural
	a.tries(policy.Bounded,
		gives(bash("view pkg/long.py"), "lines 1 to 120 of 600", "return 59", "!f60"),
		gives(bash("view ./pkg/long.py 599 900"), "lines 599 to 600 of 600:\ndef f299():"),
		gives(bash("view pkg/long.py 601"), "has 600 lines"),
		gives(bash("view pkg/long.py 9 2"), "use: view"),
		gives(bash("view crlf.txt"), ":\na\nb"),
		gives(bash("view bin"), "not text"),
		gives(bash("view ."), "pkg/\n"),
		gives(bash(`search 'def f\d+'`), "pkg/long.py:15:def f7", "more in this file", "!f8"),
		gives(bash("search return pkg/long.py"), "return 39", "there are more", "!return 40"),
		gives(bash("search wide"), "min.js:1:wide;", "…", "!"+strings.Repeat("wide;", 100)),
		gives(bash("search -v"), "no line matches"),
		gives(bash("search '('"), "exit 1"),
		gives(bash("outline pkg"), "pkg/long.py\n  1-2 def f0():", "there are more", "!f100"),
		gives(bash("cd pkg && view long.py | head"), "runs alone"),
		gives(bash("echo view"), "exit 0\nview"))
}

func TestRetrievalOffersOnlyItsOwnLevel(t *testing.T) {
	a := newAttempt(t, nil)
	for level, phrases := range map[policy.Retrieval][]string{
		policy.RetrievalNone:       {"!- view", "!- search", "!- outline"},
		policy.RetrievalTargeted:   {"- view", "!- search", "!- outline"},
		policy.RetrievalBounded:    {"- view", "- search", "!- outline"},
		policy.RetrievalStructural: {"- view", "- search", "- outline"},
	} {
		a.Limits.Retrieval = level
		found := "code.txt:1:one BUG"
		if phrases[1][0] == '!' {
			found = "exit 127"
		}
		a.tries(policy.Thin, gives(bash("search BUG"), found))
		a.holds(a.requests[0].System, phrases...)
	}
}

func TestRetrievalWidensWhenAResultIsCutOrARoundFails(t *testing.T) {
	a := newAttempt(t, rig.Files{"long.py": strings.Repeat("def f():\n    return 1\n", 1000)})
	a.Limits.Retrieval = policy.RetrievalNone

	a.tries(policy.Thin,
		gives(bash("cat code.txt"), "!one more way"),
		gives(bash("cat long.py"), "one more way", "- view", "!- search"),
		gives(bash("view long.py 1 2"), "lines 1 to 2", "!one more way"),
		gives(bash("search BUG"), "exit 127"),
		gives(bash("view long.py"), "- search", "!- outline"),
		gives(bash("search 'one BUG'"), "code.txt:1:one BUG"),
		gives(replace("code.txt", "two", "2")),
		gives(done, "does not pass", "- outline"),
		gives(bash("outline long.py"), "1-2 def f():", "there are more", "!one more way"))
}

func TestTheDefaultLadderReachesAFanout(t *testing.T) {
	t.Parallel()
	builtins := engine.Builtins()
	openrouter, _ := builtins.Get("openrouter")

	worker := openrouter.At(policy.Low)
	chosen, _ := policy.Dial{}.Shape(policy.Worker{Tier: worker.Tier}, "", "")
	if width := shape.Width(chosen, worker, policy.Limits{}.For(chosen)); width != 3 {
		t.Errorf("got %s with %d samples", chosen, width)
	}
}

func TestARepeatedActionEndsTheAttemptUnlessTheTreeHasChanged(t *testing.T) {
	a := newAttempt(t, nil)
	test := bash(`echo "1 failed in 0.$RANDOM"s`)
	a.says(test, bash("ls"), test)
	if out := a.ends(policy.Thin, policy.RuleRepeated); len(a.requests) != 3 || out.CannotLoop {
		t.Errorf("got %+v after %d calls", out, len(a.requests))
	}
	a.tries(policy.Thin, gives(test), gives(replace("code.txt", "two", "2")), gives(test), gives(done, "does not pass"),
		gives(test))
}

func TestTheLastStepIsCheckedAllTheSame(t *testing.T) {
	a := newAttempt(t, nil)
	a.Limits.Steps = 2
	a.says(bash("echo 1"), bash("echo 2"), bash(mend))
	a.holds(a.ends(policy.Thin, policy.RuleCeiling).Reason, "2 steps")
	a.says(bash("echo 1"), bash(mend))
	a.ends(policy.Thin, policy.RulePassed)
}

func TestThreeRefusedEditsEndTheAttempt(t *testing.T) {
	a := newAttempt(t, nil)
	a.says(replace("code.txt", "x", "y"), bash("ls"), replace("nowhere.txt", "x", "y"),
		replace("code.txt", "two", "two"))
	a.holds(a.ends(policy.Thin, policy.RuleSameFailure).Reason, "3 edits")
}
