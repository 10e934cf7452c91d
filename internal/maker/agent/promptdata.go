package agent

import (
	"encoding/json"
	"slices"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/maker/state"
	"github.com/belay/belay/internal/policy"
)

// promptData fills the prompts that say how to act. A worker replies with
// transitions (JSON), with tool calls (Native), or else in code fences.
type promptData struct {
	JSON, Native          bool
	Edits, AnyEdits       bool
	View, Search, Outline bool
	Answers               bool
	// Light says that the worker is not told that it may give up, since a small model takes any way out.
	Light  bool
	Subdir string
	// Latest names the latest observation.
	Latest   string
	Briefing string
}

func (w *Worker) promptData() promptData {
	level := slices.Index(policy.Retrievals, w.retrieval)
	has := func(r policy.Retrieval) bool { return level >= slices.Index(policy.Retrievals, r) }
	return promptData{
		JSON:     w.memory.structured(),
		Native:   !w.memory.structured() && w.job.Worker.CanCallTools(),
		Edits:    w.Edits != NoEdits,
		AnyEdits: w.Edits == AnyEdits,
		Answers:  w.Answers,
		Light:    w.isLight(),
		Subdir:   w.job.Repo.Subdir,
		View:     has(policy.RetrievalTargeted),
		Search:   has(policy.RetrievalBounded),
		Outline:  has(policy.RetrievalStructural),
		Latest:   state.ID(w.state.Observed.Step),
	}
}

func (w *Worker) isLight() bool { return w.job.Worker.Tier == policy.TierLight }

// procedure is the system prompt: how to act, and the task.
func (w *Worker) procedure() string {
	t := w.promptData()
	t.Briefing = w.Briefing(w.window.briefing())
	return render("procedure", t)
}

func (t promptData) tools() []engine.Tool {
	tool := func(name string) engine.Tool {
		return engine.Tool{Name: name, Description: render(name, t), Schema: json.RawMessage(render(name+" schema", t))}
	}
	if !t.Edits {
		return []engine.Tool{tool("bash")}
	}
	return []engine.Tool{tool("bash"), tool("edit")}
}
