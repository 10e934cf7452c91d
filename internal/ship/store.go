package ship

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/run"
)

// NewID returns an id for a goal.
func NewID() string { return "goal-" + run.NewID()[:8] }

// Is reports whether an id is that of a goal, or of a goal's gate.
func Is(id string) bool { return run.IsGoal(strings.ToLower(id)) }

// Resolve turns what a user typed into the id of a run or a goal. "last" is never one of a goal's own runs, but that goal.
func Resolve(ctx context.Context, st *run.Store, name string) (string, error) {
	id, err := st.Ledger.Resolve(ctx, name)
	if err != nil || Is(id) || !strings.EqualFold(name, "last") {
		return id, err
	}
	s, err := st.Load(ctx, id)
	if err == nil && Is(s.Spec.Parent) {
		id = s.Spec.Parent
	}
	return id, err
}

// Load reads a goal, with its unfinished runs as they stand now. A goal whose owner has died is interrupted, or queued again.
func Load(ctx context.Context, st *run.Store, name string) (*State, error) {
	id, err := resolveGoal(ctx, st, name)
	if err != nil {
		return nil, err
	}
	s, owned := newState(id), st.Owned(ctx, id)
	if err := catchUp(ctx, st, s); err != nil {
		return nil, err
	}
	if s.Status == run.Running && !owned && !st.Owned(ctx, id) {
		s.Status = run.Ownerless(s.Enqueued && !s.Attended())
	}
	for _, c := range s.Runs {
		if c.Status.Final() {
			continue
		}
		child, err := loadChild(ctx, st, c.Run)
		if err != nil {
			return nil, err
		} else if child != nil {
			observe(st, child).apply(s)
		}
	}
	return s, nil
}

func resolveGoal(ctx context.Context, st *run.Store, name string) (string, error) {
	id, err := Resolve(ctx, st, name)
	if err == nil && !Is(id) {
		err = refusal.Errorf("%s is a run and no goal; `belay status` lists both", id)
	}
	return id, err
}

func newState(id string) *State { return &State{ID: id, Notes: map[Phase][]string{}} }

func catchUp(ctx context.Context, st *run.Store, s *State) error {
	events, err := st.Ledger.Events(ctx, s.ID, s.Seq)
	if err != nil {
		return err
	}
	for _, e := range events {
		if err := s.fold(e); err != nil {
			return err
		}
	}
	return nil
}

// fold applies a stored event.
func (s *State) fold(stored ledger.Event) error {
	e, err := codec.Decode(s.ID, stored)
	if err != nil {
		return err
	}
	s.Seq, s.Updated = stored.Seq, stored.At
	e.apply(s)
	return nil
}

// commit applies an event as it will be stored, and stores it, also after ctx has ended.
// When that fails the state is read again, so that it never runs ahead of the ledger.
func commit(ctx context.Context, st *run.Store, s *State, e event, write func(context.Context, ledger.Entry) error) error {
	ctx = context.WithoutCancel(ctx)
	stored, err := codec.Encode(e, s.Seq+1)
	if err != nil {
		return err
	}
	if err := s.fold(stored); err != nil {
		return err
	}
	summary, err := json.Marshal(Summarize(st, s))
	if err == nil {
		err = write(ctx, ledger.Entry{Run: s.ID, Event: stored, Status: string(s.Status), Summary: summary})
	}
	if fresh := newState(s.ID); err != nil && catchUp(ctx, st, fresh) == nil {
		*s = *fresh
	}
	return err
}
