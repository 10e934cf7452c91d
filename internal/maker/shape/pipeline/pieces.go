package pipeline

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker/edit"
)

// patch is the difference between two trees, in pieces that can be left out one by one.
type patch struct {
	repo       *workspace.Repo
	base, tree workspace.Tree
	// files holds those that are split by line. Any other change is one piece.
	files  map[string]*revision
	pieces []*piece
}

// piece is the least that can be left out of a patch.
type piece struct {
	path string
	// Hunk is its first hunk, and more the others that must go with it.
	edit.Hunk
	more []edit.Hunk
	// line is where it lies in the new file, or 0 if it has no such place.
	line int
	// cosmetic says that it changes only comments, spacing or quotes, in code.
	cosmetic bool
}

// revision is a file before and after, as lines with their ends, and as the code on each line.
type revision struct {
	old, now, oldCode, nowCode []string
	// defined is the outline of the new file.
	defined []language.Symbol
}

func newRevision(path string, old, now []byte) *revision {
	return &revision{
		old:     slices.Collect(strings.Lines(string(old))),
		now:     slices.Collect(strings.Lines(string(now))),
		oldCode: language.Code(path, old),
		nowCode: language.Code(path, now),
		defined: language.Outline(path, now),
	}
}

// with is the old file with only the given pieces applied.
func (r *revision) with(pieces []*piece) []byte {
	var hunks []edit.Hunk
	for _, p := range pieces {
		hunks = append(append(hunks, p.Hunk), p.more...)
	}

	slices.SortFunc(hunks, func(a, b edit.Hunk) int { return a.From + a.NewFrom - b.From - b.NewFrom })
	lines := slices.Clone(r.old)
	for _, h := range slices.Backward(hunks) {
		lines = slices.Replace(lines, h.From, h.To, r.now[h.NewFrom:h.NewTo]...)
	}

	return []byte(strings.Join(lines, ""))
}

// splitPatch cuts the difference between two trees into pieces.
func splitPatch(ctx context.Context, repo *workspace.Repo, base, tree workspace.Tree) (*patch, error) {
	changes, err := repo.Changes(ctx, base, tree)
	if err != nil {
		return nil, err
	}

	p := &patch{repo: repo, base: base, tree: tree, files: map[string]*revision{}}
	for _, c := range changes {
		if c.Binary || c.OldMode != c.NewMode || c.NewMode == workspace.Symlink {
			whole := &piece{path: c.Path}
			if c.Status == 'A' && !c.Binary {
				whole.line = 1
			}
			p.pieces = append(p.pieces, whole)
			continue
		}

		old, err := repo.Read(ctx, base, c.Path)
		if err != nil {
			return nil, err
		}

		now, err := repo.Read(ctx, tree, c.Path)
		if err != nil {
			return nil, err
		}

		r := newRevision(c.Path, old, now)
		p.files[c.Path] = r
		p.pieces = append(p.pieces, r.pieces(c.Path)...)
	}

	return p, nil
}

// except lists the patch's pieces but for some.
func (p *patch) except(some []*piece) []*piece {
	return slices.DeleteFunc(slices.Clone(p.pieces), func(p *piece) bool { return slices.Contains(some, p) })
}

// with builds the tree that has only the given pieces, and lists the paths that they change.
func (p *patch) with(ctx context.Context, kept []*piece) (workspace.Tree, []string, error) {
	byPath := map[string][]*piece{}
	for _, k := range kept {
		byPath[k.path] = append(byPath[k.path], k)
	}

	paths := slices.Sorted(maps.Keys(byPath))
	var files []workspace.File
	for _, path := range paths {
		if r := p.files[path]; r != nil {
			files = append(files, workspace.File{Path: path, Data: r.with(byPath[path])})
		}
	}

	tree, err := p.repo.Take(ctx, p.base, p.tree, paths)
	if err == nil {
		tree, err = p.repo.Write(ctx, tree, files...)
	}

	return tree, paths, err
}

func (r *revision) pieces(path string) (pieces []*piece) {
	var removals []*piece
	for _, whole := range edit.Hunks(r.old, r.now) {
		for _, h := range r.split(whole) {
			if slices.Equal(r.old[h.From:h.To], r.now[h.NewFrom:h.NewTo]) {
				continue // in a very large change, a hunk may include unchanged lines
			}

			was, is := normalize(r.oldCode[h.From:h.To]), normalize(r.nowCode[h.NewFrom:h.NewTo])
			p := &piece{path: path, Hunk: h, line: min(h.NewFrom+1, len(r.now)), cosmetic: was == is}
			if was != "" && is == "" {
				removals = append(removals, p)
			} else {
				pieces = append(pieces, p)
			}
		}
	}

	// Code that was removed goes with what took its place. Put back alone, it might pass the tests as dead code.
	const near = 6
	for _, gone := range removals {
		i := slices.IndexFunc(pieces, func(p *piece) bool {
			moved := strings.Contains(normalize(r.nowCode[p.NewFrom:p.NewTo]),
				strings.TrimLeft(normalize(r.oldCode[gone.From:gone.To]), " \t"))
			return !p.cosmetic && p.NewTo > p.NewFrom && (moved || p.From-gone.To <= near && gone.From-p.To <= near)
		})
		if i >= 0 {
			pieces[i].more = append(pieces[i].more, gone.Hunk)
		} else {
			pieces = append(pieces, gone)
		}
	}

	r.confirmCosmetic(path, pieces)
	return pieces
}

// confirmCosmetic leaves a piece cosmetic only if the whole file has the same tokens without it.
// A few lines cannot show that they lie in a string, or that they put other lines in a comment.
func (r *revision) confirmCosmetic(path string, pieces []*piece) {
	const mostRereads = 100

	want := language.Tokens(path, r.with(pieces))
	kept, rereads := pieces, 0
	for _, p := range pieces {
		if !p.cosmetic {
			continue
		}

		rereads++
		others := slices.DeleteFunc(slices.Clone(kept), func(other *piece) bool { return other == p })
		p.cosmetic = rereads <= mostRereads && slices.Equal(language.Tokens(path, r.with(others)), want)
		if p.cosmetic {
			kept = others
		}
	}
}

// normalize removes what restyling may change: all spacing but the first line's indentation, and the kind of quotes.
func normalize(code []string) string {
	all := strings.TrimLeft(strings.Join(code, "\n"), "\n")
	return edit.Indent(all) + strings.ReplaceAll(strings.Join(strings.Fields(all), ""), "'", `"`)
}

// split cuts a hunk around each line that is a revision of an old one, and
// separates comments from code, since a needless change often lies right beside the fix.
func (r *revision) split(h edit.Hunk) (parts []edit.Hunk) {
	const mostPairs, alike = 2500, 0.6
	at := edit.Hunk{From: h.From, NewFrom: h.NewFrom}
	for i := h.From; i < h.To && (h.To-h.From)*(h.NewTo-h.NewFrom) <= mostPairs; i++ {
		best, bestScore := -1, alike
		for j := at.NewFrom; j < h.NewTo; j++ {
			if score := similarity(r.oldCode[i], r.nowCode[j]); score > bestScore {
				best, bestScore = j, score
			}
		}

		if best >= 0 {
			at.To, at.NewTo = i, best
			parts = append(parts, r.splitComments(at)...)
			parts = append(parts, edit.Hunk{From: i, To: i + 1, NewFrom: best, NewTo: best + 1})
			at.From, at.NewFrom = i+1, best+1
		}
	}

	at.To, at.NewTo = h.To, h.NewTo
	return append(parts, r.splitComments(at)...)
}

func similarity(a, b string) float64 {
	const longest = 300

	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	if a == "" || b == "" || len(a)+len(b) > 2*longest {
		return 0
	}
	return 1 - float64(levenshtein.ComputeDistance(a, b))/float64(max(len(a), len(b)))
}

// splitComments separates a hunk's leading and trailing comments and blank lines from its code.
func (r *revision) splitComments(h edit.Hunk) []edit.Hunk {
	inner := func(code []string, from, to int) (int, int) {
		for from < to && code[from] == "" {
			from++
		}
		for from < to && code[to-1] == "" {
			to--
		}
		return from, to
	}

	var core edit.Hunk
	core.From, core.To = inner(r.oldCode, h.From, h.To)
	core.NewFrom, core.NewTo = inner(r.nowCode, h.NewFrom, h.NewTo)

	startsInCore := func(s language.Symbol) bool { return s.Start > core.NewFrom && s.Start <= core.NewTo }
	if h.From == h.To && slices.ContainsFunc(r.defined, startsInCore) {
		return []edit.Hunk{h} // a new definition keeps its comment and the space around it
	}

	parts := []edit.Hunk{{From: h.From, To: core.From, NewFrom: h.NewFrom, NewTo: core.NewFrom}}
	parts = append(parts, r.statements(core)...)
	parts = append(parts, edit.Hunk{From: core.To, To: h.To, NewFrom: core.NewTo, NewTo: h.NewTo})
	return slices.DeleteFunc(parts, func(h edit.Hunk) bool { return h.From == h.To && h.NewFrom == h.NewTo })
}

// statements cuts added code before each line that starts with a word at the first line's depth, since a
// change that no test needs often touches one that a test does. The old lines go with the last part.
func (r *revision) statements(h edit.Hunk) (parts []edit.Hunk) {
	if len(r.defined) == 0 || h.NewFrom == h.NewTo ||
		normalize(r.oldCode[h.From:h.To]) == normalize(r.nowCode[h.NewFrom:h.NewTo]) {
		return []edit.Hunk{h}
	}

	depth := edit.Indent(r.nowCode[h.NewFrom])
	for i := h.NewFrom + 1; i < h.NewTo; i++ {
		first, _ := utf8.DecodeRuneInString(strings.TrimPrefix(r.nowCode[i], depth))
		if edit.Indent(r.nowCode[i]) == depth && unicode.IsLetter(first) {
			parts = append(parts, edit.Hunk{From: h.From, To: h.From, NewFrom: h.NewFrom, NewTo: i})
			h.NewFrom = i
		}
	}

	return append(parts, h)
}
