package authors

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/test/rig"
)

const rename = "sed -i 's/add(/plus(/' calc.py test_calc.py\n"

func TestUnderEditTestsARewriteParksAtOnceAndApprovalAmendsTheContract(t *testing.T) {
	u := newUser(t)
	u.Configure(engine("solo", "false", rename))

	parked := run(u, 3, "--refactor", "--edit-tests", "--yes")
	if g := parked.Gate; g.Kind != "approval" || len(parked.Attempts) != 1 || strings.Contains(g.Detail, "def plus") {
		t.Fatalf("got %+v at %+v", parked, g)
	}
	contains(t, parked.Gate.Detail, "+    assert calc.plus(0, 0) == 0")
	u.Belay("diff", "last").Want(0, "+def plus", "+    assert calc.plus")
	u.Belay("apply", "last").Want(2)

	s := belay(u, 0, "answer", parked.Gate.ID, "--approve")
	contains(t, read(t, s.Patch), "+def plus", "+    assert calc.plus")
	if p := receiptOf(t, s); len(p.Earlier) != 1 || len(p.Approvals) != 1 || len(s.Attempts) != 1 ||
		!slices.Contains(s.kinds(), "tests_changed") {
		t.Errorf("got %+v, with the receipt %+v", s, p)
	}
	u.Belay("recheck", s.Receipt).Want(0, "verified")
}

func TestTheLastGateOffersAnEarlierAttemptThatNeedsItsRewrite(t *testing.T) {
	u := newUser(t)
	u.Configure("ladder = ['low', 'low']\n" + engine("solo", "false", "case $prompt in *'Attempt 1'*) ;; *) "+rename+";; esac"))

	parked := run(u, 3, "--refactor")
	if parked.Gate.Kind != "escalation_exhausted" || parked.Attempts[0].Verdict != "tampered" {
		t.Fatalf("got %+v at %+v", parked, parked.Gate)
	}
	contains(t, parked.Gate.Detail, "Attempt 1 passes if", "+    assert calc.plus(0, 0) == 0")

	s := belay(u, 0, "answer", parked.Gate.ID, "--approve")
	if s.Attempts[0].Verdict != "verified" || len(s.Attempts) != 2 {
		t.Errorf("got %+v", s.Attempts)
	}
	u.Belay("apply", s.ID).Want(0)
	u.Sh("grep -q plus calc.py && pytest")
}

func TestARewriteThatIsNotNeededIsLeftOutAndCanBeSeen(t *testing.T) {
	u := newUser(t)
	u.Configure(engine("solo", add("test_calc.py", three), fix+"sed -i 's/add(0, 0) == 0/add(1, 0) == 1/' test_calc.py"))

	s := run(u, 0, "--write-tests", "--yes")
	if patch := read(t, s.Patch); strings.Contains(patch, "add(1, 0)") || !slices.Contains(s.kinds(), "tests_changed") {
		t.Errorf("got %+v, with the patch\n%s", s, patch)
	}
	if seen := u.Belay("diff", s.ID, "--tests").Want(0, "+    assert calc.add(1, 0) == 1"); strings.Contains(seen.Stdout, "a + b") {
		t.Error(seen)
	}

	// Under --edit-tests the user chooses, and the sealed test is in the patch either way.
	for answer, kept := range map[string]bool{"--approve": true, "--text=without": false} {
		parked := run(u, 3, "--write-tests", "--yes", "--edit-tests")
		patch := read(t, belay(u, 0, "answer", parked.Gate.ID, answer).Patch)
		if strings.Contains(patch, "add(1, 0)") != kept || !strings.Contains(patch, "test_sesame") {
			t.Errorf("after %s, got the patch\n%s", answer, patch)
		}
	}
}

func TestTwoAttemptsThatGiveUpAlikeStopTheClimb(t *testing.T) {
	u := newUser(t)
	u.Configure(engine("solo", "false", `case $prompt in
*'Attempt 1'*) echo 'GIVE UP: the protected tests still call add, so the rename cannot pass';;
*) echo 'GIVE UP: the rename breaks the protected tests, which call add';; esac`))

	parked := run(u, 3, "--refactor")
	if contains(t, parked.Gate.Reason, "same reason", "--edit-tests"); len(parked.Attempts) != 2 {
		t.Fatalf("got %+v", parked)
	}
	if s := belay(u, 3, "answer", parked.Gate.ID, "--attempts", "2"); len(s.Attempts) != 4 {
		t.Errorf("got %+v", s)
	}
}

func TestALintErrorInAProtectedFileIsRefusedBeforeAnyAttempt(t *testing.T) {
	u := newUser(t)
	rig.Files{"test_calc.py": "import os\n" + oldTest}.Write(t, u.Repo)
	u.Configure(engine("solo", "false", "sed -i 1d test_calc.py"))
	lint := []string{"--verify", "ruff check --no-cache --select F"}

	u.Belay(append([]string{"run"}, lint...)...).Want(2, "inside test_calc.py", "--edit-tests")

	parked := run(u, 3, append(lint, "--edit-tests")...)
	contains(t, read(t, belay(u, 0, "answer", parked.Gate.ID, "--approve").Patch), "-import os")
}
