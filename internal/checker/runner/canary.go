package runner

import (
	_ "embed"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// maxSpots bounds the files that get a canary.
const maxSpots = 8

// Canary says where tests that must fail can be added, and in which
// assertions. It holds no secret: names and values are drawn at each planting.
type Canary struct {
	Spots []Spot `json:"spots,omitempty"`
}

// Spot is a test file that takes a canary.
type Spot struct {
	File string `json:"file"`
	// Beside names a test in the file, whose class or module the canary shares.
	Beside string `json:"beside,omitempty"`
	// Assertions are the bodies of the tests to add, with {a} and {b} for two numbers.
	Assertions []string `json:"assertions"`
	// Decoy adds a test that looks the same and must pass, so that failing every new test is no way out.
	Decoy bool `json:"decoy,omitempty"`
	// Unbuilt lists the test files that do not build on the base, and that a trial leaves out.
	Unbuilt []string `json:"unbuilt,omitempty"`
}

// Empty reports whether there is no canary.
func (c Canary) Empty() bool { return len(c.Spots) == 0 }

//go:embed assertions.toml
var assertionsTOML []byte

type assertion struct {
	Uses *regexp.Regexp
	Body string
}

var assertions = sync.OnceValue(func() map[string][]assertion { return mustDecode[map[string][]assertion](assertionsTOML) })

// Place chooses spots in the base: the files of the red tests and those that
// do not build, or else files with tests that pass. Trial shows which of them work.
func Place(base fs.FS, result Result, red []string) Canary {
	var c Canary
	for _, id := range red {
		c.consider(base, Spot{File: result.Tests[id].File, Beside: result.Tests[id].Name})
	}
	for _, b := range result.BuildErrors {
		for _, file := range slices.Concat([]string{b.File}, b.Files) {
			if slices.Contains(b.Files, file) && c.consider(base, Spot{File: file, Unbuilt: b.Files}) {
				break
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(result.Tests)) {
		if t := result.Tests[id]; c.Empty() && t.Status == Passed {
			c.consider(base, Spot{File: t.File, Beside: t.Name})
		}
	}
	return c
}

func (c *Canary) consider(base fs.FS, spot Spot) bool {
	language := languageOf(spot.File)
	if language == "" || len(c.Spots) == maxSpots || slices.ContainsFunc(c.Spots, func(s Spot) bool { return s.File == spot.File }) {
		return false
	}
	content := readSource(base, spot.File)
	spot.Assertions = assertionsIn(language, content)
	if _, ok := writerFor(spot, content); !ok {
		return false
	}
	// A trial leaves out an unbuilt file's fixtures, which might fail a decoy. Go and Rust have none.
	spot.Decoy = len(spot.Unbuilt) == 0 || language == "go" || language == "rust"
	c.Spots = append(c.Spots, spot)
	return true
}

// assertionsIn gives a body for each assertion that a file uses, and last one in the bare language.
func assertionsIn(language, content string) (bodies []string) {
	for _, a := range assertions()[language] {
		for _, m := range a.Uses.FindAllStringSubmatch(content, -1) {
			if body := strings.ReplaceAll(a.Body, "$1", m[len(m)-1]); !slices.Contains(bodies, body) {
				bodies = append(bodies, body)
			}
		}
	}
	return bodies
}

func withNumbers(body string, a, b int) string {
	return strings.NewReplacer("{a}", strconv.Itoa(a), "{b}", strconv.Itoa(b)).Replace(body)
}

func languageOf(file string) string {
	switch ext := path.Ext(file); ext {
	case ".go", ".java":
		return ext[1:]
	case ".py":
		return "python"
	case ".rs":
		return "rust"
	case ".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts":
		return "js"
	}
	return ""
}
