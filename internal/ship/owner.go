package ship

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/checker"
	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/run"
)

// Goal is a goal that this process owns.
type Goal struct {
	// Progress, if set, hears what the goal and its runs are doing. It is called from one goroutine at a time.
	Progress func(run.Progress)

	id    string
	store *run.Store
	hold  *run.Hold
	repo  *workspace.Repo

	// Only the goroutine that steps the goal changes its state, and does so under mu.
	mu     sync.Mutex
	state  *State
	fenced bool
	// live is what each run in hand has cost so far.
	live map[string]run.Spend
}

const pollEvery = 200 * time.Millisecond

func own(ctx context.Context, st *run.Store, id string) (*Goal, error) {
	hold, err := st.Hold(ctx, id)
	if err != nil {
		return nil, err
	}
	g := &Goal{id: id, store: st, hold: hold, state: newState(id), live: map[string]run.Spend{}}
	if err := catchUp(ctx, st, g.state); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// Create stores a new goal and owns it. It does no work. The caller closes it.
func Create(ctx context.Context, st *run.Store, id string, request Requested) (*Goal, error) {
	g, err := own(ctx, st, id)
	if err != nil {
		return nil, err
	}
	if g.repo, err = workspace.Open(ctx, request.Spec.Dir, st.Home); err == nil {
		err = st.Keep(ctx, g.repo, id, request.Spec.Trees()...)
	}
	if err == nil {
		err = g.record(ctx, &request)
	}
	if err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// Take owns a stored goal. The caller closes it.
func Take(ctx context.Context, st *run.Store, name string) (*Goal, error) {
	id, err := resolveGoal(ctx, st, name)
	if err != nil {
		return nil, err
	}
	return own(ctx, st, id)
}

// Resume sets the goal going again. One that has ended, or whose own gate needs a person, stays as it is.
// A gate that stands for a run's is looked at afresh, since that run may have been answered or may only have had to wait.
func (g *Goal) Resume(ctx context.Context) error {
	if s := g.state; s.Status.Final() || s.Gate != nil && s.Gate.Run == "" {
		return nil
	}
	return g.record(ctx, &Resumed{})
}

// Enqueue marks a running goal as waiting for a fleet worker, whose Resume sets it going.
func (g *Goal) Enqueue(ctx context.Context) error { return g.record(ctx, &Enqueued{}) }

// Cancel stops a goal and its runs for good. It returns once the goal's owner has gone.
func Cancel(ctx context.Context, st *run.Store, name string) (Summary, error) {
	s, err := Load(ctx, st, name)
	if err != nil {
		return Summary{}, err
	}
	for s.Status != run.Cancelled {
		if s.Status.Final() {
			return Summary{}, refusal.Errorf("%s is already %s, so there is nothing to cancel", s.ID, s.Status)
		}
		if err := commit(ctx, st, s, &Stopped{}, st.Ledger.Append); err != nil && !errors.Is(err, ledger.ErrFenced) {
			return Summary{}, err
		}
	}
	for began := time.Now(); st.Owned(ctx, s.ID) && time.Since(began) < time.Minute; {
		if err := sleep(ctx, pollEvery/4); err != nil {
			return Summary{}, err
		}
	}
	g, err := own(ctx, st, s.ID)
	if err != nil {
		return Summary{}, err
	}
	err = g.dismiss(ctx)
	return g.Summary(), errors.Join(err, g.Close())
}

// dismiss cancels each unfinished run that the goal no longer waits for.
func (g *Goal) dismiss(ctx context.Context) error {
	s := g.state
	for _, c := range slices.Clone(s.Runs) {
		w := s.item(c.Item)
		wanted := c.Run == s.Brief || w != nil && w.Run == c.Run && (w.Status == ItemBuilding || w.Status == ItemParked)
		if c.Status.Final() || wanted && !s.Status.Final() {
			continue
		}
		child, err := loadChild(ctx, g.store, c.Run)
		if child != nil && !child.Status.Final() {
			if _, err = g.store.Cancel(ctx, c.Run); err == nil {
				child, err = g.store.Load(ctx, c.Run)
			}
		}
		seen := &Observed{Run: c.Run, Status: run.Cancelled}
		if child != nil {
			seen = observe(g.store, child)
			seen.Tree = "" // nothing will be made of it
		}
		if err == nil {
			err = g.record(ctx, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close lets another process take the goal.
func (g *Goal) Close() error { return g.hold.Close() }

// State is the goal's state. Read it only between steps.
func (g *Goal) State() *State { return g.state }

// Summary is the goal as it stands.
func (g *Goal) Summary() Summary {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Summarize(g.store, g.state)
}

// open opens the goal's repository on this machine, once.
func (g *Goal) open(ctx context.Context) (err error) {
	if g.repo == nil {
		g.repo, err = g.store.Open(ctx, g.id, g.state.Spec)
	}
	return err
}

// within lends a sandbox of its own, so that one item's setup and base never show in another's.
func (g *Goal) within(ctx context.Context, spec run.Spec, about string, use func(checker.Env) error) error {
	env, err := g.store.Env(ctx, &run.State{ID: g.id, Spec: spec})
	if err != nil {
		return err
	}
	env.Progress = func(line string) { g.tell(about+": "+line, true) }
	return errors.Join(use(env), env.Ground.Close())
}

// record appends an event. Once fenced, an owner never writes again.
func (g *Goal) record(ctx context.Context, e event) error {
	if err := g.store.Keep(context.WithoutCancel(ctx), g.repo, g.id, treeOf(e)); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fenced {
		return ledger.ErrFenced
	}
	before := g.state.Phase
	if err := commit(ctx, g.store, g.state, e, g.hold.Append); err != nil {
		g.fenced = errors.Is(err, ledger.ErrFenced)
		return err
	}
	for _, line := range g.state.news(e, before) {
		g.report(line, false)
	}
	return nil
}

func (g *Goal) tell(text string, passing bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.report(text, passing)
}

func (g *Goal) report(text string, passing bool) {
	if g.Progress == nil {
		return
	}
	total := g.state.spend()
	for id, spend := range g.live {
		if c := g.state.child(id); c != nil {
			total.CostUSD += max(spend.CostUSD-c.CostUSD, 0)
		}
	}
	g.Progress(run.Progress{Run: run.Summary{ID: g.id, Status: g.state.Status, Spend: total}, Text: text, Passing: passing})
}

// watch ends the returned context when another process writes to the goal.
func (g *Goal) watch(ctx context.Context) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for sleep(watched, pollEvery) == nil {
			// A poll that fails is made again; the next append is the real fence.
			g.mu.Lock()
			fenced, _ := g.hold.Fenced(context.WithoutCancel(ctx), g.state.Seq)
			fenced = fenced || g.fenced
			g.fenced = fenced
			g.mu.Unlock()
			if fenced {
				cancel(ledger.ErrFenced)
			}
		}
	})
	return watched, func() { cancel(nil); watching.Wait() }
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
