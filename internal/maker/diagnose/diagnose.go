// Package diagnose says why an attempt was stuck, for the one that follows: the failure's
// likely cause and place, and what has been ruled out. It reads only what the checks found.
package diagnose

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/locate"
	"github.com/belay/belay/internal/maker/prompt"
)

//go:embed prompts
var prompts embed.FS

var render = prompt.From(prompts)

// Bounds on a diagnosis. Sizes are in bytes.
const (
	maxTrials, maxPlaces, maxRuledOut = 24, 3, 6
	maxCode, maxFailure, maxTask      = 3000, 1000, 2000
)

// Trial is a tree that an attempt had checked.
type Trial struct {
	Tree  workspace.Tree
	Found maker.Findings
}

// Case is a stuck attempt: where it started, and the changes that it tried.
type Case struct {
	Repo   *workspace.Repo
	Query  locate.Query
	Start  workspace.Tree
	Trials []Trial
}

// Diagnosis is what the checks' findings say of a case.
type Diagnosis struct {
	// Effect is what most of the changes did, or "" if none could be tested.
	Effect   effect
	Places   []string
	RuledOut []string
	// Task, Failure and the Code at the Places are not part of its text.
	Task, Failure, Code string
	// Files lists where that code is from.
	Files []string
}

// effect is what a change did to the failure.
type effect string

const (
	noEffect  effect = "none"
	otherFail effect = "other"
	unbuilt   effect = "unbuilt"
	timedOut  effect = "timeout"
	brokeTest effect = "broke"
)

// String is the diagnosis as a worker reads it.
func (d Diagnosis) String() string { return render("diagnosis", d) }

// Question asks a model for the cause in a few sentences.
func (d Diagnosis) Question() string { return render("question", d) }

// Of diagnoses a case. Equal cases give equal diagnoses.
func Of(ctx context.Context, c Case) (Diagnosis, error) {
	d := Diagnosis{Task: text.Clip(c.Query.Task, maxTask), Failure: text.Clip(c.Query.Findings.Text, maxFailure)}

	// inert holds each place that was changed, and whether no change there made any difference.
	inert, effects := map[string]bool{}, map[effect]int{}
	for _, trial := range c.Trials[:min(len(c.Trials), maxTrials)] {
		places, err := c.changedPlaces(ctx, trial.Tree)
		if err != nil {
			return d, err
		}

		e := effectOf(c.Query.Findings, trial.Found)
		effects[e]++
		if effects[e] > effects[d.Effect] {
			d.Effect = e
		}

		for _, place := range places {
			soFar, known := inert[place]
			inert[place] = e == noEffect && (soFar || !known)
		}

		line := text.Line(strings.Join(places, ", "), 120) + ": " + c.describe(e, trial.Found)
		if len(d.RuledOut) < maxRuledOut && !slices.Contains(d.RuledOut, line) {
			d.RuledOut = append(d.RuledOut, line)
		}
	}

	return d, c.place(ctx, &d, inert)
}

func effectOf(before, after maker.Findings) effect {
	switch {
	case after.Category == "build" && before.Category != "build":
		return unbuilt
	case after.Category == "timeout" && before.Category != "timeout":
		return timedOut
	case after.Broken > before.Broken:
		return brokeTest
	case after.Red == before.Red && newFailure(before, after) == "":
		return noEffect
	}

	return otherFail
}

// newFailure describes a failure that a change brought, or is "". A test that passed before is preferred.
func newFailure(before, after maker.Findings) (line string) {
	for _, f := range after.Failures {
		i := slices.IndexFunc(before.Failures, func(old maker.Failure) bool { return old.Test == f.Test })
		if i < 0 {
			return text.Line(f.Test+": "+f.Message, 200)
		}
		if line == "" && before.Failures[i].Message != f.Message {
			line = text.Line(f.Test+": "+f.Message, 200)
		}
	}

	if len(after.Failures) == 0 && after.Text != before.Text {
		return text.Line(after.Text, 200)
	}

	return line
}

func (c Case) describe(e effect, found maker.Findings) string {
	if e == noEffect {
		return "the failure stayed as it was"
	}

	return cmp.Or(newFailure(c.Query.Findings, found), fmt.Sprintf("%d red and %d broken", found.Red, found.Broken))
}

// changedPlaces names the definitions that a tree changes, or the file where a change is in none.
func (c Case) changedPlaces(ctx context.Context, tree workspace.Tree) (places []string, err error) {
	changes, err := c.Repo.Changes(ctx, c.Start, tree)
	if err != nil {
		return nil, err
	}

	for _, change := range changes[:min(len(changes), maxRuledOut)] {
		before, err := c.source(ctx, c.Start, change.Path)
		if err != nil {
			return nil, err
		}

		after, err := c.source(ctx, tree, change.Path)
		if err != nil {
			return nil, err
		}

		symbols := language.Outline(change.Path, []byte(after))
		for _, hunk := range edit.Hunks(strings.Split(before, "\n"), strings.Split(after, "\n")) {
			if place := locate.Label(change.Path, innermost(symbols, hunk.NewFrom+1)); !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}

	return places, nil
}

// source is a file's text, or "" if the tree lacks it or it is too large to outline.
func (c Case) source(ctx context.Context, tree workspace.Tree, path string) (string, error) {
	files := c.Repo.FS(ctx, tree)

	info, err := fs.Stat(files, path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (info.IsDir() || info.Size() > language.MaxFile) {
		return "", nil
	}

	data, err := c.Repo.Read(ctx, tree, path)

	return string(data), err
}

func innermost(symbols []language.Symbol, line int) (found language.Symbol) {
	for _, symbol := range symbols {
		if symbol.Contains(line) && symbol.Depth >= found.Depth {
			found = symbol
		}
	}

	return found
}

// place ranks where the fault may be. A place where changes made no difference counts for much less.
func (c Case) place(ctx context.Context, d *Diagnosis, inert map[string]bool) error {
	const inertShare, leastShare = 0.15, 0.1

	query := c.Query
	query.Protects = func(path string) bool { return language.IsTestCode(path) || c.Query.Protects(path) }

	ranking, err := locate.Rank(ctx, c.Repo, c.Start, query)
	if err != nil {
		return err
	}

	type suspect struct {
		locate.Place
		symbol language.Symbol
	}

	var suspects []suspect
	for _, p := range ranking.Places {
		if len(p.Spots) == 0 {
			suspects = append(suspects, suspect{Place: p})
		}
		for _, spot := range p.Spots {
			s := suspect{p, spot.Symbol}
			s.Score = spot.Score
			suspects = append(suspects, s)
		}
	}

	for i, s := range suspects {
		if inert[locate.Label(s.Path, s.symbol)] {
			suspects[i].Score *= inertShare
		}
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int { return cmp.Compare(b.Score, a.Score) })

	for _, s := range suspects[:min(len(suspects), maxPlaces)] {
		if s.Score < suspects[0].Score*leastShare {
			break
		}

		code, err := c.code(ctx, s.Path, s.symbol)
		if err != nil {
			return err
		}

		d.Places = append(d.Places, fmt.Sprintf("%s (%s)", locate.Label(s.Path, s.symbol), s.Why))
		if d.Code == "" || len(d.Code)+len(code) <= maxCode {
			d.Code += render("code", struct{ Path, Code string }{s.Path, text.Clip(code, maxCode)}) + "\n\n"
			d.Files = append(d.Files, s.Path)
		}
	}

	return nil
}

// code is a definition's text, or the whole file's.
func (c Case) code(ctx context.Context, path string, symbol language.Symbol) (string, error) {
	source, err := c.source(ctx, c.Start, path)
	lines := strings.Split(text.Plain(source), "\n")
	if symbol.Name != "" && symbol.End <= len(lines) {
		lines = lines[symbol.Lead-1 : symbol.End]
	}

	return strings.TrimSpace(strings.Join(lines, "\n")), err
}
