package policy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// attemptAt is what a model does at one task, however often it is asked.
type attemptAt struct {
	solved bool
	usd    float64
}

// pair is the same tasks, in order, under a model with cheap tokens and one with dear tokens.
type pair struct{ small, large []attemptAt }

// roster lists the engines at an effort. Their models are "small" and "large".
type roster func(Effort) []Candidate

func offer(name, model string, achieves Effort, price float64) Candidate {
	return Candidate{Name: name, Model: model, Achieves: achieves, Price: price, Weight: 1, Health: 1, Metered: true}
}

// rosters are the ways in which a user can have the two models.
var rosters = map[string]roster{
	"one agent": func(e Effort) []Candidate {
		if e == High {
			return []Candidate{offer("agent", "large", e, 5)}
		}
		return []Candidate{offer("agent", "small", e, 2)}
	},
	"two tiers": func(Effort) []Candidate {
		return []Candidate{offer("a", "small", Low, 1), offer("b", "large", High, 5)}
	},
	"two peers": func(Effort) []Candidate {
		return []Candidate{offer("a", "small", Standard, 3), offer("b", "large", Standard, 5)}
	},
}

// climbAll takes each task up the default ladder, which learns from those before. It returns the runs, newest first.
func (p pair) climbAll(engines roster) (runs [][]PastAttempt) {
	credits := map[Effort]Credits{}
	for task := range p.small {
		climb := Climb{History: NewHistory(runs), Top: Strongest(engines(High))}
		var run []PastAttempt
		var ask Ask
		for ladder := DefaultLadder(); len(run) < len(ladder); {
			n := len(run) + 1
			ask.Rung, ask.StepUp = ladder.At(n, ""), ladder.StepsUp(n)
			pool, _ := climb.Narrow(ask.Rung.Effort, engines(ask.Rung.Effort))
			if len(pool) == 0 {
				ladder = slices.Delete(ladder, n-1, n)
				continue
			}

			choice := Pick(ask, climb.Rank(pool), credits[ask.Rung.Effort])
			credits[ask.Rung.Effort] = choice.Credits
			c := pool[slices.IndexFunc(pool, func(c Candidate) bool { return c.Name == choice.Engine })]
			got := p.small[task]
			if c.Model == "large" {
				got = p.large[task]
			}

			run = append(run, PastAttempt{c.Option(), got.solved, got.usd, c.Price})
			if got.solved {
				break
			}
			ask.Tried, ask.Achieved, climb.Tried = append(ask.Tried, c.Name), c.Achieves, append(climb.Tried, c.Option())
		}

		runs = slices.Insert(runs, 0, run)
	}

	return runs
}

// regret is the learnt ladder's cost for each solved task, over that of the better of "the small model and then the
// large one" and "the large one alone". Those two make one attempt with each model.
func (p pair) regret(engines roster) float64 {
	var learnt, climbing, top struct{ usd, solved float64 }
	for _, run := range p.climbAll(engines) {
		for _, a := range run {
			learnt.usd += a.Cost
		}
		if run[len(run)-1].Solved {
			learnt.solved++
		}
	}

	for task, small := range p.small {
		large := p.large[task]
		top.usd += large.usd
		climbing.usd += small.usd
		if !small.solved {
			climbing.usd += large.usd
		}
		if large.solved {
			top.solved++
		}
		if small.solved || large.solved {
			climbing.solved++
		}
	}

	return learnt.usd / learnt.solved / min(climbing.usd/climbing.solved, top.usd/top.solved)
}

// simulated has a large model that solves 85% of the tasks for about $1 each. Harder tasks cost more.
func simulated(seed uint64, tasks int, smallRate, smallUSD float64) (p pair) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range tasks {
		difficulty := random.Float64()
		cost := func(usd float64) float64 { return usd * (0.5 + difficulty) * (0.5 + random.Float64()) }
		p.small = append(p.small, attemptAt{difficulty < smallRate, cost(smallUSD)})
		p.large = append(p.large, attemptAt{difficulty < 0.85, cost(1)})
	}
	return p
}

func TestTheDefaultLadderCostsLittleMoreThanTheBetterFixedOne(t *testing.T) {
	t.Parallel()
	for name, engines := range rosters {
		for seed, small := range []struct{ rate, usd float64 }{{0.7, 0.05}, {0.7, 0.5}, {0.75, 1.6}, {0.1, 0.4}} {
			if got := simulated(uint64(seed), 200, small.rate, small.usd).regret(engines); got > 1.2 {
				t.Errorf("%s, with a small model of %+v: %.2f times the cost", name, small, got)
			}
		}
	}
}

func startsSmall(runs [][]PastAttempt) (n int) {
	for _, run := range runs {
		if run[0].Model == "small" {
			n++
		}
	}
	return n
}

func TestASkippedRungIsTriedAgainAndComesBackOnceItPays(t *testing.T) {
	t.Parallel()
	bad, good := simulated(1, 100, 0, 0.6), simulated(2, 100, 0.8, 0.1)
	runs := pair{slices.Concat(bad.small, good.small), slices.Concat(bad.large, good.large)}.climbAll(rosters["one agent"])

	if n := startsSmall(runs[100:180]); n == 0 || n > 8 {
		t.Errorf("a useless rung started %d of 80 runs", n)
	}
	if n := startsSmall(runs[:30]); n != 30 {
		t.Errorf("a rung that pays again started %d of the last 30 runs", n)
	}
}

func TestAnEngineThatCostMoreThanTheTopStillGetsItsTrials(t *testing.T) {
	t.Parallel()
	dear, cheap := slices.Repeat([]attemptAt{{false, 2}}, 2), slices.Repeat([]attemptAt{{true, 0.1}}, 198)
	p := pair{slices.Concat(dear, cheap), slices.Repeat([]attemptAt{{true, 1}}, 200)}

	for name, engines := range rosters {
		if n := startsSmall(p.climbAll(engines)[:30]); n < 28 {
			t.Errorf("%s: after two dear failures, a model that pays started %d of the last 30 runs", name, n)
		}
	}
}

func TestNoHistoryMakesARunEndWithoutTheStrongestModel(t *testing.T) {
	t.Parallel()
	for name, engines := range rosters {
		hopeless := pair{slices.Repeat([]attemptAt{{false, 0.1}}, 40), slices.Repeat([]attemptAt{{false, 1}}, 40)}
		for _, run := range hopeless.climbAll(engines) {
			if !slices.ContainsFunc(run, func(a PastAttempt) bool { return a.Model == "large" }) {
				t.Fatalf("%s: a run ended with %v", name, run)
			}
		}
	}
}

func TestAFreeRungIsNeverSkippedAndAPaidOneIsWithItsReason(t *testing.T) {
	t.Parallel()
	small, large := offer("a", "small", Low, 1), offer("b", "large", High, 5)
	narrow := func(runs int, usd float64) ([]Candidate, string) {
		run := []PastAttempt{{small.Option(), false, usd, 1}, {large.Option(), true, 1, 5}}
		climb := Climb{History: NewHistory(slices.Repeat([][]PastAttempt{run}, runs)), Top: large}
		kept, why := climb.Narrow(Low, []Candidate{small})
		return kept, strings.Join(why, "; ")
	}

	if kept, _ := narrow(20, 0); len(kept) != 1 {
		t.Error("a free rung was skipped")
	}
	if kept, _ := narrow(leastFirsts-1, 0.5); len(kept) != 1 {
		t.Error("a rung was skipped on too little evidence")
	}

	const want = "a (small) at low does not pay in this repository: it solved 0 of its last 6 such attempts, " +
		"at 50% of the cost of b (large) at high"
	if kept, why := narrow(6, 0.5); len(kept) != 0 || why != want {
		t.Errorf("kept %v, since %s", kept, why)
	}
}

func TestARungThatCostsMoreThanTheTopIsSoonSkippedThoughItSolves(t *testing.T) {
	t.Parallel()
	dear := pair{slices.Repeat([]attemptAt{{true, 3}}, 30), slices.Repeat([]attemptAt{{true, 1}}, 30)}
	dear.small[0].solved = false // so that the large model's cost is known

	if n := startsSmall(dear.climbAll(rosters["one agent"])); n > leastCosts {
		t.Errorf("it started %d of 30 runs", n)
	}
}

// The large model costs 1.8 on the tasks that the small one fails at, and 0.4 on the others. Going by the first alone,
// the small one would seem to pay.
func TestTheTopOpensARunNowAndThenSoThatHardTasksDoNotSetItsCost(t *testing.T) {
	t.Parallel()
	p := pair{slices.Repeat([]attemptAt{{true, 1}, {true, 1}, {true, 1}, {true, 1}, {false, 1}}, 40),
		slices.Repeat([]attemptAt{{true, 0.4}, {true, 0.4}, {true, 0.4}, {true, 0.4}, {true, 1.8}}, 40)}

	if n := startsSmall(p.climbAll(rosters["one agent"])[:100]); n > 10 {
		t.Errorf("the small model started %d of the last 100 runs", n)
	}
}

func TestOneRunawayTaskDoesNotSetAnEnginesCost(t *testing.T) {
	t.Parallel()
	o := offer("b", "large", High, 5).Option()
	usual, runaway, unpaid := PastAttempt{o, true, 1, 5}, PastAttempt{o, false, 9, 5}, PastAttempt{o, false, 0, 5}

	for want, runs := range map[float64][][]PastAttempt{
		1.25: {{usual}, {runaway, runaway}, {usual}, {usual}},
		9:    {{runaway}, {runaway}},
		0.25: {{unpaid}, {unpaid}, {usual}, {unpaid}},
	} {
		if got, _ := NewHistory(runs).Cost(o, 5); got != want {
			t.Errorf("%v cost %v, want %v", runs, got, want)
		}
	}
}

func TestARungThatPaysWellIsSeldomPassedOverAndAFreeOneNever(t *testing.T) {
	t.Parallel()
	for usd, least := range map[float64]int{0: 200, 0.1: 197} {
		if n := startsSmall(simulated(3, 200, 0.7, usd).climbAll(rosters["one agent"])); n < least {
			t.Errorf("at $%v it started %d of 200 runs", usd, n)
		}
	}
}

func TestFailingWhereTheTopHasFailedDoesNotKeepAModelFromGoingFirst(t *testing.T) {
	t.Parallel()
	small, large := offer("a", "small", Standard, 3), offer("b", "large", Standard, 5)
	hopeless := []PastAttempt{{large.Option(), false, 1, 5}, {small.Option(), false, 0.5, 3}}
	climb := Climb{History: NewHistory(slices.Repeat([][]PastAttempt{hopeless}, 8)), Top: large}

	if kept, why := climb.Narrow(Low, []Candidate{small}); len(kept) != 1 {
		t.Errorf("it may not open a run: %s", why)
	}

	climb.Tried = []Option{large.Option()}
	if kept, _ := climb.Narrow(Standard, []Candidate{small}); len(kept) != 0 {
		t.Error("it still follows the top")
	}
}

func TestEnginesAreRankedByAnAttemptsCostOnceThatIsKnown(t *testing.T) {
	t.Parallel()
	wordy, terse := offer("wordy", "", Low, 1), offer("terse", "", Low, 5)
	pool := []Candidate{wordy, terse}
	pick := func(h History) string {
		return Pick(Ask{Rung: Rung{Effort: Low}}, Climb{History: h, Top: terse}.Rank(pool), nil).Engine
	}

	both := [][]PastAttempt{{{wordy.Option(), true, 1, 1}}, {{terse.Option(), true, 0.5, 5}}}
	if before, after := pick(History{}), pick(NewHistory(slices.Repeat(both, 2))); before != "wordy" || after != "terse" {
		t.Errorf("picked %s by the token, and %s by the attempt", before, after)
	}
}
