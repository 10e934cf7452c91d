package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/ship"
)

// Job is a run or a goal that this process holds.
type Job struct {
	stepper
	standing func() standing
	// hear sets who is told of its progress.
	hear func(func(run.Progress))
}

type stepper interface {
	Step(context.Context) (more bool, err error)
	Resume(context.Context) error
	Enqueue(context.Context) error
	Close() error
}

// standing is what the fleet needs to know of a job between its steps.
type standing struct {
	run.Summary
	// queued says that the job is the workers' to do.
	queued        bool
	engines       []string
	seq, failures int
	// whole is the summary that a notification carries.
	whole any
}

func (s standing) ticket() ticket {
	return ticket{id: s.ID, seq: s.seq, queue: queueFor(s.engines), place: uint(max(s.Created.Sub(epoch)/time.Second, 1))}
}

// reset is when a gate that time alone clears is worth another try, or zero.
func (s standing) reset() time.Time {
	if s.Gate == nil {
		return time.Time{}
	}
	return s.Gate.Reset
}

// OfRun is a run as a job.
func OfRun(r *run.Run) Job {
	return Job{r, func() standing {
		s, summary := r.State(), r.Summary()
		return standing{summary, s.Spec.Queue, s.Spec.Engines(), s.Seq, s.Failures, summary}
	}, func(hear func(run.Progress)) { r.Progress = hear }}
}

// OfGoal is a goal as a job. Its items are built by the worker that holds it.
func OfGoal(g *ship.Goal) Job {
	return Job{g, func() standing {
		s, summary := g.State(), g.Summary()
		engines := slices.Compact(slices.Sorted(slices.Values(append(s.Spec.Engines(), s.Designer))))
		return standing{summary.Summary, s.Spec.Queue && !s.Attended(), engines, s.Seq, s.Failures, summary}
	}, func(hear func(run.Progress)) { g.Progress = hear }}
}

// Engines are those that a worker needs for the job.
func (j Job) Engines() []string { return j.standing().engines }

func take(ctx context.Context, st *run.Store, id string) (Job, error) {
	if ship.Is(id) {
		g, err := ship.Take(ctx, st, id)
		return OfGoal(g), err
	}
	r, err := st.Take(ctx, id)
	return OfRun(r), err
}
