package splice

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/maker/edit"
)

var (
	importLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:import [^({]*|import \{.*\} from .*|from \S+ import [^(]*|` +
			`use .*;|#include .*|const .* = require\(.*\);?)$`)
	})
	goImport = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:import |\s+)("[\w./-]+")$`) })
	// preamble matches the lines that must stay above any import.
	preamble = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:$|package |from __future__|#!|.use strict)`)
	})
)

// imports adds those of the block's imports that the file lacks, above its first line of code.
func (f *file) imports(block []string) (patches []lineEdit) {
	code := language.Code(f.Path, []byte(edit.Join(f.lines)))
	top := max(slices.IndexFunc(code, func(line string) bool { return !preamble().MatchString(line) }), 0)
	for top > 0 && code[top-1] == "" && strings.IndexAny(f.lines[top-1], "/#") == 0 &&
		!strings.HasPrefix(f.lines[top-1], "#!") {
		top-- // a comment stays with the code below it
	}

	for _, line := range block {
		if language.Outlined(f.Path) == "go" {
			patches = append(patches, f.importGo(line, edit.Join(block), top)...)
		} else if importLine().MatchString(line) && !slices.Contains(f.lines, line) {
			patches = append(patches, lineEdit{top, top, []string{line}})
		}
	}

	return patches
}

// importGo keeps to the file's import block, and leaves out what only an example would use.
func (f *file) importGo(line, block string, top int) []lineEdit {
	m := goImport().FindStringSubmatch(line)
	block, _, _ = strings.Cut(block, "\nfunc main()")
	if m == nil || strings.Contains(string(f.Source), m[1]) ||
		!strings.Contains(block, path.Base(strings.Trim(m[1], `"`))+".") {
		return nil
	}

	at := slices.Index(f.lines, "import (") + 1
	if at == 0 {
		return []lineEdit{{top, top, []string{"import " + m[1], ""}}}
	}

	for at < len(f.lines) && strings.HasPrefix(f.lines[at], "\t\"") && f.lines[at] < "\t"+m[1] {
		at++
	}

	return []lineEdit{{at, at, []string{"\t" + m[1]}}}
}
