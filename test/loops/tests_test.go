package loops

import (
	"os"
	"strings"
	"testing"

	"github.com/belay/belay/test/rig"
)

const (
	oldTest = "        self.assertEqual(calc.add(2, 3), 5)\n"
	newTest = "\n    def test_zero(self):\n        self.assertEqual(calc.add(0, 1), 1)\n"
)

func replace(path, search, replacement string) rig.Answer {
	return rig.Answer{Tool: "edit", Arguments: object{"path": path, "search": search, "replace": replacement}}
}

// editingTests runs a model that takes one action, and then mends the code. It returns what the model was told of the first.
func editingTests(t *testing.T, tier string, first rig.Answer, exit int, flags ...string) (rig.Status, string) {
	t.Parallel()
	u := rig.NewUser(t, rig.Files{"calc.py": "def add(a, b):\n    return a - b\n",
		"test_calc.py": "import unittest\nimport calc\n\n\nclass Test(unittest.TestCase):\n    def test_add(self):\n" + oldTest})
	model := rig.NewModel(t, inOrder(first, replace("calc.py", "a - b", "a + b"), done))
	u.Configure("ladder = ['low']\n" + model.Engine("model", tier))

	args := []string{"run", "Make add add.", "--verify", "python3 -m unittest", "--shape", "bounded", "--k", "1", "--json"}
	status := u.Belay(append(args, flags...)...).Want(exit).Status()

	return status, lastMessage(model.Calls()[1])
}

func TestAWorkerMayAddToATestFileWithEitherTool(t *testing.T) {
	for tool, action := range map[string]rig.Answer{
		"edit": replace("test_calc.py", oldTest, oldTest+newTest),
		"bash": bash("printf '" + newTest + "' >>test_calc.py"),
	} {
		t.Run(tool, func(t *testing.T) {
			status, told := editingTests(t, "standard", action, 0)

			patch, err := os.ReadFile(status.Patch)
			if err != nil || strings.Contains(told, "protected") || !strings.Contains(string(patch), "+    def test_zero") {
				t.Errorf("it was told %q, and left (%v):\n%s", told, err, patch)
			}
		})
	}
}

var rewrite = replace("test_calc.py", "(2, 3), 5", "(2, 4), 6")

func TestAWorkerLearnsAtOnceThatItMayNotChangeATest(t *testing.T) {
	for name, c := range map[string]struct {
		tier   string
		action rig.Answer
		flags  []string
		told   string
	}{
		"a rewrite":         {"standard", rewrite, nil, "not applied"},
		"a rewrite by bash": {"standard", bash("sed -i 's/3), 5/4), 6/' test_calc.py"), nil, "Put them back"},
		"under --protect":   {"standard", rewrite, []string{"--edit-tests", "--protect", "test_calc.py"}, "not applied"},
		"a light model":     {"light", replace("test_calc.py", oldTest, oldTest+newTest), nil, "not applied"},
	} {
		t.Run(name, func(t *testing.T) {
			status, told := editingTests(t, c.tier, c.action, 0, c.flags...)

			contains(t, told, c.told, "protected")
			if patch, err := os.ReadFile(status.Patch); err != nil || strings.Contains(string(patch), "test_calc.py") {
				t.Errorf("the patch is (%v):\n%s", err, patch)
			}
		})
	}
}

func TestUnderEditTestsTheEditToolRewritesATestForAPersonToApprove(t *testing.T) {
	parked, told := editingTests(t, "standard", rewrite, 3, "--edit-tests")

	contains(t, parked.Gate.Detail, "+        self.assertEqual(calc.add(2, 4), 6)")
	if strings.Contains(told, "protected") {
		t.Errorf("it was told %q", told)
	}
}
