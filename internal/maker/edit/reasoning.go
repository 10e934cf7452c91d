package edit

import (
	"regexp"
	"strings"
	"sync"
)

var reasoningTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^\\s*<(think|thinking|reasoning)>|^[^`]*?</(?:think|thinking|reasoning)>")
})

// Answer is a reply without its reasoning, in which any edit is only a draft.
// Inside a block, a tag is content.
func Answer(reply string) string {
	answer, _ := divide(reply)
	return answer
}

// Prose is what a reply says outside its reasoning, its code blocks and its SEARCH/REPLACE blocks.
func Prose(reply string) string {
	_, prose := divide(reply)
	return strings.TrimSpace(prose)
}

// divide returns a reply's answer, and those lines of the answer that are in no block.
func divide(reply string) (string, string) {
	var answer, prose strings.Builder
	var open fence
	inSearch := false
	for rest := strings.TrimPrefix(reply, bom); rest != ""; {
		line, after, ended := strings.Cut(rest, "\n")
		f, isFence := fenceOf(line)
		wasInBlock := inSearch || open.width > 0
		switch {
		case inSearch:
			inSearch = marker(line, '>', "REPLACE") == 0
		case open.width > 0:
			if isFence && f.char == open.char && f.width >= open.width && f.info == "" {
				open = fence{}
			}
		case isFence:
			open = f
		case marker(line, '<', "SEARCH") > 0:
			inSearch = true
		case strings.Contains(line, "<"):
			m := reasoningTag().FindStringSubmatch(line)
			if m != nil && m[1] != "" {
				_, rest, _ = strings.Cut(rest, "</"+m[1]+">")
				continue
			} else if m != nil && !opensWithObject(reply) { // the server's template opened the tag
				answer.Reset()
				prose.Reset()
				rest = rest[len(m[0]):]
				continue
			}
		}

		answer.WriteString(line)
		if ended {
			answer.WriteByte('\n')
		}
		if !wasInBlock && !inSearch && open.width == 0 {
			prose.WriteString(line + "\n")
		}
		rest = after
	}

	return answer.String(), prose.String()
}

// opensWithObject reports whether a reply starts with JSON. Reasoning never does, so a closing tag after it is a stray.
func opensWithObject(reply string) bool {
	return strings.HasPrefix(strings.TrimSpace(reply), "{")
}
