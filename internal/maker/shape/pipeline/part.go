package pipeline

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/locate"
)

// redTest is where one failing test points, by itself. failure is its place among the failures.
type redTest struct {
	locate.Ranking
	failure int
}

// redTests ranks the places for each of the first failing tests, and for one case of a parametrised test.
// It returns none where there is only one and nothing has been mended, since that leaves nothing to choose.
func (a *attempt) redTests(ctx context.Context) (tests []redTest, err error) {
	const most = 6

	seen := map[string]bool{}
	for i, f := range a.found.Failures {
		name, _, _ := strings.Cut(f.Test, "[")
		if !seen[name] && len(tests) < most {
			seen[name], tests = true, append(tests, redTest{failure: i})
		}
	}

	if len(tests) < 2 && len(a.mended) == 0 {
		return nil, nil
	}

	for i, test := range tests {
		alone := maker.Findings{Failures: a.found.Failures[test.failure : test.failure+1]}

		tests[i].Ranking, err = locate.Rank(ctx, a.Repo, a.tree, locate.Query{Findings: alone, Protects: a.protects})
		if err != nil {
			return nil, err
		}
	}

	return tests, nil
}

// nearest returns the red test that has most to do with a target, and how much, from 0 to 1.
func nearest(tests []redTest, t target) (best redTest, most float64) {
	for _, test := range tests {
		if share := shareOf(t, test.Places); share > most {
			best, most = test, share
		}
	}

	return best, most
}

// shareOf is a target's score as a share of the best one's: 1 if it ranks first, and 0 if it is not ranked.
func shareOf(t target, places []locate.Place) float64 {
	i := slices.IndexFunc(places, func(p locate.Place) bool { return p.Path == t.Path })
	if i < 0 || places[i].Score == 0 {
		return 0
	}

	if t.Symbol.Name == "" {
		return places[i].Score / places[0].Score
	}

	for _, spot := range places[i].Spots {
		if spot.Label() == t.Symbol.Label() {
			return spot.Score / places[0].Score
		}
	}

	return 0
}

// listItem matches one item of a list, with its indented lines.
var listItem = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:[-*•]|\d+[.)])[ \t].*\n?(?:[ \t]+\S.*\n?)*`)
})

// partOfTask is the task without the items of its lists that are about other files. Prose is never
// left out, since a sentence that names another file may be what the step needs to know.
func (s *step) partOfTask(ctx context.Context) (string, error) {
	items := listItem().FindAllString(s.Task, -1)
	if len(items) < 2 {
		return s.Task, nil
	}

	named, err := locate.Named(ctx, s.Repo, s.tree, items...)
	namesTarget := func(paths []string) bool { return slices.Contains(paths, s.Target.Path) }
	if err != nil || !slices.ContainsFunc(named, namesTarget) {
		return s.Task, err
	}

	task := s.Task
	for i, item := range items {
		if len(named[i]) > 0 && !namesTarget(named[i]) {
			task = strings.Replace(task, item, "", 1)
		}
	}

	return task, nil
}
