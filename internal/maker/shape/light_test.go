package shape_test

import (
	"testing"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/policy"
	"github.com/belay/belay/test/rig"
)

// The replies here have the forms that SmolLM3 and Granite 3.3 gave.

func TestAfterAReplyWithNoCallTheNextIsBegunAsOne(t *testing.T) {
	a := newAttempt(t, nil)
	a.Worker.Tier, a.Worker.Prefill = policy.TierLight, new(true)
	cut := text("Let me think")
	cut.CutOff = true

	const rest = `edit", "arguments": {"path": "code.txt", "search": "BUG", "replace": "f(x)"`
	for _, miss := range []engine.Reply{
		text(`edit code.txt search "BUG" replace "ok"`),
		text("```\nedit code.txt -s BUG -r ok\n```"),
		text("```bash\n# Mend it\nedit -i code.txt \"\nok\n\"\ncat code.txt\n```"),
		text(`<tool_call>{"name": "edit", "arguments": {"path`),
		cut,
	} {
		for _, end := range []string{"}}", ")}", "}>", "}}</tool_response>", `, "diff": "no"}}`} {
			a.says(miss, text(rest+end), done)
			out := a.ends(policy.Thin, policy.RulePassed)

			a.holds(a.read(out.Tree, "code.txt"), "one f(x)\n")
			if r := a.requests; r[0].Prefill != "" || r[1].Prefill != `{"name": "` || r[2].Prefill != "" {
				t.Errorf("after %q, the replies were begun with %q, %q and %q", miss.Text, r[0].Prefill, r[1].Prefill, r[2].Prefill)
			}
		}
	}
}

func TestAModelThatNeedsEveryCallBegunCanTakeSeveralActions(t *testing.T) {
	a := newAttempt(t, nil)
	a.Worker.Prefill = new(true)
	command := func(c string) engine.Reply { return text(`bash", "arguments": ` + encode(object{"command": c}) + "}") }

	a.says(text("I will look."), command("cat code.txt"), text("I will mend it."), command(mend), done)
	a.ends(policy.Bounded, policy.RulePassed)
}

func TestNoReplyIsBegunOnAServerThatCannotContinueIt(t *testing.T) {
	a := newAttempt(t, nil)
	a.tries(policy.Thin, gives(text("I will look.")))

	if got := a.requests[1]; got.Prefill != "" || got.Stop != nil {
		t.Errorf("got %+v", got)
	}
}

func TestACallThatIsAnnouncedAndThenMadeRunsOnce(t *testing.T) {
	a := newAttempt(t, nil)
	a.tries(policy.Thin, gives(text("```json\n{\"name\": \"bash\", \"arguments\": {\n\"command\": \"ls\"}}\n```\n"+
		`{"name": "bash", "arguments": {"command": "ls"}}`)))

	if a.count("bash") != 2 {
		t.Errorf("the steps were %v", a.kinds)
	}
}

func TestTwoDifferentRepliesWithNoReadableEditAreNoRepeat(t *testing.T) {
	a := newAttempt(t, nil)
	a.tries(policy.Thin, gives(text("```\none\n```"), "names no file"), gives(text("```\ntwo\n```"), "names no file"))
}

func TestALightModelsRewrittenFunctionIsPutInItsPlace(t *testing.T) {
	const (
		head, old, rewritten = "import os\n\n\n", "def area(r):\n    return r\n", "def area(r):\n    return r * r\n"
		tail                 = "\n\ndef a():\n    pass\n\n\ndef b():\n    pass\n\n\ndef c():\n    pass\n"
	)

	a := newAttempt(t, rig.Files{"m.py": head + old + tail})
	a.Task = "Mend `area` in m.py."
	fenced := func(code string) string { return "```python\n" + code + "```\n" }

	for _, reply := range []engine.Reply{
		text("It was:\n" + fenced(old) + "Now:\n" + fenced(rewritten) + "Try it:\n```bash\npytest\n```\n\nThat is all.\n```"),
		text("m.py\n" + fenced(rewritten)),
		text(fenced("m.py\n") + "\n" + fenced(rewritten)),
		text(fenced(rewritten) + `{"steps": [{"tool": "edit", "path`),
		replace("m.py", "", rewritten),
		replace("m.py", "", head+rewritten+tail),
	} {
		for tier, want := range map[policy.Tier]string{policy.TierLight: rewritten, policy.TierDeep: old} {
			a.Worker.Tier = tier
			a.says(reply, bash(mend), done)

			if got := a.read(a.ends(policy.Bounded, policy.RulePassed).Tree, "m.py"); got != head+want+tail {
				t.Errorf("%s, %+v left:\n%s", tier, reply, got)
			}
		}
	}
}

func TestAWholeFunctionInPlaceOfItsSignatureLeavesNoOldBody(t *testing.T) {
	const head, rewritten, tail = "import os\n\n\n", "def area(r):\n    return r * r\n", "\n\ndef size():\n    pass\n"

	a := newAttempt(t, rig.Files{"m.py": head + "def area(r):\n    return r\n" + tail})
	a.Worker.Tier = policy.TierLight
	a.says(replace("m.py", "def area(r):", rewritten), bash(mend), done)

	if got := a.read(a.ends(policy.Bounded, policy.RulePassed).Tree, "m.py"); got != head+rewritten+tail {
		t.Errorf("got:\n%s", got)
	}
}

func TestALightModelsRewrittenMethodStaysInItsClass(t *testing.T) {
	const head, tail = "class Disc:\n    def area(self):\n", "\n    def size(self):\n        return 2\n"

	a := newAttempt(t, rig.Files{"m.py": head + "        return 1\n" + tail})
	a.Task, a.Worker.Tier = "Mend `area` in m.py.", policy.TierLight
	a.says(text("```python\ndef area(self):\n    return 3\n```"), bash(mend), done)

	if got := a.read(a.ends(policy.Bounded, policy.RulePassed).Tree, "m.py"); got != head+"        return 3\n"+tail {
		t.Errorf("got:\n%s", got)
	}
}

func TestALightModelIsNotInvitedToEditTestsOrGiveUpButMay(t *testing.T) {
	a := newAttempt(t, nil)
	a.Worker.Tier = policy.TierLight

	a.says(text("GIVE UP: it cannot be done."))
	a.ends(policy.Bounded, policy.RuleGaveUp)
	a.holds(a.requests[0].System, "leave the tests", "!add tests", "!give up")
}

func TestALightModelIsToldHowTheTestsEndAfterEachEdit(t *testing.T) {
	a := newAttempt(t, nil)
	for tier, told := range map[policy.Tier][2]string{
		policy.TierLight: {"The tests fail:", "The tests pass."},
		policy.TierDeep:  {"!The tests", "!The tests"},
	} {
		a.Worker.Tier = tier
		a.says(replace("code.txt", "one", "two"), replace("code.txt", "BUG", "ok"), done)
		a.ends(policy.Thin, policy.RulePassed)

		a.holds(a.told(1), told[0])
		a.holds(a.told(2), told[1])
	}
}

func TestCodeThatALightModelQuotesOnceItsWorkPassesIsNoEdit(t *testing.T) {
	a := newAttempt(t, nil)
	a.Worker.Tier = policy.TierLight

	a.says(text("code.txt\n```\none ok\n```"), text("It is done, and now reads:\n\ncode.txt\n```\none BUG ok\n```"))
	a.holds(a.read(a.ends(policy.Thin, policy.RulePassed).Tree, "code.txt"), "one ok\n")
}

func TestALightModelIsToldWhenAnEditUndoesItsWork(t *testing.T) {
	a := newAttempt(t, nil)
	a.Worker.Tier = policy.TierLight

	a.says(replace("code.txt", "one", "uno"), replace("code.txt", "uno", "one"), bash(mend), done)
	a.ends(policy.Thin, policy.RulePassed)

	a.holds(a.told(2), "as it was before any change", "!The tests")
}

func TestACallIsReadBeforeAStrayTagOrWithItsToolAsTheAction(t *testing.T) {
	const arguments = `"path": "code.txt", "search": "BUG", "replace": "ok"`

	a := newAttempt(t, nil)
	for _, reply := range []string{
		"\n{\n" + `"name": "edit", "arguments": {` + arguments + "}}\n</think>\nThe code has been changed.",
		"I will edit it:\n\n```\n" + `{"action": "edit", ` + arguments + "}\n```",
	} {
		a.says(text(reply), done)
		a.holds(a.read(a.ends(policy.Thin, policy.RulePassed).Tree, "code.txt"), "one ok\n")
	}
}
