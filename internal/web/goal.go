package web

import (
	"context"
	"errors"
	"net/http"

	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/ship"
	"github.com/belay/belay/internal/web/diff"
)

type goalPart struct {
	ship.Explanation
	Head head
	// Tree holds the merged items, if there are any.
	Tree workspace.Tree
	// Briefs are the runs that design and review, and build no item.
	Briefs []*ship.Child
}

// either shows a run or a goal, whichever the request names.
func either(ofRun, ofGoal view) view {
	return func(r *http.Request) (part, error) {
		if ship.Is(r.PathValue("id")) {
			return ofGoal(r)
		}
		return ofRun(r)
	}
}

// goal has no version, since its runs move on without an event of its own.
func (s *Server) goal(r *http.Request) (part, error) {
	state, err := ship.Load(r.Context(), s.Store, r.PathValue("id"))
	if err != nil {
		return part{}, err
	}
	p := goalPart{Explanation: ship.Explain(s.Store, state)}
	p.Head = s.head(p.Summary.Summary, state.Spec.Task)
	if len(state.Merges) > 0 {
		p.Tree = state.Head
	}
	for _, child := range p.Runs {
		if child.Item == "" {
			p.Briefs = append(p.Briefs, child)
		}
	}
	return part{template: "goal", data: p}, nil
}

func (s *Server) goalDiff(r *http.Request) (part, error) {
	state, err := ship.Load(r.Context(), s.Store, r.PathValue("id"))
	if err != nil {
		return part{}, err
	}
	patch, err := ship.Diff(r.Context(), s.Store, state)
	if err != nil {
		return part{}, err
	}
	parsed, err := diff.Parse(string(patch))
	return part{template: "patch", data: parsed}, err
}

func (s *Server) answerGoal(ctx context.Context, gate string, answer run.Answer) (job, error) {
	owned, err := ship.Answer(ctx, s.Store, gate, answer)
	if err != nil {
		return job{}, err
	}
	return s.goalJob(owned), nil
}

func (s *Server) resumeGoal(ctx context.Context, id string) (job, error) {
	owned, err := ship.Take(ctx, s.Store, id)
	if err != nil {
		return job{}, err
	}
	if err := owned.Resume(ctx); err != nil {
		return job{}, errors.Join(err, owned.Close())
	}
	return s.goalJob(owned), nil
}

func (s *Server) goalJob(owned *ship.Goal) job {
	summary := owned.Summary()
	return job{summary.ID, summary, func(ctx context.Context) error { return s.FollowGoal(ctx, owned) }}
}
