package runner

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
	mathrand "math/rand/v2"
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
	for _, a := range assertions()[language] {
		if m := a.Uses.FindStringSubmatch(content); m != nil {
			spot.Assertions = append(spot.Assertions, strings.ReplaceAll(a.Body, "$1", m[len(m)-1]))
		}
	}
	if _, ok := writerFor(spot, content); !ok {
		return false
	}
	// A trial leaves out an unbuilt file's fixtures, which might fail a decoy. Go and Rust have none.
	spot.Decoy = len(spot.Unbuilt) == 0 || language == "go" || language == "rust"
	c.Spots = append(c.Spots, spot)
	return true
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

// Planted is a canary with its names and values drawn.
type Planted struct {
	// Files are to be laid over the tree. A nil content deletes the file.
	Files map[string][]byte
	birds []bird
	trial bool
	// lost is a file that no longer has a place for its canary.
	lost string
}

// bird is one added test.
type bird struct {
	spot      *Spot
	assertion string
	decoy     bool
	// name is the function's or the test's own, and selector what its runner's filter takes.
	name, selector, body string
}

// Plant writes the canary into a candidate's files.
func (c Canary) Plant(candidate fs.FS) *Planted { return c.plant(candidate, false) }

// Trial writes the canary into the base, to learn from Result.Heard which part
// of it the command collects. A file that does not build gives way to a bare one.
func (c Canary) Trial(base fs.FS) *Planted { return c.plant(base, true) }

func (c Canary) plant(tree fs.FS, trial bool) *Planted {
	p := &Planted{Files: map[string][]byte{}, trial: trial}
	for _, spot := range c.Spots {
		w, ok := writerFor(spot, readSource(tree, spot.File))
		if !ok {
			p.lost = spot.File
			continue
		}
		bodies := spot.Assertions
		if trial && len(spot.Unbuilt) > 0 {
			for _, file := range spot.Unbuilt {
				if _, planted := p.Files[file]; !planted {
					p.Files[file] = nil
				}
			}
			w, bodies = w.bare(), bodies[len(bodies)-1:]
		}
		birds := hatch(&spot, bodies, w)
		p.birds = append(p.birds, birds...)
		p.Files[spot.File] = []byte(w.write(birds))
	}
	return p
}

func hatch(spot *Spot, bodies []string, w writer) (birds []bird) {
	for _, body := range bodies {
		birds = append(birds, bird{assertion: body})
	}
	if spot.Decoy {
		birds = slices.Insert(birds, mathrand.IntN(len(birds)+1), bird{assertion: bodies[mathrand.IntN(len(bodies))], decoy: true})
	}
	for i := range birds {
		b := &birds[i]
		x := 100 + mathrand.IntN(400)
		y := x + 1 + mathrand.IntN(400)
		if b.decoy {
			y = x
		}
		b.spot, b.name = spot, w.stem+strings.ToLower(rand.Text()[:10])
		b.selector = w.qualifier + b.name
		b.body = strings.NewReplacer("{a}", strconv.Itoa(x), "{b}", strconv.Itoa(y)).Replace(b.assertion)
	}
	return birds
}

// listen takes the added tests out of a result, and says how they fared.
func (p *Planted) listen(r *Result) {
	if p.lost != "" {
		r.Silent = "the test that the canary stands beside is gone from " + p.lost
	}
	heard := map[*Spot]*Spot{}
	var order []*Spot
	for _, b := range p.birds {
		if heard[b.spot] == nil {
			heard[b.spot] = &Spot{File: b.spot.File, Beside: b.spot.Beside, Unbuilt: b.spot.Unbuilt}
			order = append(order, heard[b.spot])
		}
		switch status := b.take(r); {
		case b.decoy && status == Failed:
			r.Silent = cmp.Or(r.Silent, "a test added to "+b.spot.File+" that must pass was reported as failed")
		case b.decoy:
			heard[b.spot].Decoy = status == Passed
		case status != Failed:
			r.Silent = cmp.Or(r.Silent, fmt.Sprintf("a test added to %s that must fail (%s) %s", b.spot.File, strings.Join(strings.Fields(b.body), " "),
				map[Status]string{Passed: "passed", Skipped: "was skipped", Missing: "never ran"}[status]))
		case len(b.spot.Unbuilt) > 0: // the bare file tried the place, for all of its assertions
			heard[b.spot].Assertions = b.spot.Assertions
		default:
			heard[b.spot].Assertions = append(heard[b.spot].Assertions, b.assertion)
		}
	}
	for _, spot := range order {
		if len(spot.Assertions) > 0 {
			r.Heard.Spots = append(r.Heard.Spots, *spot)
		}
	}
}

// take removes a bird's results, of which inheritance or parameters can make several. One that passed decides.
func (b bird) take(r *Result) (status Status) {
	for id, t := range r.Tests {
		if strings.Contains(t.Name, b.name) {
			delete(r.Tests, id)
			if status == Missing || t.Status == Passed || status == Skipped {
				status = t.Status
			}
		}
	}
	return status
}
