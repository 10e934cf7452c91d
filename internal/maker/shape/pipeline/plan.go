package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/locate"
	"github.com/belay/belay/internal/maker/splice"
	"github.com/belay/belay/internal/policy"
)

// target is the one place that a step may change: a symbol, or else a file.
type target struct {
	Path   string          `json:"path"`
	Symbol language.Symbol `json:"symbol,omitzero"`
	Line   int             `json:"line,omitempty"`
	New    bool            `json:"new,omitempty"`
	Lacks  string          `json:"lacks,omitempty"`
	// Follows says what has changed elsewhere, if the file is to follow that. Uses counts its lines that have yet to.
	Follows string `json:"follows,omitempty"`
	Uses    int    `json:"uses,omitempty"`
	// Calls names the function whose signature has changed, if Line uses one.
	Calls string `json:"calls,omitempty"`
	// Renames maps old names to new ones, where belay can put those in by itself.
	Renames map[string]string `json:"renames,omitempty"`
	// Narrow says that the change lies at Symbol or Line, and that no failure calls for code around it.
	Narrow bool `json:"narrow,omitempty"`

	why   string
	score float64
}

func (t target) String() string { return locate.Label(t.Path, t.Symbol) }

// plan is a step's target and the failing test to show with it, or else the rule that allows no further step.
type plan struct {
	Target   target          `json:"target"`
	Test     language.Symbol `json:"test,omitzero"`
	TestFile string          `json:"test_file,omitempty"`
	Reached  int             `json:"reached,omitempty"`
	// Failure is the place of that test among the failures.
	Failure int         `json:"failure,omitempty"`
	Rule    policy.Rule `json:"rule,omitempty"`
	Reason  string      `json:"reason,omitempty"`
}

func (a *attempt) query(found maker.Findings) locate.Query {
	return locate.Query{Task: paragraphs(a.Task, a.Opinion), Verify: a.Verify, Findings: found, Protects: a.protects}
}

// protects reports whether a path is closed to a step that looks for a fix. A light worker would bend a test to its code.
func (a *attempt) protects(path string) bool {
	return language.IsTestCode(path) || a.Checks.Protects(path)
}

func (a *attempt) changed(ctx context.Context, from, to workspace.Tree) (paths []string, err error) {
	changes, err := a.Repo.Changes(ctx, from, to)
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return paths, err
}

// source is a file's text in a tree, and is empty if the tree lacks the file.
func (a *attempt) source(ctx context.Context, tree workspace.Tree, path string) ([]byte, error) {
	source, err := a.Repo.Read(ctx, tree, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}

	return source, err
}

func (a *attempt) plan(ctx context.Context, n int) (plan, error) {
	return record(a.Journal, fmt.Sprint("locate/", n), func() (plan, maker.Step, error) {
		p, err := a.next(ctx)

		return p, maker.Step{Kind: locateStep,
			Summary: cmp.Or(p.Reason, fmt.Sprintf("step %d: %s (%s)", n, p.Target, p.Target.why))}, err
	})
}

// next chooses a file that has to follow the changes so far, or else the place that the failures point at.
func (a *attempt) next(ctx context.Context) (plan, error) {
	changed, err := a.changed(ctx, a.Base, a.tree)
	if err != nil {
		return plan{}, err
	}

	followUps, err := a.followUps(ctx, a.tree, a.found)
	if err != nil {
		return plan{}, err
	}
	if followUps = a.untried(followUps); len(followUps) > 0 {
		return a.choose(followUps, changed), nil
	}
	if a.found.Passed && a.tree != a.Start {
		return plan{Rule: policy.RulePassed, Reason: "no further file could be changed"}, nil
	}

	query := a.query(a.found)
	query.Suspects = a.suspects
	if len(a.found.Failures) == 0 {
		query.Suspects = slices.Concat(a.suspects, changed) // the complaint is about the patch itself
	}

	ranking, err := locate.Rank(ctx, a.Repo, a.tree, query)
	if err != nil {
		return plan{}, err
	}

	tests, err := a.redTests(ctx)
	if err != nil {
		return plan{}, err
	}

	targets := a.targets(ranking.Places, tests)
	if a.tree == a.Base { // a revision's task opens with the first one, which is done
		targets = whereAsked(a.Task, targets)
	}

	p := a.choose(targets, changed)
	if a.found.Passed {
		p.Target.Renames = askedRenames(a.Task, p.Target, targets)
	}

	if test, share := nearest(tests, p.Target); share > 0 {
		ranking, p.Failure = test.Ranking, test.failure
	}
	p.Test, p.TestFile, p.Reached = ranking.Test, ranking.TestFile, ranking.Reached

	return p, nil
}

// targets lists every symbol and file, best first. Each failure at a target,
// in this attempt or an earlier one, lowers it by a fixed share. In a file that
// has been mended, a target counts only as far as a test that is still red points at it.
func (a *attempt) targets(places []locate.Place, tests []redTest) (all []target) {
	const afterFailure, wholeFile, byName = 0.15, 0.3, 3
	for _, p := range places {
		file := target{Path: p.Path, Line: p.Line, New: p.New, Lacks: p.Lacks, why: p.Why, score: p.Score}
		inSymbol := p.Line == 0 || slices.ContainsFunc(p.Spots, func(s locate.Spot) bool { return s.Contains(p.Line) })
		share := 0.5
		if len(p.Spots) > 0 && p.Lacks == "" && inSymbol && !a.found.Passed {
			file.score = p.Score * wholeFile
			share = 1
			if len(p.Spots) == 1 { // try the only symbol twice before the whole file
				file.score *= afterFailure
			}
		}

		for _, s := range p.Spots {
			t := target{Path: p.Path, Symbol: s.Symbol, Line: s.Line, why: p.Why, score: share * s.Score}
			if a.found.Passed && splice.Names(a.Task, s.Symbol) {
				t.Narrow, t.score, t.why = true, s.Score, "the task names it"
				if locate.IsCompound(s.Name) { // and so it is no word of the task's prose
					t.score *= byName
				}
			}
			all = append(all, t)
		}

		if file.Line == 0 && len(p.Spots) > 0 {
			file.Line = p.Spots[0].Start
		}
		all = append(all, file)
	}

	for i, t := range all {
		failures := float64(a.failures[t.String()])
		if a.failedEarlier[t.String()] {
			failures += 0.5 // a stronger worker may yet succeed there
		}
		all[i].score *= math.Pow(afterFailure, failures)

		if a.mended[t.Path] && len(tests) > 0 {
			_, share := nearest(tests, t)
			all[i].score *= share * share
		}
	}

	slices.SortStableFunc(all, func(a, b target) int { return cmp.Compare(b.score, a.score) })
	return all
}

func (a *attempt) choose(targets []target, changed []string) plan {
	if len(targets) == 0 {
		return plan{Rule: policy.RuleDone, Reason: "found no file to change; name one in the task"}
	}

	allowed := func(t target) bool {
		return a.Limits.Paths == 0 || len(changed) < a.Limits.Paths || slices.Contains(changed, t.Path)
	}

	failed := len(a.failures) > 0
	fresh := func(t target) bool { return a.failures[t.String()] == 0 && !a.failedEarlier[t.String()] }

	// In order of preference: a file that the worker tried to change; in a later attempt whose first step
	// has failed, a target that was never tried; and otherwise the best target.
	for _, prefer := range []func(target) bool{
		func(t target) bool { return slices.Contains(a.suspects, t.Path) && !a.failedIn(t.Path) },
		func(t target) bool { return a.Attempt > 1 && len(a.failures) == 1 && fresh(t) },
		func(target) bool { return !failed || allowed(targets[0]) },
	} {
		if i := slices.IndexFunc(targets, func(t target) bool { return allowed(t) && prefer(t) }); i >= 0 {
			return plan{Target: targets[i]}
		}
	}

	return plan{Rule: policy.RuleCeiling, Reason: fmt.Sprintf("the next change belongs in %s, past the limit of %s",
		targets[0].Path, text.Count(a.Limits.Paths, "file"))}
}

func (a *attempt) failedIn(path string) bool {
	for label := range a.failures {
		if label == path || strings.HasSuffix(label, " in "+path) {
			return true
		}
	}
	return false
}
