// Package locate ranks the files, and the functions in them, that a fix
// probably belongs in. It is mechanical: it reads a failure's stack frames,
// the failing tests, the task's words and the code's outlines, and asks no model.
package locate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
)

// Query is all that is known about a fault.
type Query struct {
	Task, Verify string
	Findings     maker.Findings
	// Protects reports the paths that may not change.
	Protects func(path string) bool
	// Suspects are paths that the caller has its own reason to suspect. They need not exist.
	Suspects []string
	// Shallow leaves out the search of the whole tree, for a caller that only asks where a failure points.
	Shallow bool
}

// Place is a file that may need to change.
type Place struct {
	Path  string  `json:"path"`
	Score float64 `json:"score"`
	// Why names the strongest evidence.
	Why string `json:"why"`
	// New says that the file does not exist yet.
	New bool `json:"new,omitempty"`
	// Lacks is a name that the failure says is undefined, and that belongs here.
	Lacks string `json:"lacks,omitempty"`
	// Line is where a frame or diagnostic points or, in a file with no outline, where the words fit best.
	Line int `json:"line,omitempty"`
	// Spots ranks the file's symbols.
	Spots []Spot `json:"spots,omitempty"`
}

// Spot is a symbol that may need to change.
type Spot struct {
	language.Symbol
	// Score is on the scale of the places: a file's best spot has the file's score.
	Score float64 `json:"score"`
	Line  int     `json:"line,omitempty"`
}

// Label names a symbol in its file, or the file alone if the symbol is empty.
func Label(path string, symbol language.Symbol) string {
	if symbol.Name == "" {
		return path
	}

	return symbol.Label() + " in " + path
}

// Ranking is the places for a fault, best first.
type Ranking struct {
	Places []Place `json:"places"`
	// Test is the first failing test, and Reached the line in it that failed.
	Test     language.Symbol `json:"test,omitzero"`
	TestFile string          `json:"test_file,omitempty"`
	Reached  int             `json:"reached,omitempty"`
}

// Bounds on the work, whatever the size of the tree and of the failure.
const (
	maxFailures  = 20
	maxOutput    = 16 << 10
	maxTestFiles = 8
	maxRead      = 200
	maxReadBytes = 4 << 20
	maxPlaces    = 10
	maxSpots     = 6
	maxMentions  = 100
)

// file is what is known about one path.
type file struct {
	path string
	// evidence is the file's score, by reason.
	evidence map[string]float64
	// prior is what paths alone say. It chooses the files to read, and between definitions of one name.
	prior   float64
	lines   []string
	masked  []string
	units   []*unit
	line    int
	missing bool
	lacks   string
}

func (f *file) score() (sum float64) {
	for _, why := range slices.Sorted(maps.Keys(f.evidence)) {
		sum += f.evidence[why]
	}
	return sum
}

// search is one ranking in progress.
type search struct {
	Query
	repo *workspace.Repo
	tree workspace.Tree
	// paths is sorted, and byStem groups it by stem.
	paths  []string
	byStem map[string][]string
	// links can be neither edited nor created.
	links []string
	files map[string]*file
	// read lists the files that were read, in order.
	read      []*file
	readBytes int
	outputs   []string
	frames    []frame
	tests     []*file
	failing   []*unit
}

func newSearch(ctx context.Context, repo *workspace.Repo, tree workspace.Tree, q Query) (*search, error) {
	entries, err := repo.Files(ctx, tree)
	if err != nil {
		return nil, err
	}

	s := &search{Query: q, repo: repo, tree: tree, byStem: map[string][]string{}, files: map[string]*file{}}
	for _, e := range entries {
		if e.Mode != workspace.Symlink {
			s.paths = append(s.paths, e.Path)
			s.byStem[stem(e.Path)] = append(s.byStem[stem(e.Path)], e.Path)
		} else {
			s.links = append(s.links, e.Path)
		}
	}

	return s, nil
}

// Rank finds the places for a fault in a tree. Equal inputs give equal rankings.
func Rank(ctx context.Context, repo *workspace.Repo, tree workspace.Tree, q Query) (Ranking, error) {
	s, err := newSearch(ctx, repo, tree, q)
	if err != nil {
		return Ranking{}, err
	}

	s.Task = text.Clip(s.Task, maxOutput)
	s.Findings.Failures = q.Findings.Failures[:min(len(q.Findings.Failures), maxFailures)]
	for _, f := range s.Findings.Failures {
		s.outputs = append(s.outputs, text.Clip(cmp.Or(f.Output, f.Message), maxOutput))
	}

	if blank(strings.Join(s.outputs, "")) {
		s.outputs = []string{text.Clip(q.Findings.Text, maxOutput)}
	}

	s.readFrames()
	s.readMentions()

	for _, stage := range []func(context.Context) error{s.readTests, s.grep, s.readCandidates} {
		if err := stage(ctx); err != nil {
			return Ranking{}, fmt.Errorf("locating the fault: %w", err)
		}
	}

	s.weighFrames()
	s.followCalls()
	s.compareWords()
	s.findMissing()

	return s.ranking(), nil
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

func (s *search) exists(name string) bool {
	_, found := slices.BinarySearch(s.paths, name)
	return found
}

func (s *search) file(name string) *file {
	if s.files[name] == nil {
		s.files[name] = &file{path: name, evidence: map[string]float64{}, missing: !s.exists(name)}
	}
	return s.files[name]
}

// credit raises a file's score for one reason to at least weight.
func (s *search) credit(name, why string, weight float64) {
	f := s.file(name)
	f.evidence[why] = max(f.evidence[why], weight)
}

func (s *search) load(ctx context.Context, f *file) error {
	if f.lines != nil || f.missing || s.readBytes > maxReadBytes {
		return nil
	}

	data, err := s.repo.Read(ctx, s.tree, f.path)
	if err != nil {
		return err
	}

	f.lines = []string{} // not nil, so that the file is read only once
	if len(data) > language.MaxFile || slices.Contains(data, 0) {
		clear(f.evidence)
		return nil
	}

	s.readBytes += len(data)
	f.lines, f.masked = strings.Split(string(data), "\n"), language.Mask(f.path, data)
	f.units = unitsOf(f, language.Outline(f.path, data))
	s.read = append(s.read, f)

	return nil
}

// readCandidates reads the files that are nearest to the evidence so far.
func (s *search) readCandidates(ctx context.Context) error {
	type candidate struct {
		path  string
		prior float64
	}

	candidates := make([]candidate, 0, len(s.paths))
	for _, name := range s.paths {
		prior := s.nearness(name)
		if f := s.files[name]; f != nil {
			prior += f.prior + f.score()
		} else if language.IsTestCode(name) {
			continue
		}
		candidates = append(candidates, candidate{name, prior})
	}

	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.prior, a.prior) })
	for _, c := range candidates[:min(len(candidates), maxRead)] {
		if c.prior < minPrior && len(s.read) > maxPlaces {
			break
		}

		f := s.file(c.path)
		f.prior = c.prior
		if err := s.load(ctx, f); err != nil {
			return err
		}
	}

	return nil
}

// Files with a prior under minPrior are read only in a repository that has little else.
const minPrior = 0.1

// nearness scores a path by its language and by the folders that it shares with a failing test.
func (s *search) nearness(name string) float64 {
	lang := language.Of(name).Family
	if lang == "" || isPeripheral(name) {
		return 0
	}

	near := minPrior
	for _, test := range s.tests {
		if language.Of(test.path).Family != lang {
			continue
		}

		shared, all := 0.0, 1.0
		for folder := range strings.SplitSeq(path.Dir(name), "/") {
			all++
			if inFolder(test.path, folder) {
				shared++
			}
		}

		near = max(near, 0.3+shared/all)
		if path.Dir(name) == path.Dir(test.path) {
			near = max(near, 1.5)
		}
	}

	return near
}

func (s *search) ranking() (r Ranking) {
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		f := s.files[name]
		if !f.missing && len(f.lines) == 0 || s.Protects(name) || slices.Contains(s.links, name) {
			continue
		}

		p := Place{Path: name, Score: f.score() + f.prior/100, Why: "it is nearby", New: f.missing, Lacks: f.lacks,
			Line: f.line}
		strongest := 0.0
		for _, why := range slices.Sorted(maps.Keys(f.evidence)) {
			if f.evidence[why] > strongest {
				p.Why, strongest = why, f.evidence[why]
			}
		}

		if language.IsTestCode(name) || isPeripheral(name) {
			p.Score /= 4
		}

		p.Spots = f.spots(p.Score)
		r.Places = append(r.Places, p)
	}

	slices.SortStableFunc(r.Places, func(a, b Place) int { return cmp.Compare(b.Score, a.Score) })
	r.Places = r.Places[:min(len(r.Places), maxPlaces)]
	if len(s.failing) > 0 {
		r.Test, r.TestFile, r.Reached = s.failing[0].Symbol, s.failing[0].file.path, s.failing[0].line
	}

	return r
}
