package runner

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay/belay/internal/host/text"
)

// project is a folder of a checkout, ignored files included.
type project struct {
	fsys fs.FS
	dir  string
}

// Detect guesses the command that runs the tests, from the folder where the
// user stands, and says what it went by. It returns "" if it finds nothing.
// Give it the checkout and not a snapshot, which has no virtual environment.
func Detect(fsys fs.FS, subdir string) (command, why string) {
	p := project{fsys, path.Clean(subdir)}
	for _, detect := range []func() (string, string){p.makefile, p.node, p.compiled, p.python, p.enclosing} {
		if command, why = detect(); command != "" {
			break
		}
	}
	return command, why
}

// first is the first of these patterns' matches in the folder, or "".
func (p project) first(patterns ...string) string {
	dir, err := fs.Sub(p.fsys, p.dir)
	if err != nil {
		return ""
	}
	for _, glob := range patterns {
		if found, _ := fs.Glob(dir, glob); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

// above is first, for the folder and then each above it. The path is from the folder.
func (p project) above(patterns ...string) string {
	for up := ""; ; up += "../" {
		if found := p.first(patterns...); found != "" {
			return up + found
		}
		if p.dir == "." {
			return ""
		}
		p.dir = path.Dir(p.dir)
	}
}

func (p project) read(name string) string {
	return text.Decode([]byte(readSource(p.fsys, path.Join(p.dir, name))))
}

var makeTarget = pattern(`(?m)^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *::?(?:[^=:]|$)`)

func (p project) makefile() (command, why string) {
	if name := p.first("GNUmakefile", "makefile", "Makefile"); name != "" && makeTarget().MatchString(p.read(name)) {
		return "make test", name + " has a test target"
	}
	return "", ""
}

func (p project) node() (command, why string) {
	script := gjson.Get(p.read("package.json"), "scripts.test").Str
	if script == "" || strings.Contains(script, "no test specified") {
		return "", ""
	}
	const has = "package.json has a test script"
	commands := map[string]string{"pnpm": "pnpm test", "yarn": "yarn test", "bun": "bun run test", "npm": "npm test"}
	if named, _, _ := strings.Cut(gjson.Get(p.read("package.json"), "packageManager").Str, "@"); commands[named] != "" {
		return commands[named], has + " and names " + named
	}
	lock := path.Base(p.above("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"))
	if manager := lock[:strings.IndexAny(lock, "-.")]; commands[manager] != "" {
		return commands[manager], has + ", and there is a " + lock
	}
	return "npm test", has
}

func (p project) compiled() (command, why string) {
	manifest := p.first("go.mod", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
	why = "there is a " + manifest
	switch manifest {
	case "":
		return "", ""
	case "go.mod":
		return "go test ./...", why
	case "Cargo.toml":
		if strings.Contains(p.read(manifest), "[workspace]") {
			return "cargo test --workspace", "Cargo.toml is a workspace"
		}
		return "cargo test", why
	case "pom.xml":
		return p.wrapped("mvnw", "mvn") + " -B test", why
	}
	// Gradle would otherwise call the tests up to date, and write no report.
	return p.wrapped("gradlew", "gradle") + " cleanTest test --no-build-cache", why
}

// wrapped prefers the project's own wrapper script to the tool.
func (p project) wrapped(wrapper, tool string) string {
	switch found := p.above(wrapper); found {
	case "":
		return tool
	case wrapper:
		return "./" + wrapper
	default:
		return found
	}
}

func (p project) python() (command, why string) {
	files := []string{"pytest.ini", "pytest.toml", "conftest.py", "test_*.py", "*_test.py", "tests/test_*.py", "tests/*_test.py", "test/test_*.py", "tests/*/test_*.py", "*/tests/test_*.py"}
	for _, manifest := range []string{"pyproject.toml", "setup.cfg", "tox.ini"} {
		if strings.Contains(p.read(manifest), "pytest") {
			files = slices.Insert(files, 0, manifest)
		}
	}
	found := p.first(files...)
	if found == "" {
		return "", ""
	}
	why = "there is a " + found
	if venv := p.above(".venv/pyvenv.cfg", "venv/pyvenv.cfg"); venv != "" {
		return path.Dir(venv) + "/bin/python -m pytest", why + " and a virtual environment"
	}
	switch lock := path.Base(p.above("uv.lock", "poetry.lock")); lock {
	case "uv.lock", "poetry.lock":
		return strings.TrimSuffix(lock, ".lock") + " run pytest", why + " and a " + lock
	}
	return "python3 -m pytest", why
}

// enclosing serves a folder inside a Go module or a crate.
func (p project) enclosing() (command, why string) {
	switch manifest := p.above("go.mod", "Cargo.toml"); path.Base(manifest) {
	case "go.mod":
		return "go test ./...", "there is a " + manifest
	case "Cargo.toml":
		return "cargo test", "there is a " + manifest
	}
	return "", ""
}
