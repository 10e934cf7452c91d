package pipeline_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/test/rig"
)

// padding makes a file too long to be asked for whole.
var padding = "\n\ndef other():\n" + strings.Repeat("    print('a line that no step needs to see')\n", 40)

const (
	netTotal = "# net_total sums the prices.\ndef net_total(prices):\n    return sum(prices)\n"
	due      = "def due(prices):\n    return net_total(prices) + 1\n"
	renaming = "Rename the function `net_total` to `subtotal_of`"
	reason   = ", since it leaves out the tax"
)

func longShop() rig.Files {
	return rig.Files{
		"cart.py":     netTotal + padding,
		"checkout.py": "from cart import (\n    other,\n    net_total,\n)\n\n\n" + due + padding,
		"report.py": "\uFEFFimport cart; f = cart.net_total\r\n\r\n\r\ndef lines(carts):  # é, by net_total\r\n" +
			"    return {'net_total': list(map(cart.net_total, carts))}\r\n",
		"test_shop.py": suite("import checkout", "self.assertEqual(checkout.due([1, 2]), 4)"),
	}
}

var subtotalOf = fenced(strings.Replace(netTotal, "def net_total", "def subtotal_of", 1))

func TestBelayFollowsARenameByItself(t *testing.T) {
	for task, calls := range map[string]int{renaming: 0, "rename net_total() to subtotal_of.": 0, renaming + reason: 1} {
		t.Run(task, func(t *testing.T) {
			s := setUp(t, longShop(), byRequest("Change this code", subtotalOf), oneRung, "")

			status, log := s.run(0, "--refactor", task)

			for _, call := range s.wantCalls(calls) {
				wantNotIn(t, promptOf(call), "no step needs")
			}
			wantIn(t, log, "checkout.py, renamed by belay")
			s.wantConcerns(status)

			s.Belay("apply", status.ID).Want(0)
			for path, was := range longShop() {
				want := strings.NewReplacer("'net_total'", "'net_total'", "net_total", "subtotal_of").Replace(was)
				if got, err := os.ReadFile(filepath.Join(s.Repo, path)); err != nil || string(got) != want {
					t.Errorf("%s is:\n%s", path, got)
				}
			}
		})
	}
}

func TestATaskThatMayMeanMoreThanANewNameGoesToTheWorker(t *testing.T) {
	for _, task := range []string{
		"Rename the parameter of `net_total` to `amounts`", "Rename `net_total` to camelCase", "Rename `net_total` to `other`",
	} {
		t.Run(task, func(t *testing.T) {
			s := setUp(t, longShop(), inTurn("GIVE UP: no."), oneRung, "")

			_, log := s.run(3, "--refactor", task)

			wantNotIn(t, log, "renamed by belay")
			s.wantCalls(1)
		})
	}
}

func TestARefactorThatLacksANameFromItsTaskSaysSo(t *testing.T) {
	s := setUp(t, longShop(), inTurn(fenced(strings.Replace(netTotal, "sum(prices)", "sum(list(prices))", 1))), oneRung, "")

	result := s.Belay("run", "--refactor", "--k", "1", "--verify", verify(), renaming+reason).Want(0)

	wantIn(t, result.Stdout, "the task names `subtotal_of`, which is in no file")
	wantNotIn(t, promptOf(s.wantCalls(1)[0]), "goes wrong")
}

func TestARenameThatATestWouldHaveToFollowIsGivenUpAtOnce(t *testing.T) {
	files := longShop()
	files["test_shop.py"] = suite("import cart", "self.assertEqual(cart.net_total([1, 2]), 3)")
	s := setUp(t, files, byRequest("Change this code", subtotalOf), oneRung, "")

	_, log := s.run(3, "--refactor", renaming)

	wantIn(t, log, "gave up: test_shop.py would have to follow the rename", "--edit-tests")
	wantNotIn(t, log, "step 2", "sample 2", "stronger engine")
}

func TestUnderEditTestsTheTestsFollowARenameForAPersonToApprove(t *testing.T) {
	files := longShop()
	files["test_cart.py"] = suite("import cart", "self.assertEqual(cart.net_total([1, 2]), 3)")
	files["a_test.py"] = suite("from cart import net_total", "self.assertEqual(net_total([]), 0)")
	s := setUp(t, files, byRequest("Change this code", subtotalOf), oneRung, "")

	parked, _ := s.run(3, "--refactor", "--edit-tests", "--verify", verify()+" a_test test_cart test_shop", renaming)

	s.wantCalls(0)
	wantIn(t, parked.Gate.Detail, "+from cart import subtotal_of", "+        self.assertEqual(cart.subtotal_of([1, 2]), 3)")
	patch := patchOf(t, s.Belay("answer", parked.Gate.ID, "--approve", "--json").Want(0).Status())
	wantIn(t, patch, "+def subtotal_of", "+    return subtotal_of(prices) + 1", "+from cart import subtotal_of")
}

func TestUnderEditTestsTheWorkerBringsATestsCallUpToDate(t *testing.T) {
	const call, newCall = "self.assertEqual(cart.net_total([1, 2]), 3)", "self.assertEqual(cart.net_total([1, 2], 0), 3)"
	files := rig.Files{"cart.py": netTotal + padding, "test_cart.py": suite("import cart", call)}
	s := setUp(t, files, byRequest(
		"Change this code", fenced(strings.ReplaceAll(netTotal, "(prices)", "(prices, start)")),
		"Change test_cart.py", fenced(suite("import cart", newCall))), oneRung, "")

	parked, _ := s.run(3, "--refactor", "--edit-tests", "Give `net_total` a parameter `start`")

	wantIn(t, parked.Gate.Detail, "-        "+call, "+        "+newCall)
}

func TestEditTestsOpensNoProtectedTestToARename(t *testing.T) {
	files := longShop()
	files["test_shop.py"] = suite("import cart", "self.assertEqual(cart.net_total([1, 2]), 3)")
	s := setUp(t, files, byRequest("Change this code", subtotalOf), oneRung, "")

	_, log := s.run(3, "--refactor", "--edit-tests", "--protect", "test_shop.py", renaming)

	wantIn(t, log, "gave up: test_shop.py would have to follow the rename, but it is protected")
}

func TestARefactorStartsAtTheDefinitionThatItNames(t *testing.T) {
	files := longShop()
	files["coupon.py"] = "def coupon(customer, basket):\n    # Its callers pass it a parameter.\n" +
		"    first = customer.read(basket)\n    return first\n"
	s := setUp(t, files, byRequest("Change this code", "GIVE UP: no."), oneRung+oneSample, "")

	_, log := s.run(3, "--refactor",
		"Give `net_total` a first parameter to read from the customer basket. Its callers pass `coupon`.")

	wantIn(t, log, "step 1: net_total in cart.py")
}

func TestNewSpacingOrCommentsAreNoRefactorUnlessAskedFor(t *testing.T) {
	reply := fenced("# net_total adds up the prices.\ndef net_total(prices):\n    return sum( prices )\n")
	for task, exit := range map[string]int{"Give `net_total` a parameter `start`": 3, "Reword the comment on `net_total`": 0} {
		t.Run(task, func(t *testing.T) {
			s := setUp(t, longShop(), byRequest("Change this code", reply), oneRung+oneSample, "")

			_, log := s.run(exit, "--refactor", task)

			if refused := strings.Contains(log, "only comments or spacing"); refused != (exit != 0) {
				t.Errorf("the log is:\n%s", log)
			}
		})
	}
}

func TestAHarmlessChangeIsNoNewSignature(t *testing.T) {
	reply := fenced(strings.Replace(netTotal, "sum(prices)", "sum(prices, start=0)", 1))
	for task, exit := range map[string]int{
		"Swap the two parameters of `net_total`": 3, "Change `net_total` to take a cart": 3,
		"Give `net_total` a first parameter `start`": 3, "In `net_total`, pass sum its parameter by name": 0,
	} {
		t.Run(task, func(t *testing.T) {
			s := setUp(t, longShop(), inTurn(reply), oneRung+oneSample, "")

			_, log := s.run(exit, "--refactor", task)

			if refused := strings.Contains(log, "the parameters are as they were"); refused != (exit != 0) {
				t.Errorf("the log is:\n%s", log)
			}
		})
	}
}

func TestARefactorThatPassesOnlyAfterFailedSamplesIsInDoubt(t *testing.T) {
	summing := func(what string) string { return fenced(strings.Replace(netTotal, "sum(prices)", what, 1)) }
	for first, doubted := range map[string]bool{"sum(prices)": true, "0": true, "sum(list(prices))": false} {
		t.Run(first, func(t *testing.T) {
			s := setUp(t, longShop(), inTurn(summing(first), summing("sum(list(prices))")), oneRung, "")

			result := s.Belay("run", "--refactor", "--k", "1", "--verify", verify(), "Simplify `net_total`").Want(0)

			if strings.Contains(result.Stdout, "may not do what the task asks") != doubted {
				t.Errorf("got:\n%s", result.Stdout)
			}
		})
	}
}

func TestARevisionIsNotHeldToTheWordsOfTheFirstTask(t *testing.T) {
	const first, second = "def add(a, b, c=0):\n    return a + b + c\n", "def add(a, b, c=0):\n    return sum((a, b, c))\n"
	s := setUp(t, calc("def add(a, b):\n    return a + b\n"), inTurn(fenced(first), fenced(second)), oneRung, "")
	s.run(0, "--refactor", "Add a parameter `c` to `add`, which raises `TypeError` for three numbers")

	revised := s.Belay("revise", "last", "use sum", "--json").Want(0).Status()

	wantIn(t, patchOf(t, revised), "+    return sum((a, b, c))")
	s.wantConcerns(revised)
}

func TestANamesakeIsNotRenamed(t *testing.T) {
	files := longShop()
	files["tax.py"] = "def net_total(rate):\n    return rate\n"
	files["levy.py"] = "from tax import net_total\n"
	s := setUp(t, files, byRequest("Change this code", subtotalOf), oneRung+oneSample, "")

	_, log := s.run(3, "--refactor", "In cart.py, rename `net_total` to `subtotal_of`")

	wantIn(t, log, "checkout.py (it uses net_total)")
	wantNotIn(t, log, "renamed by belay", "tax.py (it uses")
}

func TestARenameThatIsNotTheOneAskedForIsRefused(t *testing.T) {
	const total = "def total(prices):\n    return sum(prices)\n"
	files := rig.Files{"cart.py": total + padding, "test_cart.py": suite("import cart", "cart.other()")}

	for _, c := range []struct{ task, reply, refusal string }{
		{"Rename `total` to `net`" + reason, strings.Replace(total, "total", "nett", 1), "the task says `net`, not `nett`"},
		{"Rename total to net", strings.Replace(total, "total", "nett", 1), "the new name has to be `net`"},
		{"Rename total to net", total + "\n\ndef net(prices):\n    return sum(prices)\n", "`total` is still there"},
		{"Rename total to net", strings.Replace(total, "sum(", "max(", 1), "`total` is still there"},
	} {
		t.Run(c.refusal, func(t *testing.T) {
			s := setUp(t, files, byRequest("Change this code", fenced(c.reply)), oneRung+oneSample, "")

			_, log := s.run(3, "--refactor", c.task)

			wantIn(t, log, c.refusal)
		})
	}
}

func TestACallerIsShownAndRewrittenWithoutTheRestOfItsFile(t *testing.T) {
	files := longShop()
	delete(files, "report.py")
	files["checkout.py"] = "import cart\n\n\ndef due(prices):\n    return cart.net_total(prices) + 1\n" + padding
	s := setUp(t, files, byRequest(
		"Change this code", fenced(strings.ReplaceAll(netTotal, "(prices)", "(prices, start)")),
		"up to date, and change nothing else: return cart.net_total(prices) + 1",
		fenced("def due(prices):\n    return cart.net_total(prices, 1)\n")), oneRung, "")

	status, _ := s.run(0, "--refactor", "Give `net_total` a parameter `start`")

	s.wantChange(status, "-def net_total(prices):", "-    return sum(prices)", "+def net_total(prices, start):",
		"+    return sum(prices, start)", "-    return cart.net_total(prices) + 1", "+    return cart.net_total(prices, 1)")
	wantNotIn(t, promptOf(s.wantCalls(2)[1]), "no step needs")
}

func TestAModelThatCopiesACallerIsThenShownOnlyTheCall(t *testing.T) {
	files := longShop()
	delete(files, "report.py")
	s := setUp(t, files, byRequest(
		"Change this code", fenced(strings.ReplaceAll(netTotal, "(prices)", "(prices, start)")),
		"Bring this line up to date", fenced(due),
		"only the corrected line", fenced("return net_total(prices, 0) + 1\n")), oneRung, "")

	status, _ := s.run(0, "--refactor", "Give `net_total` a parameter `start`")

	wantIn(t, patchOf(t, status), "-    return net_total(prices) + 1\n+    return net_total(prices, 0) + 1\n")
	wantIn(t, promptOf(s.model.Calls()[2]), "```python\n    return net_total(prices) + 1\n```")
}

func TestEachCallInTheFunctionsOwnFileFollowsItsSignature(t *testing.T) {
	const callers = "\n\ndef due(prices):\n    return net_total(\n        prices,\n    ) + 1\n" +
		"\n\ndef twice(items):\n    return 2 * net_total(items)\n"
	files := rig.Files{"cart.py": netTotal + callers + padding,
		"test_cart.py": suite("import cart", "self.assertEqual(cart.due([1]) + cart.twice([1]), 4)")}
	s := setUp(t, files, byRequest(
		"Change this code", "\n"+strings.ReplaceAll(netTotal, "(prices)", "(prices, start)"),
		"nothing else: return net_total", "\n    return net_total(\n        prices, 0,\n    ) + 1",
		"nothing else: return 2", "\n    return 2 * net_total(items)",
		"only the corrected line", "(items, 0)"), oneRung, "prefill = true\n")

	status, _ := s.run(0, "--refactor", "Give `net_total` a parameter `start`")

	wantIn(t, patchOf(t, status), "+        prices, 0,\n", "+    return 2 * net_total(items, 0)\n")
}

func TestASignatureOfSeveralLinesIsFollowedToo(t *testing.T) {
	const tall = "def net_total(  # in cents\n    prices,\n):\n    return sum(prices)\n"
	files := longShop()
	files["cart.py"] = tall + padding
	delete(files, "report.py")
	s := setUp(t, files, byRequest(
		"Change this code", fenced(strings.Replace(tall, "prices,\n", "prices,\n    start,\n", 1)),
		"now has `def net_total( prices, start, ):`", fenced(strings.Replace(due, "(prices) +", "(prices, 0) +", 1))),
		oneRung, "")

	status, _ := s.run(0, "--refactor", "Give `net_total` a parameter `start`")

	s.wantChange(status, "+    start,", "-    return net_total(prices) + 1", "+    return net_total(prices, 0) + 1")
}

func TestAFileThatFollowsMayNotLoseADefinition(t *testing.T) {
	files := rig.Files{"checkout.py": shop["checkout.py"] + "\n\ndef kept():\n    pass\n\n\ndef untested():\n    pass\n",
		"cart.py": shop["cart.py"], "test_shop.py": shop["test_shop.py"]}
	shortened := strings.Replace(renamed("checkout.py"), "+ 1\n", "+ 1\n\n\ndef kept():\n    pass\n", 1)
	s := setUp(t, files, byRequest("Change cart.py", renamed("cart.py"), "Change checkout.py", shortened),
		oneRung+oneSample, "")

	_, log := s.run(3, "--refactor", "Rename the function `total` in cart.py to `subtotal`")

	wantIn(t, log, "it drops `untested`, which has to stay")
}
