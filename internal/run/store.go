package run

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/ledger"
)

// Store is belay's state folder: every run, and what they share.
type Store struct {
	Home   string
	Ledger *ledger.Ledger
	Blobs  blob.Store
	// ConfigFile is the user's --config. It wins over the one that a run was started with.
	ConfigFile string
	// Version is belay's own, for receipts.
	Version string
}

// OpenStore opens the state folder, creating it on first use.
func OpenStore(ctx context.Context, home string) (*Store, error) {
	l, err := ledger.Open(ctx, home)
	if err != nil {
		return nil, err
	}
	return &Store{Home: home, Ledger: l, Blobs: blob.Store{Dir: filepath.Join(home, "blobs")}}, nil
}

// Close releases the ledger.
func (st *Store) Close() error { return st.Ledger.Close() }

// NewID returns an id for a run: ten characters, so that a million runs are unlikely to share one.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

func (st *Store) dir(id string) string         { return filepath.Join(st.Home, "runs", id) }
func (st *Store) patchPath(id string) string   { return filepath.Join(st.dir(id), "patch.diff") }
func (st *Store) receiptPath(id string) string { return filepath.Join(st.dir(id), "receipt.json") }

// lock is held by the process that owns a run. The kernel frees it when that process dies.
func (st *Store) lock(id string) *flock.Flock { return flock.New(filepath.Join(st.dir(id), "lock")) }

// owned reports whether a live process holds the run.
func (st *Store) owned(id string) bool {
	lock := st.lock(id)
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}

// Load reads a run by its id, the start of its id, or "last". A run whose owner has died is interrupted.
func (st *Store) Load(ctx context.Context, name string) (*State, error) {
	id, err := st.Ledger.Resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	s, owned := newState(id), st.owned(id)
	if err := st.catchUp(ctx, s); err != nil {
		return nil, err
	}
	if s.Status == Running && !owned && !st.owned(id) {
		s.Status = Interrupted
	}
	return s, nil
}

func (st *Store) catchUp(ctx context.Context, s *State) error {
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

// append stores an event, also after ctx has ended, and applies it. When it
// fails, the state is read again, so that it never runs ahead of the ledger.
func (st *Store) append(ctx context.Context, s *State, e event, settle *ledger.Charge) error {
	ctx = context.WithoutCancel(ctx)
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	stored := ledger.Event{Seq: s.Seq + 1, At: time.UnixMilli(time.Now().UnixMilli()), Version: eventVersion, Kind: kindOf(e), Body: body}
	// The state takes the event as stored, so that a live run and a replayed one see the same bytes.
	if err := s.fold(stored); err != nil {
		return err
	}
	summary, err := json.Marshal(st.Summarize(s))
	if err == nil {
		err = st.Ledger.Append(ctx, ledger.Entry{Run: s.ID, Event: stored, Status: string(s.Status), Summary: summary, Settle: settle})
	}
	if err != nil {
		fresh := newState(s.ID)
		if st.catchUp(ctx, fresh) == nil {
			*s = *fresh
		}
	}
	return err
}

// List returns the newest runs that match, newest first.
func (st *Store) List(ctx context.Context, filter ledger.Filter) ([]Summary, error) {
	stored, err := st.Ledger.Summaries(ctx, filter)
	if err != nil {
		return nil, err
	}
	list := make([]Summary, len(stored))
	for i, summary := range stored {
		if err := json.Unmarshal([]byte(summary), &list[i]); err != nil {
			return nil, err
		}
		if list[i].Status != Running || st.owned(list[i].ID) {
			continue
		}
		s, err := st.Load(ctx, list[i].ID)
		if err != nil {
			return nil, err
		}
		list[i] = st.Summarize(s)
	}
	return list, nil
}

// publish writes a verified run's patch and receipt under names that a person can use.
func (st *Store) publish(id string, d *Delivered) error {
	if err := os.MkdirAll(st.dir(id), 0o700); err != nil {
		return err
	}
	for path, digest := range map[string]blob.Digest{st.patchPath(id): d.Patch, st.receiptPath(id): d.Receipt} {
		data, err := st.Blobs.Get(digest)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
