package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/run"
)

const (
	// maxFailures is how often belay itself may fail at a run before the run is left for a person.
	maxFailures = 3
	retryAfter  = 3 * time.Second
	// noQueue stands for an empty list of queues, which to DBOS means all of them.
	noQueue = "none"
)

// executor does one job at a time. DBOS keeps its limits with a queue, the same for every process,
// so each queue allows one workflow an executor, and a worker has as many executors as jobs.
type executor struct {
	worker *Worker
	queue  dbos.Context

	mu sync.Mutex
	// offered are the queues that the worker serves now, and busy the one whose ticket is in hand.
	offered []string
	busy    string
}

// update changes the executor, and has it listen to no other queue while it is busy.
func (e *executor) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	names := append([]string{noQueue}, e.offered...)
	if e.busy != "" && len(e.offered) > 0 {
		names = []string{e.busy}
	}
	dbos.ListenQueues(e.queue, names...)
}

func (e *executor) idle() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.busy == ""
}

// serve is the workflow: a bare loop over a job's steps, which ends at a gate.
func (e *executor) serve(q dbos.Context, name string) (bool, error) {
	t, err := parseTicket(name)
	if err != nil {
		return false, err
	}
	// A workflow may not enqueue under an id of its own choosing, so the executor does.
	passOn := func(delay time.Duration) error { return t.passedOn().issue(e.queue, delay) }
	accepted := false
	e.update(func() {
		if accepted = e.busy == "" && len(e.offered) > 0; accepted {
			e.busy = t.queue
		}
	})
	if !accepted {
		return false, passOn(time.Second)
	}
	defer e.update(func() { e.busy = "" })

	w, ctx := e.worker, context.Background() // a drain lets the job end
	j, err := take(ctx, w.Store, t.id)
	if err != nil {
		if !errors.Is(err, ledger.ErrHeld) {
			w.Say(t.id, "cannot be taken: "+err.Error())
		}
		return false, passOn(retryAfter)
	}
	s := j.standing()
	if !s.queued {
		return false, j.Close()
	}
	if due := !s.reset().IsZero() && time.Now().After(s.reset()); s.Status.Final() || s.Status == run.Parked && !due {
		if err = j.Close(); t.passes > 0 {
			err = errors.Join(err, e.ended(ctx, s)) // its last worker may have died before this
		}
		return false, err
	}
	j.hear(func(p run.Progress) {
		if !p.Passing {
			w.Say(t.id, p.Text)
		}
	})
	err = j.Resume(ctx)
	for more := err == nil; more; {
		if _, lost := dbos.RunAsStep(q, func(context.Context) (bool, error) {
			more, err = j.Step(ctx)
			return more, nil
		}); lost != nil {
			more, err = false, lost
		}
	}
	s = j.standing()
	retry := err != nil && !s.Status.Final() && s.Status != run.Parked && s.failures < maxFailures
	if err != nil {
		w.Say(t.id, err.Error())
	}
	if retry {
		_ = j.Enqueue(ctx) // for status to show; a fenced worker cannot, and need not
		return false, errors.Join(j.Close(), passOn(retryAfter))
	}
	return true, errors.Join(j.Close(), e.ended(ctx, s))
}

// ended reports a job that has stopped, and books its return if it only waits for a reset.
func (e *executor) ended(ctx context.Context, s standing) error {
	w := e.worker
	w.count(s.Summary)
	if err := Notify(ctx, w.notify, s.Summary, s.whole); err != nil {
		w.Say(s.ID, err.Error())
	}
	if s.reset().IsZero() {
		return nil
	}
	return s.ticket().issue(e.queue, max(time.Until(s.reset()), 0)+time.Second)
}
