package locate

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Symbol is a definition in a file. Lines count from 1, and ranges include their ends.
type Symbol struct {
	Name string `json:"name"`
	// Parent is the type or function that it belongs to.
	Parent string `json:"parent,omitempty"`
	// Func tells a function or method from a type, module or variable.
	Func bool `json:"func,omitempty"`
	// Lead is the first line of its comments and decorators, Start that of its
	// declaration, Head the signature's last line, and End its own last line.
	Lead  int `json:"lead"`
	Start int `json:"start"`
	Head  int `json:"head"`
	End   int `json:"end"`
	// Depth counts the symbols around it.
	Depth int `json:"depth,omitempty"`
	// Signature is the line at Start, trimmed.
	Signature string `json:"-"`
}

// Label is the symbol's name, with its parent's.
func (s Symbol) Label() string { return strings.TrimPrefix(s.Parent+"."+s.Name, ".") }

// Contains reports whether a line lies in the symbol.
func (s Symbol) Contains(line int) bool { return s.Start <= line && line <= s.End }

// Limits that keep a generated or minified file cheap.
const (
	maxFile      = 2 << 20
	maxLine      = 500
	maxSignature = 40
	maxDepth     = 20
)

// Outline lists a file's definitions in order, outer before inner. It reads
// broken code as best it can, and returns nothing for a language that it does not know.
func Outline(name string, source []byte) []Symbol {
	if Language(name) == "" || len(source) > maxFile {
		return nil
	}
	lines := strings.Split(strings.TrimPrefix(string(source), "\uFEFF"), "\n")
	symbols, parsed := outlineGo(name, source)
	if !parsed {
		symbols = outlineMasked(family(name), mask(name, source), lines)
	}
	for i := range symbols {
		s := &symbols[i]
		s.Signature = strings.TrimSpace(lines[s.Start-1])
		for s.Lead = s.Start; s.Lead > 1 && leadsDeclaration(lines[s.Lead-2]); {
			s.Lead--
		}
	}
	return symbols
}

func leadsDeclaration(line string) bool {
	line = strings.TrimSpace(line)
	return slices.ContainsFunc([]string{"//", "/*", "*", "# ", "#[", "@"}, func(mark string) bool { return strings.HasPrefix(line, mark) })
}

func outlineGo(name string, source []byte) (symbols []Symbol, parsed bool) {
	if Language(name) != "go" {
		return nil, false
	}
	set := gotoken.NewFileSet()
	file, err := parser.ParseFile(set, name, source, parser.SkipObjectResolution)
	if err != nil { // a model's reply is often declarations with no package clause
		file, err = parser.ParseFile(set, name, "package p;"+strings.TrimPrefix(string(source), "\uFEFF"), parser.SkipObjectResolution)
	}
	if err != nil {
		return nil, false
	}
	line := func(at gotoken.Pos) int { return set.PositionFor(at, false).Line }
	add := func(name *ast.Ident, node ast.Node) *Symbol {
		symbols = append(symbols, Symbol{Name: name.Name, Start: line(node.Pos()), Head: line(node.Pos()), End: line(node.End() - 1)})
		return &symbols[len(symbols)-1]
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			s := add(n.Name, n)
			s.Func, s.Head = true, line(n.Type.End()-1)
			if n.Recv != nil && len(n.Recv.List) > 0 {
				for part := range ast.Preorder(n.Recv.List[0].Type) {
					if id, ok := part.(*ast.Ident); ok && s.Parent == "" {
						s.Parent = id.Name
					}
				}
			}
		case *ast.TypeSpec:
			add(n.Name, n)
		case *ast.ValueSpec:
			add(n.Names[0], n)
		default:
			return true
		}
		return false
	})
	return symbols, true
}

// form is one way to declare something. Its pattern's first group is the name.
type form struct {
	pattern *regexp.Regexp
	isFunc  bool
	// needsBlock rules out calls and prototypes, and outer rules out statements in a function.
	needsBlock, outer bool
}

var forms = sync.OnceValue(func() map[string][]form {
	re := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern) }
	const export, name = `(?:(?:export|default|declare|abstract|async|public|private|protected|static|readonly|override|get|set)\s+)*`, `([\pL_$#][\pL\pN_$]*)`
	const visible = `(?:pub(?:\([^)]*\))?\s+)?(?:(?:const|async|unsafe|default|extern(?: "+)?)\s+)*`
	cLike := []form{
		{pattern: re(`(?:[\w@]+\s+)*(?:class|interface|enum|record|struct|union|namespace)\s+` + name + `(?:\s*(?:[{<(:]|$)|\s+(?:extends|implements|permits|final)\b)`), needsBlock: true, outer: true},
		{pattern: re(`(?:[\w<>\[\],.?*&:@\s]*[\s*&:])?` + name + `\s*\(`), isFunc: true, needsBlock: true, outer: true},
	}
	return map[string][]form{
		"python": {
			{pattern: re(`(?:async\s+)?def\s+` + name), isFunc: true},
			{pattern: re(`class\s+` + name)},
			{pattern: re(`(_?[A-Z][A-Z\d_]+)\s*(?::[^=]+)?=`), outer: true},
		},
		"go": {
			{pattern: re(`func\s*(?:\([^)]*\)\s*)?` + name + `[(\[]`), isFunc: true},
			{pattern: re(`type\s+` + name), outer: true},
		},
		"javascript": {
			{pattern: re(`(?:module\.exports\s*=\s*)?` + export + `function[\s*]+` + name), isFunc: true, needsBlock: true},
			{pattern: re(export + `(?:class|interface|enum|namespace)\s+` + name), needsBlock: true},
			{pattern: re(export + `(?:(?:const|let|var)\s+)?(?:[\w$]+\.)*` + name + `\s*(?::[^=(]+=|[=:])\s*(?:async\s*)?(?:function\b|(?:<.*>)?\(.*\)[^=()]*=>|[\w$]+\s*=>|\($)`), isFunc: true},
			{pattern: re(`(?:it|test|describe)(?:\.\w+)*\(\s*("+)`), isFunc: true},
			{pattern: re(export + `\*?` + name + `\s*(?:<.*>)?\(`), isFunc: true, needsBlock: true},
			{pattern: re(export + `(?:const|let|var|type)\s+` + name + `[^=]*=(?:\s*[^\sr]|\s*$)`), outer: true},
		},
		"rust": {
			{pattern: re(visible + `fn\s+` + name), isFunc: true, needsBlock: true},
			{pattern: re(`macro_rules!\s*` + name), isFunc: true},
			{pattern: re(visible + `impl\b(?:<.*?>)?\s+(?:.*\bfor\s+)?[&\s]*(?:\w+::)*` + name), needsBlock: true},
			{pattern: re(visible + `(?:trait|mod)\s+` + name), needsBlock: true},
			{pattern: re(visible + `(?:struct|enum|union|static|const)\s+` + name), outer: true},
		},
		"java": cLike,
		"c":    cLike,
	}
})

var keywords = []string{"if", "for", "while", "switch", "catch", "return", "function", "with", "synchronized", "try", "else", "do", "sizeof", "defined"}

var goReceiver = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^func\s*\([^)\[]*?([\pL\pN_]+)\s*[)\[]`) })

func outlineMasked(lang string, masked, lines []string) (symbols []Symbol) {
	var open []Symbol
	for i, line := range masked {
		code := strings.TrimSpace(line)
		if code == "" || len(line) > maxLine {
			continue
		}
		for len(open) > 0 && open[len(open)-1].End <= i {
			open = open[:len(open)-1]
		}
		var parent Symbol
		if len(open) > 0 {
			parent = open[len(open)-1]
		}
		if len(open) >= maxDepth || i < parent.Head {
			continue
		}
		if s, ok := declared(lang, masked, i, lines[i], parent); ok {
			s.Parent, s.Depth = parent.Name, len(open)
			if receiver := goReceiver().FindStringSubmatch(code); receiver != nil && lang == "go" {
				s.Parent = receiver[1]
			}
			symbols, open = append(symbols, s), append(open, s)
		}
	}
	return symbols
}

// declared returns the symbol that starts on line i, if one does.
func declared(lang string, masked []string, i int, line string, parent Symbol) (Symbol, bool) {
	for _, f := range forms()[lang] {
		if f.outer && parent.Func {
			continue
		}
		found := f.pattern.FindStringSubmatchIndex(strings.TrimSpace(masked[i]))
		if found == nil {
			continue
		}
		margin := strings.Index(masked[i], strings.TrimSpace(masked[i]))
		s := Symbol{Name: strings.Trim(line[margin+found[2]:margin+found[3]], "'\"`"), Func: f.isFunc, Start: i + 1}
		if slices.Contains(keywords, s.Name) {
			break
		}
		block := true
		if lang == "python" {
			s.Head, s.End = indentedExtent(masked, i)
		} else {
			s.Head, s.End, block = bracedExtent(masked, i, lang == "javascript" || lang == "go")
		}
		if parent.End > 0 {
			s.Head, s.End = min(s.Head, parent.End), min(s.End, parent.End)
		}
		if block || !f.needsBlock {
			return s, true
		}
	}
	return Symbol{}, false
}
