package policy

import (
	"math"
	"slices"
)

// Option is an engine as a rung calls it: with one model, at the effort that it achieves.
type Option struct {
	Engine, Model string
	Effort        Effort
}

func (o Option) sameModel(other Option) bool {
	return o.Engine == other.Engine && o.Model == other.Model
}

// PastAttempt is a finished attempt of an earlier run.
type PastAttempt struct {
	Option
	Solved bool
	// Cost is in dollars, and Price is the engine's PriceIndex. A subscription is discounted alike in both.
	Cost, Price float64
}

// History is what a repository's earlier runs show of each engine. The zero value knows nothing.
type History struct {
	// samples holds the attempts of the newest run first.
	samples []sample
}

// sample is a past attempt with what its run adds to it.
type sample struct {
	PastAttempt
	// before lists what had already failed at the task.
	before []Option
	// size is how large the task was, where 1 is usual. Upper rungs meet only the larger tasks.
	size float64
	// runsSince and spentSince are the later runs and their cost.
	runsSince  int
	spentSince float64
}

func (s sample) isOpening() bool { return len(s.before) == 0 }
func (s sample) isRepeat() bool  { return slices.ContainsFunc(s.before, s.sameModel) }

// firstBy matches an option's first attempt at each task. A second says again what that task costs, and little more.
func firstBy(o Option) func(sample) bool {
	return func(s sample) bool { return s.Option == o && !slices.Contains(s.before, o) }
}

// How much evidence a figure needs and keeps, in attempts.
const (
	leastCosts = 2
	newest     = 30
)

// NewHistory reads runs, newest first, each with its attempts in order.
func NewHistory(runs [][]PastAttempt) History {
	runs = slices.DeleteFunc(slices.Clone(runs), func(run []PastAttempt) bool { return len(run) == 0 })
	openings := map[Option]tally{}
	for _, run := range runs {
		openings[run[0].Option] = openings[run[0].Option].add(sample{PastAttempt: run[0], size: 1})
	}

	var h History
	spent := 0.0
	for age, run := range runs {
		// The first attempt's cost tells the task's size. The root damps it, as a model may also just run away.
		size := 1.0
		if usual := openings[run[0].Option].meanCost(); usual > 0 && run[0].Cost > 0 {
			size = math.Sqrt(run[0].Cost / usual)
		}

		var tried []Option
		for i, a := range run {
			s := sample{PastAttempt: a, before: tried, size: size, runsSince: age, spentSince: spent}
			if i == 0 {
				s.size = 1
			}
			h.samples, tried = append(h.samples, s), append(tried, a.Option)
		}

		for _, a := range run {
			spent += a.Cost
		}
	}

	return h
}

// tally sums some samples.
type tally struct {
	attempts, solved int
	cost, size       float64
	// last is the first sample that was added, which is the newest.
	last sample
}

func (t tally) add(s sample) tally {
	if t.attempts == 0 {
		t.last = s
	}
	if s.Solved {
		t.solved++
	}

	t.attempts++
	t.cost += s.Cost
	t.size += s.size
	return t
}

// meanCost is the cost of an attempt at a task of the usual size.
func (t tally) meanCost() float64 { return t.cost / t.size }

// rate is the share solved, pulled towards a prior as if that had been seen in two more attempts.
func (t tally) rate(prior float64) float64 {
	return (float64(t.solved) + 2*prior) / float64(t.attempts+2)
}

// recent lists the newest samples that match.
func (h History) recent(match func(sample) bool) (found []sample) {
	for _, s := range h.samples {
		if len(found) == newest {
			break
		}
		if match(s) {
			found = append(found, s)
		}
	}

	return found
}

// tally sums them.
func (h History) tally(match func(sample) bool) (t tally) {
	for _, s := range h.recent(match) {
		t = t.add(s)
	}

	return t
}

// since is the newest sample of a tally or, if that is empty, the oldest of all. The history must not be empty.
func (h History) since(t tally) sample {
	if t.attempts == 0 {
		return h.samples[len(h.samples)-1]
	}
	return t.last
}

// Cost is what an attempt is expected to cost on a task of the usual size. Until the option has made one, it is
// its token price times the tokens that other attempts used, which is zero if too few of them had a price.
func (h History) Cost(o Option, price float64) (usd float64, measured bool) {
	if own := h.recent(firstBy(o)); len(own) > 0 {
		return usualCost(own), len(own) >= leastCosts
	}

	var volume, size float64
	priced := 0
	for _, s := range h.samples {
		if s.Price > 0 && s.Cost > 0 {
			volume += s.Cost / s.Price
			size += s.size
			priced++
		}
	}

	if priced < leastCosts {
		return 0, false
	}
	return price * volume / size, false
}

// usualCost is the mean cost of some attempts, where none counts as more than twice the median. An upper rung makes
// few attempts, at the hardest tasks, so one that ran away would otherwise set its cost for a long time.
func usualCost(attempts []sample) float64 {
	var paid []float64
	for _, s := range attempts {
		if s.Cost > 0 {
			paid = append(paid, s.Cost/s.size)
		}
	}
	if len(paid) == 0 {
		return 0
	}

	slices.Sort(paid)
	most := 2 * paid[(len(paid)-1)/2]

	var all, openings tally
	for _, s := range attempts {
		s.Cost = min(s.Cost, most*s.size)
		all = all.add(s)
		if s.isOpening() {
			openings = openings.add(s)
		}
	}

	// Only the attempts that open a run are a fair sample of the tasks. The mean of all weighs as much as ten of them.
	const weight = 10

	return (openings.cost + weight*all.meanCost()) / (openings.size + weight)
}
