// Package shape owns how much belay steers an attempt: it runs the bounded and
// thin loops over an agent program or a model API, applies the escalation rule,
// and hands light work to the pipeline.
package shape

import (
	"context"
	"strings"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/agent"
	"github.com/belay/belay/internal/maker/shape/pipeline"
	"github.com/belay/belay/internal/policy"
)

// Run does one attempt's work in a shape. The Outcome holds the best tree so far, also beside an error.
func Run(ctx context.Context, shape policy.Shape, job *maker.Job) (maker.Outcome, error) {
	outcome, err := run(ctx, shape, job)
	outcome.Message = text.Clip(strings.TrimSpace(text.Plain(outcome.Message)), maker.MaxMessage)

	return outcome, err
}

func run(ctx context.Context, shape policy.Shape, job *maker.Job) (maker.Outcome, error) {
	if shape == policy.Pipeline {
		return pipeline.Run(ctx, job)
	}

	start := candidate{tree: job.Start, found: job.Findings}
	l := loop{job: job, key: "work", start: start, guide: job.Guide, edits: agent.AnyEdits}
	if shape == policy.Bounded {
		l.edits, l.lint = agent.ReplaceEdits, true
	}
	if Width(shape, job.Worker, job.Limits) > 1 {
		return fanout(ctx, l)
	}

	var err error
	l.likely, err = likelyCode(ctx, job, start)
	if err != nil {
		return maker.Outcome{Tree: job.Start}, err
	}

	end, err := l.iterate(ctx, job.Limits.Rounds)
	return end.Outcome, err
}

// Width is how many workers a loop runs at once. A fanout multiplies the spend,
// so it is only for a model that is known not to think.
func Width(shape policy.Shape, worker engine.Projection, limits policy.Limits) int {
	if shape != policy.Bounded || worker.Thinks == nil || *worker.Thinks {
		return 1
	}
	return max(limits.Samples, 1)
}
