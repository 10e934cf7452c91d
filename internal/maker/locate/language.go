package locate

import (
	"path"
	"slices"
	"strings"
)

// Language names a source file's language as a code fence would, or is "" for any other file.
func Language(name string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		return "go"
	case ".py", ".pyi":
		return "python"
	case ".js", ".jsx", ".mjs", ".cjs":
		return "javascript"
	case ".ts", ".tsx", ".mts", ".cts":
		return "typescript"
	case ".rs":
		return "rust"
	case ".java":
		return "java"
	case ".c", ".h":
		return "c"
	case ".cc", ".cpp", ".cxx", ".hpp":
		return "cpp"
	}
	return ""
}

// family groups the languages whose files may call each other.
func family(name string) string {
	switch language := Language(name); language {
	case "typescript":
		return "javascript"
	case "cpp":
		return "c"
	default:
		return language
	}
}

// stem is a file's name up to its first dot. A package's entry file goes by its folder's name.
func stem(name string) string {
	base, _, _ := strings.Cut(path.Base(name), ".")
	if dir := path.Dir(name); dir != "." && slices.Contains([]string{"__init__", "index", "mod"}, base) {
		return path.Base(dir)
	}
	return base
}

// subject is what a test file is named after: "parser" for test_parser.py or ParserTest.java.
func subject(name string) string {
	return strings.Join(slices.DeleteFunc(words(stem(name)), isTestWord), "")
}

func isTestWord(word string) bool {
	return word == "test" || word == "tests" || word == "spec"
}

func isTest(name string) bool {
	parts := words(strings.TrimSuffix(path.Base(name), path.Ext(name)))
	if len(parts) > 0 && (isTestWord(parts[len(parts)-1]) && (len(parts) > 1 || parts[0] != "spec") || parts[0] == "test" || parts[0] == "conftest") {
		return true
	}
	return inFolder(name, "test", "tests", "__tests__", "testdata")
}

// isAside reports whether a file is of a kind that a fix seldom touches.
func isAside(name string) bool {
	return inFolder(name, "vendor", "node_modules", "third_party", "dist", "examples", "example", "docs", "doc", "benches", "benchmark", "benchmarks", "fuzz") ||
		strings.HasSuffix(name, ".min.js") || strings.HasSuffix(name, ".d.ts") || strings.HasSuffix(name, ".pyi") || strings.HasSuffix(name, ".pb.go")
}

func inFolder(name string, folders ...string) bool {
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		if slices.Contains(folders, part) {
			return true
		}
	}
	return false
}
