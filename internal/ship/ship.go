// Package ship takes one goal through its phases: design, build, review and,
// if asked, deployment. A goal is its events, as a run is. It calls no engine
// itself: each design, item and review is a run, and one budget pays for all.
package ship

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/run"
)

// step performs the next step of a running goal.
func (g *Goal) step(ctx context.Context) error {
	s := g.state
	switch {
	case s.Delivered == nil && s.Policy.settled(s.Phase):
		return g.deliver(ctx)
	case s.Phase == Design && s.Plan != nil && s.Cycles == 0:
		return g.adoptPlan(ctx)
	case s.Phase == Build:
		return g.build(ctx)
	case s.Phase == Deploy, s.Phase == DeployExecute, s.Phase == DeployReview:
		return g.deploy(ctx)
	case s.Phase == Done:
		return g.conclude(ctx)
	default:
		return g.think(ctx)
	}
}

// Step performs the goal's next step, and reports whether another follows. It stops early when ctx
// ends or another process writes to the goal. Building is one step, for as long as any item can go on.
func (g *Goal) Step(ctx context.Context) (more bool, err error) {
	if g.state.Status != run.Running {
		return false, nil
	}
	watched, stop := g.watch(ctx)
	if err = g.open(watched); err == nil {
		err = g.step(watched)
	}
	stop()
	switch {
	case g.fenced:
		return false, g.yield(ctx)
	case err == nil, errors.Is(err, errParked):
		return g.state.Status == run.Running, nil
	case ctx.Err() != nil:
		return false, g.record(ctx, &Paused{})
	case refusal.Is(err) && len(g.state.Runs) == 0:
		return false, errors.Join(err, g.record(ctx, &Declined{Reason: err.Error()}))
	}
	return false, errors.Join(err, g.record(ctx, &Paused{Reason: err.Error()}))
}

// Finish steps until the goal ends, parks or is interrupted, and publishes its files.
func (g *Goal) Finish(ctx context.Context) (Summary, error) {
	for {
		if more, err := g.Step(ctx); !more {
			return g.Summary(), errors.Join(err, Publish(g.store, g.state))
		}
	}
}

// yield catches up with what another process wrote. A cancellation is no error.
func (g *Goal) yield(ctx context.Context) error {
	if err := catchUp(context.WithoutCancel(ctx), g.store, g.state); err != nil || g.state.Status == run.Cancelled {
		return err
	}
	return ledger.ErrFenced
}
