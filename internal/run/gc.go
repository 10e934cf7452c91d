package run

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/workspace"
)

// Collected is what a collection did.
type Collected struct {
	// Expired counts the finished runs whose logs and unverified trees are not kept.
	Expired    int   `json:"expired_runs"`
	FreedBytes int64 `json:"freed_bytes"`
	KeptBytes  int64 `json:"kept_bytes"`
}

// collection is what must outlive a collection.
type collection struct {
	store  *Store
	blobs  map[blob.Digest]bool
	layers []string
	// repos holds each folder's repository, or nil where the checkout has gone.
	repos map[string]*workspace.Repo
}

// Collect deletes idle workspaces and caches, and the logs, requests and
// unverified trees of runs that finished before the cutoff. Every run keeps its
// events, and a verified one its patch, receipt and holdout.
func (st *Store) Collect(ctx context.Context, cutoff time.Time) (Collected, error) {
	began, before := time.Now(), diskUse(st.Home)
	runs, err := st.List(ctx, ledger.Filter{Limit: math.MaxInt32})
	if err != nil {
		return Collected{}, err
	}
	if i := slices.IndexFunc(runs, func(r Summary) bool { return r.Status == Running }); i >= 0 {
		return Collected{}, refusal.Errorf("run %s is running and may need the caches; collect once it has ended", runs[i].ID)
	}
	var done Collected
	c := collection{store: st, blobs: map[blob.Digest]bool{}, repos: map[string]*workspace.Repo{}}
	for _, r := range runs {
		if _, opened := c.repos[r.Dir]; !opened {
			c.repos[r.Dir], _ = workspace.Open(ctx, r.Dir, st.Home)
		}
		keep := c.keepAll
		if r.Status.Final() && r.Updated.Before(cutoff) {
			keep = c.keepResult
			done.Expired++
		}
		if err := keep(ctx, r); err != nil {
			return done, err
		}
	}
	err = errors.Join(os.RemoveAll(filepath.Join(st.Home, "baselines")), site.Collect(st.Home, c.layers), st.Blobs.Sweep(c.blobs, began))
	for repo := range maps.Values(c.repos) {
		if repo != nil {
			err = errors.Join(err, repo.Prune(ctx))
		}
	}
	done.KeptBytes = diskUse(st.Home)
	done.FreedBytes = max(before-done.KeptBytes, 0)
	return done, err
}

// keepAll marks whatever looks like a digest in a run's events, so that a new field cannot be forgotten here.
func (c *collection) keepAll(ctx context.Context, r Summary) error {
	events, err := c.store.Ledger.Events(ctx, r.ID, 0)
	digest, s := regexp.MustCompile(`\b[0-9a-f]{64}\b`), newState(r.ID)
	for _, e := range events {
		err = errors.Join(err, s.fold(e))
		for _, found := range digest.FindAll(e.Body, -1) {
			c.blobs[blob.Digest(found)] = true
		}
	}
	if s.Contract != nil {
		c.layers = append(c.layers, s.Contract.Layer)
	}
	for _, draft := range s.Drafts {
		if draft.Frozen != nil {
			c.layers = append(c.layers, draft.Frozen.Contract.Layer)
		}
	}
	return err
}

// keepResult marks what diff, apply and recheck need of a verified run, and unpins the rest.
func (c *collection) keepResult(ctx context.Context, r Summary) error {
	s, err := c.store.Load(ctx, r.ID)
	if err != nil {
		return err
	}
	repo := c.repos[r.Dir]
	if s.Delivered != nil {
		c.blobs[s.Delivered.Patch], c.blobs[s.Delivered.Receipt], c.blobs[s.Contract.Holdout] = true, true, true
		for _, tree := range []workspace.Tree{s.Contract.Origin, s.Delivered.Tree} {
			if repo != nil {
				err = errors.Join(err, repo.Keep(ctx, r.ID+"-result", tree))
			}
		}
	}
	if err != nil || repo == nil {
		return err
	}
	if err := os.WriteFile(c.store.expiredPath(r.ID), nil, 0o600); err != nil {
		return err
	}
	return repo.Forget(ctx, r.ID)
}

func (st *Store) expiredPath(id string) string { return filepath.Join(st.dir(id), "expired") }

// Whole refuses a run whose attempts and setup a collection has let go.
func (st *Store) Whole(s *State) error {
	if _, err := os.Stat(st.expiredPath(s.ID)); err == nil {
		return refusal.Errorf("`belay gc` has removed all of run %s but its history and any verified patch and receipt; start a new run", s.ID)
	}
	return nil
}

func diskUse(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil // what cannot be read is left out of a figure that only informs
	})
	return total
}
