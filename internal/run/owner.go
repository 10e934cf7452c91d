package run

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/host/refusal"
)

// Run is a run that this process owns.
type Run struct {
	id    string
	store *Store
	hold  *Hold
	// Progress, if set, hears what the run is doing. It is called from one goroutine at a time.
	Progress func(Progress)

	// mu guards state and fenced while a step runs calls in parallel.
	mu     sync.Mutex
	state  *State
	fenced bool
	kit    kit
}

// Progress is one piece of news from a run.
type Progress struct {
	Run  Summary
	Text string
	// Passing marks news that the next piece replaces, such as the step in hand.
	Passing bool
}

const pollEvery = 200 * time.Millisecond

// own holds a run and reads it.
func (st *Store) own(ctx context.Context, id string, wait time.Duration) (*Run, error) {
	hold, err := st.hold(ctx, id, wait)
	if err != nil {
		return nil, err
	}
	r := &Run{id: id, store: st, hold: hold, state: newState(id)}
	if err := st.catchUp(ctx, r.state); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Create stores a new run and owns it. The caller closes it.
func (st *Store) Create(ctx context.Context, id string, request Requested) (*Run, error) {
	r, err := st.own(ctx, id, time.Second)
	if err != nil {
		return nil, err
	}
	if r.kit.Repo = request.Spec.repo; r.kit.Repo == nil {
		r.kit.Repo, err = st.Open(ctx, request.Spec.Parent, request.Spec)
	}
	if err == nil {
		err = r.record(ctx, &request)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Take owns a stored run, and charges the calls that its last owner left in flight. The caller closes it.
func (st *Store) Take(ctx context.Context, name string) (*Run, error) {
	return st.take(ctx, name, time.Second)
}

func (st *Store) take(ctx context.Context, name string, wait time.Duration) (*Run, error) {
	id, err := st.Ledger.Resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	r, err := st.own(ctx, id, wait)
	if err != nil {
		return nil, err
	}
	lost, err := st.Ledger.Unsettled(ctx, id)
	for _, c := range lost {
		err = cmp.Or(err, r.settle(ctx, &Called{Scope: c.Scope, Engine: c.Engine, Unfinished: true, CostUSD: c.USD, Estimated: true}, &c))
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Resume sets the run going again. A run that has ended, or whose gate needs a person, stays as it is.
func (r *Run) Resume(ctx context.Context) error {
	if s := r.state; s.Status.Final() || s.Gate != nil && !s.Gate.retriable() {
		return nil
	}
	return r.record(ctx, &Resumed{})
}

// Enqueue records that the run now waits for a worker.
func (r *Run) Enqueue(ctx context.Context) error { return r.record(ctx, &Enqueued{}) }

// Cancel stops a run for good. It returns once the run's owner, and all that it started, have gone.
func (st *Store) Cancel(ctx context.Context, name string) (Summary, error) {
	s, err := st.Load(ctx, name)
	if err != nil {
		return Summary{}, err
	}
	for s.Status != Cancelled {
		if s.Status.Final() {
			return Summary{}, refusal.Errorf("run %s is already %s, so there is nothing to cancel", s.ID, s.Status)
		}
		if err := st.append(ctx, st.Ledger, s, &Stopped{}, nil); err != nil && !errors.Is(err, ledger.ErrFenced) {
			return Summary{}, err
		}
	}
	r, err := st.take(ctx, s.ID, 30*time.Second)
	if err != nil {
		return Summary{}, err
	}
	return r.Summary(), r.Close()
}

// Close stops what the run started and lets another process take it.
func (r *Run) Close() error {
	r.kit.close()
	return r.hold.Close()
}

// State is the run's state. Read it only between steps.
func (r *Run) State() *State { return r.state }

// Summary is the run as it stands.
func (r *Run) Summary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.store.Summarize(r.state)
}

func (r *Run) record(ctx context.Context, e event) error { return r.settle(ctx, e, nil) }

// settle appends an event and closes a reservation with it. Once fenced, an owner never writes again.
func (r *Run) settle(ctx context.Context, e event, charge *ledger.Charge) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fenced {
		return ledger.ErrFenced
	}
	if r.kit.Repo != nil {
		if err := r.store.Keep(context.WithoutCancel(ctx), r.kit.Repo, r.id, treesOf(e)...); err != nil {
			return err
		}
	}
	if err := r.store.append(ctx, r.hold, r.state, e, charge); err != nil {
		r.fenced = errors.Is(err, ledger.ErrFenced)
		return err
	}
	if news, passing := r.state.news(e); news != "" {
		r.report(news, passing)
	}
	return nil
}

// say reports the step in hand.
func (r *Run) say(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report(text, true)
}

func (r *Run) report(text string, passing bool) {
	if r.Progress != nil {
		r.Progress(Progress{r.store.Summarize(r.state), text, passing})
	}
}

// watch ends the returned context when another process writes to the run, and
// keeps the run's reservations alive until stop is called.
func (r *Run) watch(ctx context.Context) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for renewed := time.Now(); sleep(watched, pollEvery) == nil; {
			// A poll or a renewal that fails is made again; the next append is the real fence.
			r.mu.Lock()
			fenced, _ := r.hold.Fenced(context.WithoutCancel(ctx), r.state.Seq)
			fenced = fenced || r.fenced
			r.fenced = fenced
			r.mu.Unlock()
			if fenced {
				cancel(ledger.ErrFenced)
			} else if time.Since(renewed) > ledger.Lease/5 && r.store.Ledger.Renew(context.WithoutCancel(ctx), r.id) == nil {
				renewed = time.Now()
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
