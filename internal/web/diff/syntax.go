package diff

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed languages.toml
var table []byte

// language is as much of a syntax as colour needs. Chroma knows more, but reads
// all of its lexers when a program starts, which every command would pay for.
type language struct {
	Files    string
	Keywords string
	Regions  []region
	keywords []string
}

// A region is a comment or a string. One without a Close ends with its line.
type region struct {
	Class, Open, Close string
	// Long regions may cross lines, and in Raw ones a backslash escapes nothing.
	Long, Raw bool
}

var languages = sync.OnceValue(func() map[string]*language {
	var named map[string]*language
	if err := toml.Unmarshal(table, &named); err != nil {
		panic(err)
	}
	byFile := map[string]*language{}
	for _, l := range named {
		l.keywords = strings.Fields(l.Keywords)
		for name := range strings.FieldsSeq(l.Files) {
			byFile[name] = l
		}
	}
	return byFile
})

// languageOf is nil for a file that gets no colour.
func languageOf(file string) *language {
	name := strings.ToLower(path.Base(file))
	if l, known := languages()[name]; known {
		return l
	}
	return languages()[path.Ext(name)]
}

// scanner colours the lines of one side of a hunk, in order. It cannot know of a region that opened above the hunk.
type scanner struct {
	*language
	open *region
}

// classes gives each byte of a line its class.
func (s *scanner) classes(line string) []string {
	classes := make([]string, len(line))
	for at := 0; at < len(line) && s.language != nil; {
		class, n := s.next(line[at:])
		for end := at + n; at < end; at++ {
			classes[at] = class
		}
	}
	if s.open != nil && !s.open.Long {
		s.open = nil
	}
	return classes
}

// next is the class and the length of the token that rest starts with.
func (s *scanner) next(rest string) (class string, n int) {
	if r := s.open; r != nil {
		switch {
		case r.Close != "" && strings.HasPrefix(rest, r.Close):
			s.open = nil
			return r.Class, len(r.Close)
		case rest[0] == '\\' && r.Class == "string" && !r.Raw:
			return r.Class, min(2, len(rest))
		}
		return r.Class, 1
	}
	for i, r := range s.Regions {
		// A quote that its line never closes is more likely an apostrophe.
		if inside, opens := strings.CutPrefix(rest, r.Open); opens && (r.Long || strings.Contains(inside, r.Close)) {
			s.open = &s.Regions[i]
			return r.Class, len(r.Open)
		}
	}
	for n < len(rest) && inWord(rest[n]) {
		n++
	}
	switch {
	case n == 0:
		return "", 1
	case '0' <= rest[0] && rest[0] <= '9':
		return "number", n
	case slices.Contains(s.keywords, rest[:n]):
		return "keyword", n
	case strings.HasPrefix(rest[n:], "("):
		return "call", n
	}
	return "", n
}

// inWord holds for every byte of a wide character, so that none is ever split.
func inWord(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
