package author

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker/locate"
)

// place is the code to test, and where its tests go.
type place struct {
	task, verify string
	// paths are the tree's files, sorted. folder is where the user stands, from the root.
	paths   []string
	folder  string
	dialect dialect

	product *source
	subject language.Symbol

	// tests is the file that gets the new tests. They follow anchor, a test or an empty class, or else end the file.
	tests  *source
	anchor language.Symbol
	// model is the test file whose style is followed, and example one of its tests. Both may be empty.
	model   *source
	example string
}

// dialect is what differs between languages.
type dialect interface {
	// style names the kind of test to ask for, and opening is how one starts.
	style(at *place) string
	opening(at *place) string
	// accepts reports whether a test file can reach the subject.
	accepts(at *place, tests *source) bool
	// newFile is a test file for the subject that has no tests yet. Its path may be taken.
	newFile(at *place) *source
	// adapt makes a definition from a reply fit the test file. It returns "" if that cannot be done.
	adapt(at *place, code string) string
	// withImports returns the file with the imports that the added code needs. reply holds the model's own.
	withImports(at *place, file, added, reply *source) string
}

var dialects = map[string]dialect{"python": python{}, "go": golang{}, "javascript": javascript{},
	"typescript": javascript{}}

// maxTestFiles bounds the test files that are read.
const maxTestFiles = 40

func (d draft) locate(ctx context.Context) (*place, error) {
	ranking, err := locate.Rank(ctx, d.Repo, d.Base, locate.Query{Task: d.Task, Protects: language.IsTestCode})
	if err != nil {
		return nil, err
	}

	file, subject := chooseSubject(ranking.Places, d.Attempt)
	at := &place{task: d.Task, verify: d.Verify, folder: d.Repo.Subdir, dialect: dialects[language.Of(file).Name]}
	if at.dialect == nil {
		return nil, ErrUnsupported
	}

	at.product, err = read(ctx, d.Repo, d.Base, file)
	if err != nil {
		return nil, err
	}
	at.subject = subject

	entries, err := d.Repo.Files(ctx, d.Base)
	if err != nil {
		return nil, err
	}

	var candidates []string
	for _, e := range entries {
		at.paths = append(at.paths, e.Path)

		sameFamily := language.Of(e.Path).Family == language.Of(file).Family
		if sameFamily && e.Mode != workspace.Symlink && language.IsTestCode(e.Path) {
			candidates = append(candidates, e.Path)
		}
	}
	slices.Sort(at.paths)
	slices.SortStableFunc(candidates, func(a, b string) int { return cmp.Compare(at.nearness(b), at.nearness(a)) })

	var files []*source
	for _, name := range candidates[:min(len(candidates), maxTestFiles)] {
		s, err := read(ctx, d.Repo, d.Base, name)
		if err != nil {
			return nil, err
		}
		files = append(files, s)
	}
	at.chooseFile(files)

	return at, nil
}

// chooseSubject picks the best function. After every second draft it moves on to the next, if that is a close rival.
func chooseSubject(places []locate.Place, attempt int) (string, language.Symbol) {
	type choice struct {
		path   string
		symbol language.Symbol
		score  float64
	}

	var choices []choice
	for _, p := range places {
		for _, spot := range p.Spots {
			if spot.Func && language.Of(p.Path).Kind == language.Source {
				choices = append(choices, choice{p.Path, spot.Symbol, spot.Score})
			}
		}
	}
	if len(choices) == 0 {
		return "", language.Symbol{}
	}

	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(b.score, a.score) })
	least := choices[0].score / 2
	choices = slices.DeleteFunc(choices, func(c choice) bool { return c.score < least })
	chosen := choices[max(attempt-1, 0)/2%len(choices)]

	return chosen.path, chosen.symbol
}

// What ties a test file to the subject. A file with less than related gets none of its tests.
const (
	weightCommand  = 16 // the verify command names it, and so may run no other
	weightNamesake = 4
	weightMention  = 3
	related        = 2
)

// nearness scores a test file by its path. Shared folders add less than one.
func (at *place) nearness(name string) (score float64) {
	for argument := range strings.FieldsSeq(at.verify) {
		file, _, _ := strings.Cut(strings.Trim(argument, `'"`), "::")
		if path.Join(at.folder, file) == name {
			score += weightCommand
		}
	}

	if strings.EqualFold(testAffix().ReplaceAllString(stem(name), ""), at.name()) {
		score += weightNamesake
	}
	if slices.Contains([]string{"test", "tests", "index"}, stem(name)) {
		score += related // it tests all of its project
	}

	theirs, ours := strings.Split(path.Dir(name), "/"), strings.Split(path.Dir(at.product.path), "/")
	shared := slices.DeleteFunc(slices.Clone(theirs), func(dir string) bool { return !slices.Contains(ours, dir) })

	return score + float64(len(shared))/float64(max(len(theirs), len(ours))+1)
}

var testAffix = pattern(`^test[_-]|[_-]tests?$`)

// stem is a file's name up to its first dot.
func stem(name string) string {
	base, _, _ := strings.Cut(path.Base(name), ".")
	return base
}

// name is what a test file for the product is named after. A package's entry file goes by its folder.
func (at *place) name() string {
	name, folder := stem(at.product.path), path.Dir(at.product.path)
	if name == "__init__" && folder != "." {
		return path.Base(folder)
	}

	return name
}

func (at *place) exists(name string) bool {
	_, found := slices.BinarySearch(at.paths, name)
	return found
}

// chooseFile takes the closest test file for a model of style, and adds to the closest that will do, or to a new one.
func (at *place) chooseFile(files []*source) {
	scores := map[*source]float64{}
	for _, s := range files {
		scores[s] = at.nearness(s.path)
		if mentions(strings.Join(s.masked, "\n"), at.subject.Name) {
			scores[s] += weightMention
		}
	}

	files = slices.DeleteFunc(files, func(s *source) bool {
		return len(s.tests()) == 0 || !utf8.ValidString(s.String())
	})
	slices.SortStableFunc(files, func(a, b *source) int { return cmp.Compare(scores[b], scores[a]) })

	i := slices.IndexFunc(files, func(s *source) bool { return scores[s] >= related && at.dialect.accepts(at, s) })
	at.model = parse("", "")
	if len(files) > 0 {
		at.model = files[max(i, 0)]
		at.anchor = at.neighbour()
		at.example = at.model.text(at.anchor)
	}

	if i >= 0 {
		at.tests = at.model
		for _, test := range at.tests.tests() {
			if test.Parent == at.anchor.Parent && test.Depth == at.anchor.Depth {
				at.anchor = test
			}
		}
		return
	}

	at.tests, at.anchor = at.dialect.newFile(at), language.Symbol{}
	if len(at.tests.symbols) > 0 {
		at.anchor = at.tests.symbols[0]
	}

	for at.exists(at.tests.path) {
		folder, file := path.Split(at.tests.path)
		before, after, _ := strings.Cut(file, at.name())
		at.tests.path = folder + before + at.name() + "_more" + after
	}
}

// neighbour is the model's shortest test that uses the subject, or else its shortest.
func (at *place) neighbour() language.Symbol {
	tests := at.model.tests()

	using := slices.DeleteFunc(slices.Clone(tests), func(test language.Symbol) bool {
		return !mentions(at.model.text(test), at.subject.Name)
	})
	if len(using) > 0 {
		tests = using
	}

	return slices.MinFunc(tests, func(a, b language.Symbol) int { return (a.End - a.Lead) - (b.End - b.Lead) })
}

// inClass reports whether the new tests become methods, or go inside a describe block.
func (at *place) inClass() bool {
	return at.anchor.Depth > 0 || at.anchor.Name != "" && !at.anchor.Func
}

func (at *place) prefill() string {
	return "```" + language.Of(at.product.path).Name + "\n" + at.dialect.opening(at)
}

// code is the whole file if it fits. Otherwise it is the subject, with as much as fits of what a test needs to call it:
// its type and constructor, the constants that it reads, and a function that calls it.
func (at *place) code(room int) string {
	p := at.product
	if len(p.String()) <= room {
		return p.String()
	}

	shown := make([]bool, len(p.lines))
	show := func(from, to int) {
		for n := from; n <= to; n++ {
			shown[n-1], room = true, room-len(p.lines[n-1])
		}
	}

	outer := p.outermost(at.subject)
	show(outer.Start, outer.Head)
	show(at.subject.Lead, at.subject.End)

	for _, s := range at.context() {
		if len(p.text(s)) <= room {
			show(s.Lead, s.End)
		}
	}

	var code strings.Builder
	for i, line := range p.lines {
		if shown[i] {
			code.WriteString(line + "\n")
		} else if i > 0 && shown[i-1] {
			code.WriteString("\n")
		}
	}

	return code.String()
}

// context lists the definitions that help to call the subject, the most helpful first.
func (at *place) context() []language.Symbol {
	var makers, constants, callers []language.Symbol
	body, parent := at.product.text(at.subject), at.subject.Parent

	for _, s := range at.product.symbols {
		constructs := s.Parent == parent && (s.Name == "__init__" || s.Name == "constructor") || s.Name == "New"+parent

		switch {
		case s.Contains(at.subject.Start):
		case parent != "" && (constructs || s.Name == parent):
			makers = append(makers, s)
		case !s.Func && mentions(body, s.Name):
			constants = append(constants, s)
		case s.Func && len(callers) == 0 && mentions(at.product.text(s), at.subject.Name):
			callers = append(callers, s)
		}
	}

	return slices.Concat(makers, constants, callers)
}
