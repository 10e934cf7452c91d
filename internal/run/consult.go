package run

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker/shape"
	"github.com/belay/belay/internal/maker/skill"
	"github.com/belay/belay/internal/policy"
)

// designEffort is the effort of work that is thought and not code: tests, judgement, advice.
const designEffort = policy.High

//go:embed prompts/*.md
var prompts embed.FS

func prompt(name string, values map[string]any) (string, error) {
	t, err := template.ParseFS(prompts, "prompts/"+name+".md")
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.Option("missingkey=error").Execute(&out, values)
	return out.String(), err
}

// errHeldUp says that a consultation has parked the run or waited, so the step must be taken again.
var errHeldUp = errors.New("held up")

// consultation is work outside the ladder. It gets no dial, since the evidence for that covers coding only.
type consultation struct {
	// Scope names it in the ledger. Engines may do it; the first available in the user's order, or the cheapest, does.
	Scope   string
	Engines []string
	Tree    workspace.Tree
	Mode    string
	Brief   func(engine.Projection) (shape.Brief, error)
}

// ask has an engine do a consultation, under the run's budget and circuits.
func (r *Run) ask(ctx context.Context, c consultation) (string, workspace.Tree, error) {
	workers, circuits, err := r.available(ctx, c.Engines, designEffort)
	if err != nil {
		return "", "", err
	}
	if len(workers) == 0 {
		return "", "", heldUp(r.awaitCapacity(ctx, c.Engines, circuits))
	}
	// Without stored credits the choice is the same on a replay.
	ask := policy.Ask{Rung: policy.Rung{Effort: designEffort}, Prefer: r.state.Spec.Prefer, SuggestedTier: policy.TierStandard}
	worker := chosen(workers, policy.Pick(ask, candidates(workers, circuits), nil))
	name := worker.Name
	m := &meter{run: r, scope: c.Scope + "/" + name, worker: worker, peers: c.Engines, width: 1}
	job, err := r.job(ctx, m, c.Tree)
	if err == nil && c.Mode != "" {
		err = r.guide(ctx, job, m.scope, c.Mode)
	}
	if err != nil {
		return "", "", err
	}
	brief, err := c.Brief(worker)
	if err != nil {
		return "", "", err
	}
	working, cancel := context.WithTimeout(ctx, r.state.Spec.Timeout)
	defer cancel()
	answer, tree, err := shape.Consult(working, job, brief)

	var spent spentError
	var fault *engine.Fault
	switch {
	case errors.As(err, &spent):
		err = heldUp(r.park(ctx, r.budgetGate(spent.bound, name)))
	case errors.As(err, &fault) && fault.Capacity():
		err = errHeldUp
	case err != nil && ctx.Err() == nil && working.Err() != nil:
		err = &engine.Fault{Kind: engine.Broken, Message: fmt.Sprintf("%s did not answer within the timeout of %s", name, r.state.Spec.Timeout)}
	}
	return strings.TrimSpace(answer), tree, err
}

func heldUp(err error) error {
	if err != nil {
		return err
	}
	return errHeldUp
}

// consult follows the user's --mode, before any contract is frozen.
func (r *Run) consult(ctx context.Context) error {
	if err := r.equip(ctx); err != nil {
		return err
	}
	spec := r.state.Spec
	skills, err := loadSkills(ctx, r.kit.Repo, spec.Origin, spec.Skills)
	if err != nil {
		return err
	}
	outcome, err := skills.Mode(spec.Mode)
	if err != nil {
		return err
	}
	// A resume after a failure asks afresh, where a replay would only repeat the failure.
	scope := fmt.Sprint("mode-", r.state.Failures+1)
	answer, _, err := r.ask(ctx, consultation{Scope: scope, Engines: spec.Builders, Tree: spec.Origin, Mode: spec.Mode,
		Brief: func(engine.Projection) (shape.Brief, error) {
			return shape.Brief{Prompt: spec.Task, Explore: true}, nil
		}})
	switch {
	case err != nil:
		return err
	case answer == "":
		return errors.New("the engine gave an empty answer; `belay resume` asks again")
	case outcome == skill.Answer:
		return r.record(ctx, &Advised{Text: answer})
	}
	return r.park(ctx, Gate{Kind: Question, Reason: "the task needs your answers before its contract is frozen", Detail: answer})
}
