// Package agent owns the loop of a model API that works with two tools, bash
// and edit: what it is sent, how its replies are read, and how its actions run.
package agent

import (
	"context"
	"embed"
	"fmt"

	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/prompt"
	"github.com/belay/belay/internal/maker/state"
	"github.com/belay/belay/internal/policy"
)

//go:embed prompts
var files embed.FS

var render = prompt.From(files)

// Edits says which edits a worker's tool takes.
type Edits int

// The kinds of edit tool.
const (
	NoEdits      Edits = iota
	ReplaceEdits       // search and replace, and new files
	AnyEdits           // whole files and unified diffs too
)

// Options says what one worker is for.
type Options struct {
	// Key starts every key that the worker gives the engine and the journal.
	Key string
	// Sample numbers the worker within a fanout, from 1. All but the first draw at random.
	Sample int
	// Briefing gives the task, with what goes with it cut to so many bytes.
	Briefing func(room int) string
	// Shown lists the files whose code is in the briefing.
	Shown []string
	Tree  workspace.Tree
	Edits Edits
	// Lint adds the quick check's findings to the result of each edit.
	Lint bool
	// Answers says that the worker's product is its last reply, so it need not change anything.
	Answers bool
	// Tested says that the job's tests judge the worker's tree.
	Tested bool
	Guide  maker.Guide
	Attach site.Attachment
}

// Stop is how a round ended. With RuleDone the worker has handed its tree in, and may be given another round.
type Stop struct {
	Tree   workspace.Tree
	Rule   policy.Rule
	Reason string
	// Answer is the worker's last word.
	Answer     string
	Learned    []string
	CannotLoop bool
	// LeftOut names code from the worker's replies that is not in Tree.
	LeftOut []policy.Concern
}

// Worker is one loop. It is not safe for concurrent use.
type Worker struct {
	Options
	job      *maker.Job
	workSite workSite
	memory   memory
	window   window
	// retrieval starts at the job's level, and widens when the worker needs more.
	retrieval policy.Retrieval
	// state is kept in every mode, since any transcript may have to be folded into it.
	state state.State
	// observations holds every observation, by number.
	observations []state.Observation
	// changed lists the files that differ from the job's start, and rewritten those whose tests may not.
	changed, rewritten []string
	// dropped holds the signatures of the definitions that the worker wrote without naming a file.
	dropped []string
	// initialGuidance is what the guide showed before the worker opened anything.
	initialGuidance string
	calls, steps    int
	// checkedTree is the tree that the checker last saw.
	// reminded says that the worker has been told that it has changed nothing since.
	checkedTree workspace.Tree
	reminded    bool
	// calledTools says that the worker has made a real tool call, and acted that one of its actions was carried out.
	calledTools, acted bool
	// missedCall says that the last reply held no action that could be read, though one was due.
	missedCall              bool
	replies, edits, actions policy.Streak
}

// New prepares a worker. It takes a site only when an action needs one, so a replay takes none.
func New(job *maker.Job, o Options) *Worker {
	w := &Worker{
		Options:     o,
		job:         job,
		workSite:    workSite{job: job},
		retrieval:   job.Limits.Retrieval,
		checkedTree: o.Tree,
		window:      newWindow(job.Worker),
		state:       state.New(job.Task, job.Verify),
	}

	w.memory.mode = job.Context
	if o.Answers || job.Context == "" {
		w.memory.mode = maker.History
	}
	if o.Guide != nil {
		w.initialGuidance = o.Guide.Prompt()
		w.state = w.state.Routed(o.Guide.Path(), "")
	}

	w.memory.procedure = w.procedure()
	return w
}

// Close gives back the worker's site.
func (w *Worker) Close() { w.workSite.close() }

// Round tells the worker what the checker found and lets it act until it stops
// or a rule stops it. The Stop holds the tree so far, also beside an error.
func (w *Worker) Round(ctx context.Context, findings string) (Stop, error) {
	w.state = w.state.Checked(len(w.observations), findings)
	status := render("findings", struct {
		First bool
		Found string
	}{len(w.observations) == 0, findings})
	if len(w.observations) > 0 {
		status += w.widenRetrieval()
	}
	w.memory.addObservation(w.state, w.observe("checker", status, findings))

	w.checkedTree = w.Tree
	w.reminded = false
	for {
		stop, err := w.turn(ctx)
		if err != nil || stop.Rule != "" {
			stop.Tree = w.Tree
			stop.Learned = w.state.Findings()
			stop.CannotLoop = stop.CannotLoop || err == nil && !w.acted && stop.Rule != policy.RuleGaveUp
			if err == nil {
				stop.LeftOut, err = w.leftOut(ctx)
			}

			return stop, err
		}
	}
}

// turn is one call of the model, and what follows from its reply.
func (w *Worker) turn(ctx context.Context) (Stop, error) {
	if err := ctx.Err(); err != nil {
		return Stop{}, err
	}

	reply, err := w.call(ctx)
	if err != nil {
		return Stop{}, err
	}

	parsed, problem := w.read(ctx, reply)
	next := w.state
	if problem == nil && parsed.patch != nil {
		next, problem = w.state.Apply(parsed.patch, w.window.state(len(w.memory.procedure)))
	}
	if problem != nil {
		return w.reject(reply, problem)
	}
	if err := w.commit(next); err != nil {
		return Stop{}, err
	}

	w.replies.Progress()
	if w.startsCall() && len(parsed.actions) > 0 {
		w.reminded = false // it may need the same help with its next action
	}
	w.missedCall = parsed.fenced && parsed.actions[0].Refused != ""
	w.calledTools = w.calledTools || len(reply.ToolCalls) > 0
	w.memory.addReply(reply, parsed.patch)

	final, err := w.isFinalAnswer(ctx, parsed)
	if err != nil {
		return Stop{}, err
	}
	if final || len(parsed.actions) == 0 {
		return w.finish(parsed), nil
	}

	for _, a := range parsed.actions {
		if stop, err := w.act(ctx, a); err != nil || stop.Rule != "" {
			return stop, err
		}
	}

	return Stop{}, nil
}

// isFinalAnswer reports whether a reply's code fence only quotes code, and is not an action. That is assumed
// when its work already passes, and the worker has shown that it can call tools or is a light model that mends a bug.
func (w *Worker) isFinalAnswer(ctx context.Context, parsed intent) (bool, error) {
	mendsBug := w.Tested && w.isLight() && !w.job.Findings.Passed
	if !parsed.fenced || !w.calledTools && !mendsBug {
		return false, nil
	}
	if !w.Tested || w.Tree == w.checkedTree {
		return w.Answers, nil
	}

	found, err := w.job.Checks.Test(ctx, w.Tree)

	return found.Passed, err
}

// finish handles a reply that takes no action. A worker that has changed nothing is asked once more.
func (w *Worker) finish(parsed intent) Stop {
	switch {
	case parsed.gaveUp:
		return Stop{Rule: policy.RuleGaveUp, Reason: parsed.reason, Answer: parsed.text}
	case w.Answers || w.Tree != w.checkedTree:
		return Stop{Rule: policy.RuleDone, Answer: parsed.text}
	case w.reminded:
		return Stop{Rule: policy.RuleDone}
	}

	w.reminded, w.missedCall = true, true
	w.state.Observed.Step = len(w.observations)
	w.memory.addObservation(w.state, w.observe("belay", render("idle", w.promptData()), ""))

	return Stop{}
}

// commit makes next the state. It is in the journal before any action runs.
func (w *Worker) commit(next state.State) error {
	if next.Equal(w.state.Notes) {
		return nil
	}
	w.state = next
	return w.note("state", fmt.Sprintf("state: %s, %d bytes", text.Count(len(next.Findings()), "finding"), next.Size()),
		next.String())
}

// note writes a step to the journal for the record only. A replay does not use its result.
func (w *Worker) note(kind, summary, result string) error {
	_, err := w.job.Journal.Step(fmt.Sprintf("%s/%s%d", w.Key, kind, w.calls), func() (maker.Step, error) {
		return maker.Step{Kind: kind, Sample: w.Sample, Summary: text.Line(summary, 160), Result: result}, nil
	})
	return err
}

// observe numbers and keeps an observation.
func (w *Worker) observe(source, status, output string) state.Observation {
	o := state.Observation{ID: state.ID(len(w.observations)), Source: source, Status: text.Clip(status, 1<<10),
		Output: text.Clip(text.Plain(output), w.window.output())}
	w.observations = append(w.observations, o)
	return o
}
