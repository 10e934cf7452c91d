package agent

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/engine"
)

// maxTries bounds the false starts in one reply, so that reading it takes linear time.
const maxTries = 64

// objects returns the outermost JSON objects in a text.
func objects(text string) (found []gjson.Result) {
	for failed := 0; failed < maxTries; {
		start := patterns().object.FindStringIndex(text)
		if start == nil {
			break
		}

		var raw json.RawMessage
		text = text[start[0]:]
		if json.NewDecoder(strings.NewReader(text)).Decode(&raw) != nil {
			text = text[1:]
			failed++
			continue
		}

		found = append(found, gjson.ParseBytes(raw))
		text = text[len(raw):]
	}
	return found
}

// transitions returns the objects in a text that are meant as transitions.
func transitions(text string) (found []string) {
	for _, object := range objects(text) {
		if object.Get("state_patch").Exists() || object.Get("action.tool").Exists() {
			found = append(found, object.Raw)
		}
	}
	return found
}

func opensWithJSON(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(strings.TrimLeft(text, "` \n"), "json")), "{")
}

// replyPatterns find the actions in a reply that came as text.
type replyPatterns struct {
	object, function, parameter, attempt, shell, fenceEnd *regexp.Regexp
	// pythonCall matches the start of a call that is written as a Python dictionary.
	pythonCall, pythonString *regexp.Regexp
	// bareCall matches a line with a tool's name and then its arguments.
	bareCall *regexp.Regexp
}

var patterns = sync.OnceValue(func() (p replyPatterns) {
	p.object = regexp.MustCompile(`\{\s*"`)
	p.function = regexp.MustCompile(`(?s)<(?:function=|invoke name=")([\w.-]+)"?>(.*?)</(?:function|invoke)>`)
	p.parameter = regexp.MustCompile(`(?s)<parameter(?:=| name=")(\w+)"?>\n?(.*?)\n?</parameter>`)
	p.attempt = regexp.MustCompile(
		`<tool_call>|<function=|<invoke name=|\[TOOL_CALLS\]|["'](?:name|tool)["']\s*:\s*["'](?:bash|edit)["']`)
	p.pythonCall = regexp.MustCompile(`\{\s*'name'\s*:\s*'(?:bash|edit)'`)
	p.pythonString = regexp.MustCompile(`'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"`)
	p.bareCall = regexp.MustCompile(`(?m)^(bash|edit)[ \t]*(\{".*\})[ \t]*$`)
	p.shell = regexp.MustCompile("(?mi)^[ \t]*`{3,}[ \t]*(?:bash|sh|shell)[ \t]*\n")
	p.fenceEnd = regexp.MustCompile("(?m)`{3,}[ \t]*$")
	return p
})

// textCalls recovers tool calls that a server passed on as text, in the JSON
// and XML forms of common chat templates. attempted says that the text is meant as one.
func textCalls(text string) (calls []engine.ToolCall, attempted bool) {
	for _, function := range patterns().function.FindAllStringSubmatch(text, -1) {
		arguments := function[2]
		if parameters := patterns().parameter.FindAllStringSubmatch(arguments, -1); parameters != nil {
			named := map[string]string{}
			for _, parameter := range parameters {
				named[parameter[1]] = parameter[2]
			}
			encoded, _ := json.Marshal(named) // a map of strings always encodes
			arguments = string(encoded)
		}

		calls = append(calls, engine.ToolCall{Name: function[1], Arguments: arguments})
	}

	for _, call := range patterns().bareCall.FindAllStringSubmatch(text, -1) {
		calls = append(calls, engine.ToolCall{Name: call[1], Arguments: call[2]})
	}

	if calls != nil {
		return calls, true
	}

	for _, object := range objects(pythonAsJSON(text)) {
		for _, wrapper := range []string{"function", "action"} {
			if inner := object.Get(wrapper); inner.IsObject() {
				object = inner
			}
		}

		name := cmp.Or(object.Get("name").Str, object.Get("tool").Str, object.Get("action").Str,
			toolTaking(object.Get("arguments")))

		// String gives an object's own text, or the text in a string that holds one.
		arguments := cmp.Or(object.Get("arguments").String(), object.Get("parameters").String(),
			object.Get("input").String())
		if name == "bash" || name == "edit" || name != "" && object.Get("arguments").Exists() {
			calls = append(calls, engine.ToolCall{Name: name, Arguments: cmp.Or(arguments, object.Raw)})
		}
	}

	// A model may announce a call in its prose, and then make it.
	return slices.CompactFunc(calls, sameCall), patterns().attempt.MatchString(text)
}

func sameCall(a, b engine.ToolCall) bool {
	compact := func(call engine.ToolCall) string { return gjson.Get(call.Arguments, "@ugly").Raw }

	return a.Name == b.Name && compact(a) == compact(b)
}

// pythonAsJSON gives a call in Python's notation JSON's quotes. Some chat templates teach models that notation.
func pythonAsJSON(text string) string {
	start := patterns().pythonCall.FindStringIndex(text)
	if start == nil || len(objects(text)) > 0 {
		return text
	}

	requote := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`)

	return patterns().pythonString.ReplaceAllStringFunc(text[start[0]:], func(literal string) string {
		return `"` + requote.Replace(literal[1:len(literal)-1]) + `"`
	})
}

// toolTaking names the tool that alone takes these arguments, for a call that leaves its name out.
func toolTaking(arguments gjson.Result) string {
	switch {
	case arguments.Get("command").Exists():
		return "bash"
	case arguments.Get("path").Exists() && (arguments.Get("replace").Exists() || arguments.Get("content").Exists()):
		return "edit"
	}

	return ""
}

// fencedCommand returns the first shell block of a text. The block ends at the
// first fence that leaves a whole script, since a here-document may hold fences.
func fencedCommand(text string) (string, bool) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	start := patterns().shell.FindStringIndex(text)
	if start == nil {
		return "", false
	}

	text = text[start[1]:]
	ends := patterns().fenceEnd.FindAllStringIndex(text, maxTries)
	if ends == nil {
		return "", false
	}

	end := ends[0]
	for _, candidate := range ends {
		if _, err := syntax.NewParser().Parse(strings.NewReader(text[:candidate[0]]), ""); err == nil {
			end = candidate
			break
		}
	}

	return strings.TrimPrefix(strings.TrimSpace(text[:end[0]]), "$ "), true
}
