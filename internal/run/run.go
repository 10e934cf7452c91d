// Package run takes one task up the ladder. A run is its events: Step reads
// them, does the next thing and appends what happened, and every command
// that moves a run on loops over it.
package run

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/policy"
)

// step performs the next step of a running run.
func (r *Run) step(ctx context.Context) error {
	s := r.state
	try := s.openTry()
	switch {
	case s.Spec.Brief != nil, s.Spec.Mode != "" && !s.Clarified:
		return r.consult(ctx)
	case s.Contract == nil && s.Spec.TestAuthor != "":
		return r.writeTests(ctx)
	case s.Contract == nil:
		return r.freeze(ctx)
	case try == nil:
		return r.climb(ctx)
	case try.Worked == nil:
		return r.work(ctx, try)
	case try.Checked == nil:
		return r.check(ctx, try)
	case s.Spec.Judge != "" && !try.Judged:
		return r.judge(ctx, try)
	case len(try.Checked.Report.Regenerated) > 0 && !try.Approved:
		return r.askAboutSnapshots(ctx, try)
	default:
		return r.deliver(ctx, try)
	}
}

// Step performs the run's next step, and reports whether another follows. It
// stops early when ctx ends or another process writes to the run.
func (r *Run) Step(ctx context.Context) (more bool, err error) {
	if r.state.Status != Running {
		return false, nil
	}
	watched, stop := r.watch(ctx)
	err = r.step(watched)
	fenced := errors.Is(err, ledger.ErrFenced) || errors.Is(context.Cause(watched), ledger.ErrFenced)
	stop()
	switch {
	case fenced:
		return false, r.yield(ctx)
	case err == nil, errors.Is(err, errHeldUp):
		return r.state.Status == Running, nil
	case ctx.Err() != nil:
		return false, r.record(ctx, &Paused{})
	case refusal.Is(err) && r.state.Contract == nil && len(r.state.Calls) == 0:
		return false, errors.Join(err, r.record(ctx, &Declined{Reason: err.Error()}))
	}
	return false, errors.Join(err, r.record(ctx, &Paused{Reason: err.Error()}))
}

// Finish steps until the run ends, parks or is interrupted.
func (r *Run) Finish(ctx context.Context) (Summary, error) {
	for {
		if more, err := r.Step(ctx); !more {
			return r.Summary(), err
		}
	}
}

// yield catches up with what another process wrote. A cancellation is no error.
func (r *Run) yield(ctx context.Context) error {
	if err := r.store.catchUp(context.WithoutCancel(ctx), r.state); err != nil || r.state.Status == Cancelled {
		return err
	}
	return ledger.ErrFenced
}

// openTry is the attempt that still has a step to take, if there is one.
func (s *State) openTry() *Try {
	if len(s.Tries) == 0 {
		return nil
	}
	last := s.Tries[len(s.Tries)-1]
	if last.Stalled != nil || last.Verdict != "" && last.Verdict != policy.Verified {
		return nil
	}
	return last
}
