package shape

import (
	"context"
	"embed"
	"slices"
	"strings"

	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/diagnose"
	"github.com/belay/belay/internal/maker/locate"
	"github.com/belay/belay/internal/maker/prompt"
	"github.com/belay/belay/internal/policy"
)

//go:embed prompts
var files embed.FS

var render = prompt.From(files)

// maxBriefing bounds what goes with a task, however large the window.
const maxBriefing = 64 << 10

// briefing is what a worker is told.
type briefing struct {
	Task, Verify string
	Limits       policy.Limits
	// Green says that the checks pass before the work starts.
	Green bool
	// EditTests says that existing tests may be rewritten.
	EditTests bool
	// Light says that the worker takes any mention of what it may do to tests as advice to do it.
	Light bool
	// These parts are shortened to fit a small window.
	Protected, Skills, Rules, Earlier, Diagnosis, Opinion, Diff, Code, Findings string
	// shortSkills replaces Skills where they do not fit.
	shortSkills string
}

// brief gathers the briefing for work that starts on a tree.
func brief(ctx context.Context, job *maker.Job, guide maker.Guide, tree workspace.Tree) (briefing, error) {
	b := briefing{
		Task:      job.Task,
		Verify:    job.Verify,
		Limits:    job.Limits,
		Green:     job.Findings.Passed,
		EditTests: job.EditTests,
		Light:     isLightModel(job),
		Protected: strings.Join(job.Protected, ", "),
		Rules:     job.Rules,
		Earlier:   strings.Join(job.Earlier, "\n"),
		Diagnosis: job.Diagnosis,
		Opinion:   job.Opinion,
	}
	if job.Worker.IsProgram() {
		b.Limits.Steps = 0 // belay does not see a program's steps
	}
	if guide != nil {
		b.Skills, b.shortSkills = guide.Prompt(), guide.Brief()
	}
	if tree == job.Base || job.Base == "" {
		return b, nil
	}

	diff, err := job.Repo.DiffForReading(ctx, job.Base, tree)
	b.Diff = text.Clip(string(diff), maxBriefing)
	return b, err
}

// likelyCode is the code that the failures point at, for a light model. One that is not shown it edits code that it
// has made up. A stronger model reads for itself, and a wrong guess would only mislead it.
func likelyCode(ctx context.Context, job *maker.Job, start candidate) (diagnose.Diagnosis, error) {
	if !isLightModel(job) {
		return diagnose.Diagnosis{}, nil
	}

	return diagnose.Of(ctx, diagnose.Case{Repo: job.Repo, Start: start.tree,
		Query: locate.Query{Task: job.Task, Verify: job.Verify, Findings: start.found, Protects: job.Checks.Protects}})
}

// within shortens the briefing to about room bytes. Short parts stay whole, and long ones get equal shares
// of what is left. The task is never cut, since that could change its meaning.
func (b briefing) within(room int) briefing {
	const least = 200
	room = min(room-len(b.Task), maxBriefing)
	if len(b.Skills) > room*2/3 {
		b.Skills = b.shortSkills
	}

	room -= len(b.Skills)
	parts := []*string{&b.Protected, &b.Rules, &b.Earlier, &b.Diagnosis, &b.Opinion, &b.Diff, &b.Code, &b.Findings}
	slices.SortStableFunc(parts, func(x, y *string) int { return len(*x) - len(*y) })

	for i, part := range parts {
		*part = text.Clip(strings.TrimRight(text.Plain(*part), "\n"), max(room/(len(parts)-i), least))
		room -= len(*part)
	}

	return b
}

func isLightModel(job *maker.Job) bool {
	return job.Worker.Tier == policy.TierLight && !job.Worker.IsProgram()
}
