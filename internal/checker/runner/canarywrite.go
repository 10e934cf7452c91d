package runner

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// writer adds tests to one file. They go after the file's own tests, so that
// they run once the code under test has, and so that no line above them moves.
type writer struct {
	// before and after are the file on each side of the new tests.
	before, after string
	// stem starts each name. It is a real test's, so that a filter which takes that test takes these.
	stem string
	// qualifier makes a name into what the runner's filter takes.
	qualifier string
	test      func(name, body string) string
	// bareBefore and bareAfter are the least that the new tests need around them.
	bareBefore, bareAfter string
}

func (w writer) bare() writer {
	w.before, w.after = w.bareBefore, w.bareAfter
	return w
}

func (w writer) write(birds []bird) string {
	var tests strings.Builder
	for _, b := range birds {
		tests.WriteString(w.test(b.name, b.body))
	}
	added := tests.String()
	if !strings.HasSuffix(w.before, "\n") && w.before != "" {
		added = "\n" + added
	}
	if strings.Contains(w.before, "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return w.before + added + w.after
}

// writerFor reports false if the file has no place for a test.
func writerFor(spot Spot, content string) (writer, bool) {
	switch languageOf(spot.File) {
	case "go":
		return goWriter(content)
	case "python":
		return pythonWriter(spot, content)
	case "js":
		return jsWriter(content)
	case "rust":
		return rustWriter(spot, content)
	case "java":
		return javaWriter(spot, content)
	}
	return writer{}, false
}

var (
	goTestFunc   = pattern(`(?m)^func (Test\w*)\(\w+ \*testing\.T\)`)
	goPackage    = pattern(`(?m)^package \w+`)
	pythonTest   = pattern(`(?m)^\s*(?:async )?def (test\w*)\(`)
	pythonClass  = pattern(`(?m)^class (\w+)\([^)]*TestCase\)`)
	pythonNames  = pattern(`(?m)^class (\w+)|^([ \t]*)(?:async )?def (test\w*)\(`)
	pythonMain   = pattern(`(?m)^if __name__ ?==`)
	jsTest       = pattern(`(?m)^\s*(?:await )?(test|it)(?:\.\w+)?\(`)
	jsSuite      = pattern(`(?m)^describe\(`)
	jsImport     = pattern(`(?m)^(?:import|const|var|let)\b[^;'"]*['"](?:node:test|vitest|@jest/globals)['"]\)?;?`)
	nodeImport   = pattern(`\b(from|require)[\s(]*['"]node:test['"]`)
	rustTestAttr = `(?m)^([ \t]*)#\[(?:\w+::)?test\b.*\n(?:[ \t]*#\[.*\n)*[ \t]*(?:pub )?(?:async )?fn (%s)\(`
	javaTest     = pattern(`(?m)^\s*(@(?:[\w.]+\.)?Test)\b`)
	javaHeader   = pattern(`(?m)^(?:package [\w.]+|import [\w.]*(?:junit|testng)[\w.]*\.(?:Test|\*));`)
	identifier   = pattern(`^\w*`)
)

func goWriter(content string) (writer, bool) {
	m := goTestFunc().FindStringSubmatch(content)
	clause, stem := goPackage().FindString(content), "Test"
	switch {
	case m != nil:
		stem = m[1]
	case !strings.Contains(content, "// Output:"):
		return writer{}, false
	case !strings.Contains(content, `"testing"`): // a file of examples
		content = goPackage().ReplaceAllString(content, `$0; import "testing"`)
	}
	return writer{before: content, stem: stem + "X", bareBefore: clause + "\n\nimport \"testing\"\n",
		test: func(name, body string) string {
			return fmt.Sprintf("\nfunc %s(t *testing.T) {\n\t%s\n}\n", name, body)
		}}, true
}

func pythonWriter(spot Spot, content string) (writer, bool) {
	m := pythonTest().FindStringSubmatch(content)
	if m == nil {
		return writer{}, false
	}
	w := writer{before: content, stem: m[1] + "_"}
	if at := pythonMain().FindStringIndex(content); at != nil {
		w.before, w.after = content[:at[0]], content[at[0]:]
		w.bareAfter = "\n\nif __name__ == \"__main__\":\n    __import__(\"unittest\").main()\n"
	}
	class, method, inClass := strings.Cut(spot.Beside, "::")
	if !inClass {
		class, method = "", class
	}
	if name := identifier().FindString(method); strings.HasPrefix(name, "test") {
		w.stem = name + "_"
	}
	found := pythonClass().FindStringSubmatch(content)
	switch {
	case found != nil && (class == "" || !strings.Contains(content, "\nclass "+class)):
		class = found[1]
	case found == nil && !strings.Contains(content, "self.assert"):
		w.bareBefore = pythonOutline(content, "")
		w.test = func(name, body string) string { return fmt.Sprintf("\n\ndef %s() -> None:\n    %s\n", name, body) }
		return w, true
	case class == "":
		return writer{}, false
	}
	// The tests join the file's own class, to meet whatever it inherits.
	w.qualifier = class + "::"
	w.bareBefore = "import unittest\n" + pythonOutline(content, "(unittest.TestCase)")
	w.test = func(name, body string) string {
		return fmt.Sprintf("\n\ndef %[1]s(self):  # type: ignore\n    %[2]s\n\n\n%[3]s.%[1]s = %[1]s  # type: ignore\ndel %[1]s\n", name, body, class)
	}
	return w, true
}

// pythonOutline keeps a file's tests as empty ones, since a command that names a missing test runs none.
func pythonOutline(content, parent string) string {
	var outline strings.Builder
	inClass := false
	for _, m := range pythonNames().FindAllStringSubmatch(content, -1) {
		switch class, indent, test := m[1], m[2], m[3]; {
		case class != "":
			fmt.Fprintf(&outline, "class %s%s:\n    pass\n", class, parent)
			inClass = true
		case indent == "":
			fmt.Fprintf(&outline, "def %s():\n    pass\n", test)
			inClass = false
		case inClass:
			fmt.Fprintf(&outline, "    def %s(self):\n        pass\n", test)
		}
	}
	return outline.String()
}

func jsWriter(content string) (writer, bool) {
	m := jsTest().FindStringSubmatch(content)
	if m == nil {
		return nodeWriter(content)
	}
	format := "\n" + m[1] + "(\"%s\", () => {\n  %s\n});\n"
	if jsSuite().MatchString(content) { // Mocha runs a file's bare tests before its suites
		format = "\ndescribe(\"%[1]s\", () => {\n  " + m[1] + "(\"%[1]s\", () => {\n    %[2]s\n  });\n});\n"
	}
	return writer{before: content, bareBefore: strings.Join(jsImport().FindAllString(content, -1), "\n"),
		test: func(name, body string) string { return fmt.Sprintf(format, name, body) }}, true
}

// nodeWriter is for a file that has node:test under a name of its own. Each test fetches the module for itself.
func nodeWriter(content string) (writer, bool) {
	m := nodeImport().FindStringSubmatch(content)
	if m == nil {
		return writer{}, false
	}
	format := "\nrequire(\"node:test\")(\"%s\", () => {\n  %s\n});\n"
	if m[1] == "from" {
		format = "\nimport test_%[1]s from \"node:test\";\ntest_%[1]s(\"%[1]s\", () => {\n  %[2]s\n});\n"
	}
	return writer{before: content, test: func(name, body string) string { return fmt.Sprintf(format, name, body) }}, true
}

// rustWriter puts the tests in the same module as a real one, where the same macros are in scope.
func rustWriter(spot Spot, content string) (writer, bool) {
	at := strings.LastIndexByte(spot.Beside, ':') + 1
	name := regexp.QuoteMeta(spot.Beside[at:])
	if name == "" {
		name = `\w+`
	}
	m := regexp.MustCompile(fmt.Sprintf(rustTestAttr, name)).FindStringSubmatchIndex(content)
	if m == nil {
		return writer{}, false
	}
	// Formatted code closes a function at the indentation that opened it.
	indent, rest := content[m[2]:m[3]], content[m[1]:]
	end := regexp.MustCompile(`\A.*\}\r?\n|(?m)^` + indent + `\}\r?(\n|\z)`).FindStringIndex(rest)
	if end == nil {
		return writer{}, false
	}
	return writer{before: content[:m[1]+end[1]], after: rest[end[1]:], stem: content[m[4]:m[5]] + "_", qualifier: spot.Beside[:at],
		test: func(name, body string) string {
			return fmt.Sprintf("\n%[1]s#[test]\n%[1]sfn %[2]s() {\n%[1]s    %[3]s\n%[1]s}\n", indent, name, body)
		}}, true
}

func javaWriter(spot Spot, content string) (writer, bool) {
	class := strings.TrimSuffix(path.Base(spot.File), ".java")
	start := regexp.MustCompile(`\bclass ` + regexp.QuoteMeta(class) + `\b`).FindStringIndex(content)
	if start == nil {
		return writer{}, false
	}
	end := strings.Index(content[start[0]:], "\n}") + 1
	if end == 0 {
		end = strings.LastIndexByte(content[start[0]:], '}')
	}
	annotation, parent := "", " extends junit.framework.TestCase"
	if m := javaTest().FindStringSubmatch(content); m != nil {
		annotation, parent = "    "+m[1]+"\n", ""
	} else if strings.Contains(content, "org.junit.jupiter") {
		annotation, parent = "    @org.junit.jupiter.api.Test\n", ""
	}
	if end < 0 {
		return writer{}, false
	}
	stem := identifier().FindString(spot.Beside)
	if stem == "" || stem[0] <= '9' {
		stem = "test"
	}
	return writer{before: content[:start[0]+end], after: content[start[0]+end:], stem: stem + "X", qualifier: class + "#",
		bareBefore: strings.Join(javaHeader().FindAllString(content, -1), "\n") + "\n\npublic class " + class + parent + " {\n", bareAfter: "}\n",
		test: func(name, body string) string {
			return fmt.Sprintf("\n%s    public void %s() {\n        %s\n    }\n", annotation, name, body)
		}}, true
}
