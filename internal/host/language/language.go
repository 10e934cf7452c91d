// Package language owns what belay knows of programming languages: which files
// are theirs, which of those are tests, and where the comments, strings and
// definitions in a file lie. The knowledge itself is data, in languages.toml.
package language

import (
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
)

// Language is one entry of languages.toml, which describes the fields.
type Language struct {
	// Name is what a code fence calls the language. Languages of one Family can call each other.
	Name, Family string
	Kind         Kind
	Files, Tests []string
	Keywords     string
	Regions      []region
	Blocks       string
	Definitions  []definition
	Parser       []string
	Tampering    Pattern
	Assertions   []Assertion
	Trap         string
}

// Kind is what a language's files hold. It is empty for settings and for a file of no known language.
type Kind string

// The kinds.
const (
	Source Kind = "source"
	Prose  Kind = "prose"
)

// Assertion is one way to write a check, for the files in which Uses matches.
type Assertion struct {
	Uses Pattern
	Body string
}

// Pattern is a regular expression that is compiled on first use, which keeps belay's start quick.
type Pattern struct {
	// Regexp is nil if the table gives no pattern.
	Regexp func() *regexp.Regexp
}

// UnmarshalText takes the expression.
func (p *Pattern) UnmarshalText(text []byte) error {
	expr := string(text)
	p.Regexp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	return nil
}

//go:embed languages.toml
var languagesTOML string

type table struct {
	TestFolders       []string `toml:"test_folders"`
	TestFolderEndings []string `toml:"test_folder_endings"`
	Language          []*Language

	byFile map[string]*Language
}

var known = sync.OnceValue(func() *table {
	t := &table{byFile: map[string]*Language{}}
	if err := toml.NewDecoder(strings.NewReader(languagesTOML)).DisallowUnknownFields().Decode(t); err != nil {
		panic(err)
	}

	for _, l := range t.Language {
		if l.Family == "" {
			l.Family = l.Name
		}
		l.inherit(t.Language[slices.IndexFunc(t.Language, func(other *Language) bool {
			return other.Name == l.Family
		})])
		for _, file := range l.Files {
			t.byFile[file] = l
		}
	}
	return t
})

func (l *Language) inherit(family *Language) {
	l.Keywords, l.Regions, l.Tampering = family.Keywords, family.Regions, family.Tampering
	if l.Kind == Source && l.Blocks == family.Blocks {
		l.Trap = family.Trap
		l.Definitions, l.Assertions = family.Definitions, family.Assertions
	}
}

var unknown = &Language{}

// Of returns a file's language. For a file of no known language, every field is empty.
func Of(file string) *Language {
	name := strings.ToLower(path.Base(file))
	for _, key := range []string{name, path.Ext(name)} {
		if l := known().byFile[key]; l != nil {
			return l
		}
	}
	return unknown
}

// Outlined names a file's language if Outline and Code can read it, and is "" otherwise.
func Outlined(file string) string {
	if l := Of(file); l.Definitions != nil {
		return l.Name
	}
	return ""
}

// IsTest reports whether a file is named as a test.
func IsTest(file string) bool {
	name := path.Base(file)
	lower := strings.ToLower(name)
	for _, glob := range Of(lower).Tests {
		subject := lower
		switch {
		case strings.Contains(glob, "/"):
			subject = file
		case glob != strings.ToLower(glob) && !InJVMProduct(file):
			subject = name
		}

		if doublestar.MatchUnvalidated(glob, subject) {
			return true
		}
	}

	return false
}

// IsTestFolder reports whether a folder of this lower-case name holds nothing but tests and their support.
func IsTestFolder(name string) bool {
	lastWord := name[strings.LastIndexAny(name, "_-")+1:]

	return slices.Contains(known().TestFolders, name) || slices.Contains(known().TestFolderEndings, lastWord)
}

// InJVMProduct reports whether a file lies in src/main, where a class or a package may be called anything.
func InJVMProduct(file string) bool {
	above, _, found := strings.Cut(file, "src/main/")
	return found && (above == "" || strings.HasSuffix(above, "/")) && !strings.Contains(above, "test")
}

// IsTestCode reports whether a file is a test, or belongs to the tests by where it lies.
func IsTestCode(file string) bool {
	folders := strings.Split(strings.ToLower(path.Dir(file)), "/")
	return IsTest(file) || path.Base(file) == "conftest.py" ||
		slices.ContainsFunc(folders, IsTestFolder) && !InJVMProduct(file)
}
