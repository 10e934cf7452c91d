package tune_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/test/rig"
)

// priced is a model whose every call writes 1,000 tokens, at a price for each million. It runs one command.
func priced(t *testing.T, name, achieves, billing, command string, price int) string {
	model := rig.NewModel(t, func(c rig.Call) rig.Answer {
		if strings.Contains(c.Body, "ran-42") {
			return rig.Answer{Text: "Done.", Input: 1, Output: 1000}
		}
		return rig.Answer{Tool: "bash", Arguments: map[string]string{"command": command + "; echo ran-$((6*7))"},
			Input: 1, Output: 1000}
	})

	return model.Engine(name, "deep") +
		fmt.Sprintf("achieves = %q\nbilling = %q\nprice = { input = 0.001, output = %d }\n", achieves, billing, price)
}

// futile has a cheap engine that never solves, and a strong one that always does.
func futile(t *testing.T, billing string, cheapPrice int) *rig.User {
	t.Parallel()
	u := rig.NewUser(t, rig.Words())
	u.Configure("[shape.thin]\nrounds = 1\n" + priced(t, "cheap", "low", billing, "echo no >> a.txt", cheapPrice) +
		priced(t, "strong", "high", billing, "echo right > a.txt", 50))
	return u
}

func climbed(u *rig.User, exit int, args ...string) string {
	var engines []string
	for _, a := range u.Belay(append([]string{"run", "--k", "1", "--json"}, args...)...).Want(exit).Status().Attempts {
		engines = append(engines, a.Engine)
	}
	return strings.Join(engines, " ")
}

func wantClimb(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("the run went %q, want %q", got, want)
	}
}

func TestTheDefaultLadderLearnsToSkipARungThatDoesNotPay(t *testing.T) {
	u := futile(t, "metered", 15)
	u.Belay("ladder").Want(0, "No run in")
	wantClimb(t, climbed(u, 0), "cheap cheap strong")
	for range 3 {
		climbed(u, 0)
	}

	wantClimb(t, climbed(u, 0), "strong")
	u.Belay("explain", "last").Want(0, "cheap (scripted) at low does not pay in this repository: it solved 0 of its last")
	u.Belay("run", "--dry-run").Want(0, "does not pay")
	u.Belay("ladder").Want(0, "5 runs", "Estimate: the ladder lost $", "going by its own attempts")

	var report struct {
		Saving struct{ USD float64 } `json:"estimated_saving"`
		Rungs  []struct {
			Engine string
			Solved int
		}
	}
	u.Belay("ladder", "--json").Want(0).Decode(&report)
	if report.Saving.USD >= 0 || fmt.Sprint(report.Rungs) != "[{cheap 0} {strong 5}]" {
		t.Errorf("got %+v", report)
	}

	// A ladder of the user's own is climbed as it is written, and another repository starts afresh.
	rig.Files{"belay.toml": "verify = 'sh tests/run.sh'\nladder = ['low', 'high']\n"}.Write(t, u.Repo)
	wantClimb(t, climbed(u, 0), "cheap strong")
	u.Sh("git clone -q . ../other")
	u.Dir = u.Repo + "/../other"
	wantClimb(t, climbed(u, 0), "cheap cheap strong")
}

func TestAStepUpThatTheBudgetWillNotCoverParksBeforeItSpends(t *testing.T) {
	u := futile(t, "metered", 1)
	climbed(u, 0)
	climbed(u, 0)

	// What is left pays for a call of the strong engine, but not for its usual attempt.
	if got := climbed(u, 3, "--budget", "0.04"); strings.Contains(got, "strong") {
		t.Fatalf("the run went %q", got)
	}
	u.Belay("gates").Want(0, "put an attempt of strong at about $")
	u.Belay("answer", "last", "--budget", "1").Want(0, "verified")
}

func TestASubscriptionsAttemptsAreValuedByTheirTokens(t *testing.T) {
	u := futile(t, "subscription", 10)
	climbed(u, 0)
	climbed(u, 0)
	u.Belay("ladder").Want(0, "Estimate: the ladder lost $", "which you were not billed")
}

// The strong engine's model is one that the account cannot use, which a run finds out only by calling it.
func TestARunThatSkipsToAStrongestEngineWhichIsGoneStillMakesAnAttempt(t *testing.T) {
	u := futile(t, "metered", 15)
	for range 4 {
		climbed(u, 0)
	}

	gone := rig.NewModel(t, func(rig.Call) rig.Answer {
		return rig.Answer{Status: 404, Text: `{"error":{"code":"model_not_found","message":"no such model"}}`}
	})
	u.Configure("[shape.thin]\nrounds = 1\n" + priced(t, "cheap", "low", "metered", "echo right > a.txt", 15) +
		gone.Engine("strong", "deep") + "achieves = 'high'\nprice = { input = 0.001, output = 50 }\n")

	wantClimb(t, climbed(u, 0), "cheap")
}

func TestTheStrongestEngineOpensARunNowAndThenWhereTheLadderSavesLittle(t *testing.T) {
	t.Parallel()
	u := rig.NewUser(t, rig.Words())
	u.Configure(priced(t, "cheap", "low", "metered", "echo right > a.txt", 48) +
		priced(t, "strong", "high", "metered", "echo right > a.txt", 50) + "weight = 0.001\n")

	var openers []string
	for range 6 {
		openers = append(openers, climbed(u, 0))
	}

	wantClimb(t, strings.Join(openers, ", "), "cheap, cheap, cheap, cheap, cheap, strong")
	u.Belay("explain", "last").Want(0, "strong (scripted) at high goes first this once")
}
