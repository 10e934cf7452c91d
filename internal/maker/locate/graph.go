package locate

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/host/language"
)

// unit is a symbol with what the search has learned about it.
type unit struct {
	language.Symbol
	file *file
	// test says that it is a test or a test's helper, and hasFuncs that it holds functions.
	test, hasFuncs bool
	// method says that code reaches it only through a receiver or its type's name.
	method bool
	line   int
	// The evidence for it from stack frames, calls and shared words, each from 0 to 1.
	frameScore, callScore, wordScore float64
}

func unitsOf(f *file, symbols []language.Symbol) (units []*unit) {
	var open []*unit
	for _, s := range symbols {
		open = open[:s.Depth]
		lead := strings.Join(f.lines[s.Lead-1:s.Start-1], "")
		rustTest := strings.Contains(lead, "#[cfg(test)]") || strings.Contains(lead, "#[test]")
		u := &unit{Symbol: s, file: f, test: language.IsTestCode(f.path) || rustTest}
		for _, outer := range open {
			outer.hasFuncs = outer.hasFuncs || s.Func
			u.test = u.test || outer.test
		}

		inType := s.Depth == 0 && s.Parent != "" || s.Depth > 0 && !open[s.Depth-1].Func
		u.method = s.Func && inType && !u.constructs() &&
			slices.Contains([]string{"go", "python", "javascript"}, language.Of(f.path).Family)

		units = append(units, u)
		open = append(open, u)
	}

	return units
}

func (u *unit) text() string { return strings.Join(u.file.lines[u.Lead-1:u.End], "\n") }

func (u *unit) constructs() bool { return u.Name == "__init__" || u.Name == "constructor" }

// code is the unit's own code. A class does not use all that its methods do.
func (u *unit) code() string {
	end := u.End
	if u.hasFuncs && !u.Func {
		end = u.Head
	}
	return strings.Join(u.file.masked[u.Start-1:end], "\n")
}

func (u *unit) uses() []string { return slices.Compact(slices.Sorted(names(u.code()))) }

// callees lists the names that the unit uses and others define. A bare
// name, such as the type string, is no call of a method that shares it.
func (u *unit) callees(definers map[string][]*unit) []string {
	selected := map[string]bool{}
	for _, m := range selector().FindAllStringSubmatch(u.code(), -1) {
		selected[m[1]] = true
	}

	return slices.DeleteFunc(u.uses(), func(name string) bool {
		free := slices.ContainsFunc(definers[name], func(d *unit) bool { return !d.method })
		return definers[name] == nil || !free && !selected[name]
	})
}

var selector = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.\s*#?([\pL\pN_$]+)`) })

// unitAt returns the innermost symbol that holds a line.
func (f *file) unitAt(line int) *unit {
	for _, u := range slices.Backward(f.units) {
		if u.Contains(line) {
			return u
		}
	}
	return nil
}

func (f *file) spots(best float64) (spots []Spot) {
	for _, u := range f.units {
		if u.test || u.hasFuncs && !u.Func {
			continue
		}

		score := 0.05 + weightFrame*u.frameScore + weightCalls*u.callScore + weightWords*u.wordScore
		if !u.Func && u.frameScore == 0 {
			score /= 3
		}
		spots = append(spots, Spot{u.Symbol, score, u.line})
	}

	slices.SortStableFunc(spots, func(a, b Spot) int { return cmp.Compare(b.Score, a.Score) })
	spots = spots[:min(len(spots), maxSpots)]
	for i := range slices.Backward(spots) {
		spots[i].Score = best * (spots[i].Score / spots[0].Score)
	}

	return spots
}

// ranked lists a map's keys, heaviest first.
func ranked(weights map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
}

// seeds weighs the names that the task, the failure and the failing tests use.
// A name that every test uses says little about why this one fails.
func (s *search) seeds() map[string]float64 {
	seeds := map[string]float64{}
	raise := func(name string, weight float64) { seeds[name] = max(seeds[name], weight) }
	for _, f := range s.Findings.Failures {
		for name := range names(f.Message) {
			raise(name, 0.3)
		}
	}

	users := map[string]float64{}
	for _, test := range s.tests {
		for _, u := range test.units {
			for _, name := range u.uses() {
				users[name]++
			}
		}
		if len(s.failing) == 0 {
			for name := range names(strings.Join(test.masked, "\n")) {
				raise(name, 0.5)
			}
		}
	}

	for _, u := range s.failing {
		for _, name := range u.uses() {
			raise(name, 1/math.Sqrt(users[name]))
		}
		if u.line > 0 {
			for name := range names(u.file.masked[u.line-1]) {
				raise(name, 1.5/math.Sqrt(math.Sqrt(max(users[name], 1))))
			}
		}
	}

	for name := range names(s.Task) {
		// Prose is full of words that are also the names of functions.
		if len(words(name)) > 1 || strings.Contains(s.Task, name+"(") || strings.Contains(s.Task, name+"`") {
			raise(name, 3)
		} else {
			seeds[name] = min(seeds[name]+0.5, 3)
		}
	}

	return seeds
}

// titles returns every run of words in the failing tests' names, folded.
func (s *search) titles() map[string]bool {
	const longest = 30
	titles := map[string]bool{}
	for _, u := range s.failing {
		parts := words(u.Label())
		parts = parts[:min(len(parts), longest)]
		for i := range parts {
			for j := i; j < len(parts); j++ {
				titles[strings.Join(parts[i:j+1], "")] = true
			}
		}
	}

	return titles
}

// followCalls lets weight flow from the seeds to their definitions, and on to what those use.
func (s *search) followCalls() {
	const hops, fading, widest = 4, 0.6, 200
	definers := map[string][]*unit{}
	seeds, titles := s.seeds(), s.titles()
	for _, f := range s.read {
		for _, u := range f.units {
			name := u.Name
			if u.constructs() {
				name = u.Parent
			}
			if definers[name] == nil && !u.test && titles[fold(name)] {
				seeds[name] += 0.5 * float64(len(words(name)))
			}
			if !slices.Contains(s.failing, u) {
				definers[name] = append(definers[name], u)
			}
		}
	}

	for range hops {
		next := map[string]float64{}
		live := slices.DeleteFunc(ranked(seeds), func(name string) bool { return definers[name] == nil })
		for _, name := range live[:min(len(live), widest)] {
			total := 0.0
			for _, u := range definers[name] {
				total += u.nameWeight()
			}

			for _, u := range definers[name][:min(len(definers[name]), widest)] {
				weight := seeds[name] * u.nameWeight() / total
				u.callScore += weight * u.sizeWeight()
				callees := slices.DeleteFunc(u.callees(definers), func(callee string) bool { return callee == name })
				for _, callee := range callees {
					next[callee] += fading * weight / math.Pow(float64(len(callees)), 0.75)
				}
			}
		}

		seeds = next
	}

	s.creditUnits("the failing tests or the task lead to it", weightCalls,
		func(u *unit) *float64 { return &u.callScore })
}

// sizeWeight is from 0 to 1. It is low for a wrapper or a bare type, which tests use but which seldom holds a fault.
func (u *unit) sizeWeight() float64 {
	const ample = 15
	if u.hasFuncs && !u.Func {
		return 0.4
	}

	lines := 0.0
	for _, line := range u.file.masked[u.Start-1 : min(u.End, u.Start+10*ample)] {
		if strings.Trim(line, " \t\r\"'") != "" {
			lines++
		}
	}

	return math.Sqrt(min(lines, ample) / ample)
}

// nameWeight is a definition's relative share of the weight of a name that several files define.
func (u *unit) nameWeight() float64 { return (minPrior + u.file.prior) * (minPrior + u.file.prior) }

// creditUnits scales one kind of evidence so that the best unit has 1, and credits
// each file with its best units, the first in full and the rest less and less.
func (s *search) creditUnits(why string, weight float64, evidence func(*unit) *float64) {
	bestUnit, bestFile := 0.0, 0.0
	sums := make([]float64, len(s.read))
	for i, f := range s.read {
		var scores []float64
		for _, u := range f.units {
			if !u.test {
				scores = append(scores, *evidence(u))
			}
		}

		slices.Sort(scores)
		for _, score := range scores {
			sums[i] = sums[i]*lesserShare + score
			bestUnit = max(bestUnit, score)
		}

		bestFile = max(bestFile, sums[i])
	}

	for i, f := range s.read {
		if sums[i] > 0 {
			s.credit(f.path, why, weight*sums[i]/bestFile)
			for _, u := range f.units {
				*evidence(u) /= bestUnit
			}
		}
	}
}
