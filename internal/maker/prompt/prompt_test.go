package prompt

import (
	"testing"
	"testing/fstest"
)

var render = From(fstest.MapFS{"prompts/ask.tmpl": {Data: []byte("{{fence .diff}}\n")}})

func TestQuotedTextCannotCloseItsFence(t *testing.T) {
	if got := render("ask", map[string]string{"diff": "a\n````\nb\n"}); got != "``````\na\n````\nb\n``````" {
		t.Error(got)
	}
}

func TestAMissingVariableGivesNoPrompt(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the prompt was rendered")
		}
	}()
	render("ask", map[string]string{})
}
