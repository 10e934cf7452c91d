package run

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/host/refusal"
)

// Hold is this process's ownership of one row of the ledger: a run, or a goal.
type Hold struct {
	ledger    *ledger.Ledger
	id, owner string
	release   func() error
}

// Hold owns a row, new or old. It refuses, with ledger.ErrHeld, while a living process has it.
func (st *Store) Hold(ctx context.Context, id string) (*Hold, error) {
	return st.hold(ctx, id, time.Second)
}

// hold waits a little, for an owner that is on its way out.
func (st *Store) hold(ctx context.Context, id string, wait time.Duration) (*Hold, error) {
	if err := os.MkdirAll(st.dir(id), 0o700); err != nil {
		return nil, err
	}
	for began := time.Now(); ; {
		// A claim that an interruption cut short could leave the row held by nobody's Hold.
		owner, err := st.Ledger.Own(context.WithoutCancel(ctx), id)
		switch {
		case err == nil:
			return &Hold{st.Ledger, id, owner, sync.OnceValue(func() error { return st.Ledger.Release(context.WithoutCancel(ctx), id, owner) })}, nil
		case !errors.Is(err, ledger.ErrHeld):
			return nil, err
		case time.Since(began) > wait:
			return nil, refusal.Errorf("%[2]s is running in another process (%[1]w); watch it with `belay status %[2]s`, or end it with `belay cancel %[2]s`", ledger.ErrHeld, id)
		}
		if err := sleep(ctx, pollEvery/4); err != nil {
			return nil, err
		}
	}
}

// Append stores an entry, or fails with ledger.ErrFenced if another process has written to the row or taken it.
func (h *Hold) Append(ctx context.Context, e ledger.Entry) error {
	e.Run, e.Owner = h.id, h.owner
	return h.ledger.Append(ctx, e)
}

// Fenced reports whether another process has taken the row, or written to it after seq.
func (h *Hold) Fenced(ctx context.Context, seq int) (bool, error) {
	return h.ledger.Fenced(ctx, h.id, h.owner, seq)
}

// Close lets another process take the row. A second call does nothing.
func (h *Hold) Close() error { return h.release() }

// Owned reports whether a living process holds a row.
func (st *Store) Owned(ctx context.Context, id string) bool {
	_, lives, _ := st.Ledger.Holder(ctx, id) // a ledger that cannot be read fails the caller's next read too
	return lives
}
