package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/policy"
)

// result is what an action gave, as the journal keeps it.
type result struct {
	Status string `json:"status"`
	Output string `json:"output,omitempty"`
	// Refused says that an edit was not applied.
	Refused bool `json:"refused,omitempty"`
	// Cut says that there was more output than the worker was shown.
	Cut bool `json:"cut,omitempty"`
	// Skills is the path in the skill tree after the action.
	Skills []string `json:"skills,omitempty"`
}

// act performs one action, or takes its result from the journal, and applies the escalation rule.
func (w *Worker) act(ctx context.Context, a action) (Stop, error) {
	limits := w.job.Limits
	if w.Answers && limits.Steps > 0 && w.steps >= limits.Steps {
		return Stop{Rule: policy.RuleCeiling, Reason: "no answer came within " + text.Count(limits.Steps, "step")}, nil
	}

	w.steps++
	before := w.Tree
	inView := w.memory.inView()
	r, err := w.journalled(ctx, a)
	if err != nil {
		return Stop{}, err
	}

	fingerprint := w.fingerprint(a, before, r)
	if err := w.updateObserved(ctx, a, before, &r); err != nil {
		return Stop{}, err
	}
	if err := w.noteDropped(ctx, a, &r); err != nil {
		return Stop{}, err
	}
	if r.Cut {
		r.Status += w.widenRetrieval()
	}
	if w.Answers && w.steps == limits.Steps {
		r.Status += "\n" + render("last call", nil)
	}

	w.memory.addObservation(w.state, w.observe(a.Tool, r.Status, r.Output))
	w.memory.markInView(fingerprint)
	w.acted = w.acted || !r.Refused

	// Under state, a result that is no longer in view may be fetched again. With unchanged notes, though, the worker
	// is going round in circles.
	repeated := slices.Contains(inView, fingerprint) ||
		w.memory.mode == maker.State && w.actions.Repeats(fingerprint+fmt.Sprint(w.state.Notes))
	if a.Tool == "edit" && !r.Refused {
		w.edits.Progress()
	}

	switch {
	case w.Answers:
		return Stop{}, nil
	case repeated:
		reason := "the worker repeated an action, with the same result: " + a.summary()
		return Stop{Rule: policy.RuleRepeated, Reason: reason}, nil
	case r.Refused && w.edits.Fail("edit"):
		reason := fmt.Sprintf("%d edits in a row were refused; the last: %s",
			policy.SameFailureLimit, text.Line(r.Output, 200))
		return Stop{Rule: policy.RuleSameFailure, Reason: reason}, nil
	case limits.Paths > 0 && len(w.changed) > limits.Paths:
		reason := "the worker changed more than " + text.Count(limits.Paths, "file")
		return Stop{Rule: policy.RuleCeiling, Reason: reason}, nil
	case w.steps == limits.Steps:
		reason := "the limit of " + text.Count(limits.Steps, "step") + " was reached"
		return Stop{Rule: policy.RuleCeiling, Reason: reason}, nil
	}

	return Stop{}, nil
}

// journalled runs an action unless the journal has it, and moves the worker to the tree and the skill that it left.
func (w *Worker) journalled(ctx context.Context, a action) (r result, err error) {
	step, err := w.job.Journal.Step(fmt.Sprintf("%s/action%d", w.Key, w.steps), func() (maker.Step, error) {
		perform := w.bash
		if a.Tool == "edit" {
			perform = w.edit
		}

		r, tree, err := perform(ctx, a)
		if err != nil {
			return maker.Step{}, err
		}
		if w.Guide != nil {
			r.Skills = w.Guide.Path()
		}

		encoded, err := json.Marshal(r)
		return maker.Step{Kind: a.Tool, Sample: w.Sample, Summary: a.summary() + " (" + text.Line(r.Status, 40) + ")",
			Tree: tree, Result: string(encoded)}, err
	})

	if err != nil {
		return r, err
	}

	w.Tree = step.Tree
	if err := json.Unmarshal([]byte(step.Result), &r); err != nil {
		return r, err
	}

	return r, Retrace(w.Guide, r.Skills)
}

// updateObserved brings belay's part of the state up to date, and warns of a change that the checker would refuse.
func (w *Worker) updateObserved(ctx context.Context, a action, before workspace.Tree, r *result) error {
	summary := a.summary() + " (" + text.Line(r.Status, 24) + ")"
	if w.Tree != before {
		changes, err := w.job.Repo.Changes(ctx, w.job.Start, w.Tree)
		if err != nil {
			return err
		}

		w.changed = nil
		for _, change := range changes {
			w.changed = append(w.changed, change.Path)
		}

		w.rewritten, err = w.rewrittenTests(ctx, w.Tree, w.changed)
		if err != nil {
			return err
		}
		r.Status += w.tamperWarning()
	}

	w.state = w.state.Acted(len(w.observations), summary, w.changed)
	if len(r.Skills) > len(w.state.Route.Path) {
		w.state = w.state.Routed(r.Skills, added(w.initialGuidance, w.Guide.Prompt()))
	}

	return nil
}

var timing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d+(?:\.\d+)? ?(?:m?s|seconds)\b|duration_ms:? [\d.]+`)
})

// fingerprint is equal for two actions that did the same thing to the same tree
// since the last check. It ignores the timings in a test run's output.
func (w *Worker) fingerprint(a action, before workspace.Tree, r result) string {
	output := timing().ReplaceAllString(r.Output, "")
	return string(blob.Sum(fmt.Append(nil, a, before, w.checkedTree, r.Status, output)))
}

// Retrace opens the nodes of a recorded path that the guide has not reached, as after a resume.
func Retrace(guide maker.Guide, path []string) error {
	if guide == nil {
		return nil
	}

	for _, name := range path[min(len(guide.Path()), len(path)):] {
		if _, err := guide.Open(name); err != nil {
			return err
		}
	}

	return nil
}

// added returns what is left of now after the leading lines that it shares with was.
func added(was, now string) string {
	for line := range strings.Lines(was) {
		rest, shared := strings.CutPrefix(now, line)
		if !shared {
			break
		}
		now = rest
	}
	return strings.TrimSpace(now)
}
