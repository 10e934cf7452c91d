package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/maker/edit"
	"github.com/belay/belay/internal/maker/state"
)

// intent is what a reply asks for. With no actions, the worker has stopped.
type intent struct {
	patch   json.RawMessage
	actions []action
	// fenced says that the actions were read from code blocks in prose.
	fenced       bool
	gaveUp       bool
	text, reason string
}

var errCutOff = errors.New(
	"the reply hit the output limit and was cut off. Send less at a time: one short command or one small edit")

var giveUp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?ms)^[ \t*#>`\"]*(?:GIVE[ _]UP\\b[*`]*:?|(?i:(?:I )?give[ _]up)[*`]*:)[*`]*(.*)")
})

// GaveUp reports whether a worker's last words give up, and why.
func GaveUp(words string) (reason string, ok bool) {
	match := giveUp().FindStringSubmatch(words)
	if match == nil {
		return "", false
	}
	return cmp.Or(text.Line(match[1], 400), "no reason was given"), true
}

// read understands a reply in any of the forms that models use, whichever was asked for. The error is for the model.
func (w *Worker) read(ctx context.Context, reply engine.Reply) (intent, error) {
	if reply.CutOff {
		return intent{}, errCutOff
	}
	if reply.Malformed != "" {
		return intent{}, errors.New("the server could not read that tool call, so nothing ran. " +
			"Make it again, with valid JSON arguments. The server said: " + reply.Malformed)
	}

	words := edit.Answer(reply.Text)
	found := transitions(words)
	switch {
	case w.memory.structured() && (len(found) != 1 || len(reply.ToolCalls) > 0):
		return intent{}, errors.New(`reply with exactly one valid JSON object: {"state_patch": {…}, "action": {…}}`)
	case len(found) == 1 && (w.memory.structured() || w.memory.asked || !w.Answers && opensWithJSON(words)):
		return w.readTransition(ctx, found[0], reply.ToolCalls)
	case len(reply.ToolCalls) > 0:
		return w.readToolCalls(ctx, reply.ToolCalls)
	case w.memory.asked && strings.Contains(words, `"state_patch"`):
		return intent{}, errors.New("that is not one valid JSON object; send it again")
	}

	return w.readProse(ctx, words)
}

func (w *Worker) readTransition(ctx context.Context, object string, calls []engine.ToolCall) (intent, error) {
	t, err := state.Parse([]byte(object))
	if err != nil {
		return intent{}, err
	}

	if len(calls) > 0 {
		parsed, err := w.readToolCalls(ctx, calls)
		parsed.patch = t.Patch
		return parsed, err
	}

	parsed := intent{patch: t.Patch}
	a, err := decodeArguments(string(t.Action))
	if err != nil {
		return parsed, errors.New(`"action" must be one object of strings, such as {"tool": "bash", "command": "ls"}`)
	}

	if a.Tool != "done" {
		act, err := w.action(ctx, a.Tool, a)
		parsed.actions = []action{act}
		return parsed, err
	}

	if w.Answers {
		return parsed, errors.New("give your answer in plain text")
	}

	parsed.gaveUp = a.GiveUp != ""
	parsed.reason = text.Line(a.GiveUp, 400)
	return parsed, nil
}

// readToolCalls reads tool calls. If one is invalid none runs, since the others may depend on it.
func (w *Worker) readToolCalls(ctx context.Context, calls []engine.ToolCall) (parsed intent, err error) {
	for _, call := range calls {
		if _, named := GaveUp(call.Name); named && len(calls) == 1 {
			reason := cmp.Or(gjson.Get(call.Arguments, "@values.0").Str, "no reason was given")
			return intent{gaveUp: true, reason: text.Line(reason, 400)}, nil
		}

		a, err := decodeArguments(call.Arguments)
		if err != nil {
			return parsed, err
		}

		act, err := w.action(ctx, call.Name, a)
		if err != nil {
			return parsed, err
		}
		parsed.actions = append(parsed.actions, act)
	}
	return parsed, nil
}

// readProse reads a reply that is only text. Edits come first, since a file's content may look like anything.
func (w *Worker) readProse(ctx context.Context, words string) (intent, error) {
	parsed := intent{text: strings.TrimSpace(words)}
	parsed.reason, parsed.gaveUp = GaveUp(words)
	if parsed.gaveUp && !strings.Contains(words, "```") && !strings.Contains(words, ">>> REPLACE") {
		return parsed, nil
	}

	editErr := edit.ErrNoEdit
	if w.Edits != NoEdits {
		var edits []edit.Edit
		var unnamed []string
		hints := w.hints(ctx)
		hints.Dropped = func(code string) { unnamed = append(unnamed, code) }

		edits, editErr = edit.Parse(words, hints)
		if editErr == nil {
			act := action{Tool: "edit", Edits: edits, Dropped: definitionsIn(unnamed, edits)}
			return intent{text: parsed.text, fenced: true, actions: []action{act}}, nil
		}
	}

	calls, attempted := textCalls(words)
	if len(calls) > 0 {
		return w.readToolCalls(ctx, calls)
	}
	if !attempted && (parsed.gaveUp || w.Answers && w.promptData().Native) {
		return parsed, nil
	}

	if edits := w.redefinitions(ctx, words); edits != nil {
		return intent{text: parsed.text, fenced: true, actions: []action{{Tool: "edit", Edits: edits}}}, nil
	}
	if attempted {
		return parsed, errors.New(
			"that tool call came as text and cannot be read; make it again, with valid JSON arguments")
	}

	if command, ok := fencedCommand(words); ok {
		act, err := w.bashAction(command)
		parsed.actions = []action{act}
		parsed.fenced = true
		return parsed, err
	}

	editExpected := w.Tree == w.checkedTree && !w.Answers || strings.Contains(words, "<<< SEARCH")
	if editExpected && !errors.Is(editErr, edit.ErrNoEdit) {
		parsed.actions = []action{{Tool: "edit", Refused: editErr.Error(), Reply: words}}
		parsed.fenced = true
	}

	return parsed, nil
}
