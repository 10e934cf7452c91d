package fleet

import (
	"context"
	"time"

	"github.com/belay/belay/internal/run"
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
	spec          run.Spec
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
		return standing{summary, s.Spec, s.Spec.Engines(), s.Seq, s.Failures, summary}
	}, func(hear func(run.Progress)) { r.Progress = hear }}
}

func take(ctx context.Context, st *run.Store, id string) (Job, error) {
	r, err := st.Take(ctx, id)
	if err != nil {
		return Job{}, err
	}
	return OfRun(r), nil
}
