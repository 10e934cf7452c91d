package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/belay/belay/internal/checker/receipt"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/policy"
)

// deliver writes the patch and its receipt.
func (r *Run) deliver(ctx context.Context, try *Try) error {
	if err := r.equip(ctx); err != nil {
		return err
	}
	s, repo, st := r.state, r.kit.Repo, r.store
	done := &Delivered{Tree: try.Tree()}
	patch, err := repo.PatchFile(ctx, s.Contract.Origin, done.Tree)
	if err != nil {
		return err
	}
	// The two differ only for files under a git filter, which "git apply" wants cleaned and a recheck does not.
	exact, err := repo.Diff(ctx, s.Contract.Origin, done.Tree)
	if err != nil {
		return err
	}
	changes, err := repo.Changes(ctx, s.Contract.Origin, done.Tree)
	if err != nil {
		return err
	}
	for _, c := range changes {
		done.Files = append(done.Files, FileChange{c.Path, c.Added, c.Deleted})
	}
	facts := receipt.Facts{RunID: s.ID, Task: s.Spec.Task, Contract: s.Contract, Report: try.Checked.Report, Patch: exact,
		Maker: receipt.Maker{Engine: try.Engine, Model: try.Model, EffortRequested: string(try.Rung.Effort), EffortAchieved: string(try.Achieved), Shape: string(try.Shape)},
		Judge: try.JudgedBy, Approvals: slices.Concat(s.Approvals, try.Approvals),
		CostUSD: s.Spend.CostUSD, CostEstimated: s.Spend.Estimated, Version: st.Version, Blobs: st.Blobs}
	statement, err := receipt.Build(facts)
	if err != nil {
		return err
	}
	var patchErr error
	done.Patch, patchErr = st.Blobs.Put(patch)
	done.Receipt, err = st.Blobs.Put(statement)
	if err := errors.Join(patchErr, err); err != nil {
		return err
	}
	if err := st.publish(s.ID, done); err != nil {
		return err
	}
	return r.record(ctx, done)
}

// Candidate is a tree that a run produced, as a change to the user's tree.
type Candidate struct {
	Origin, Tree workspace.Tree
	Attempt      int
	// Verdict is Verified only for the tree that the run delivered.
	Verdict policy.Verdict
}

// Candidate is the tree of a run's attempt n. With n zero it is the verified tree, else
// the tests that await approval, else the closest attempt's.
func (st *Store) Candidate(s *State, n int) (Candidate, error) {
	if err := st.Whole(s); err != nil && (s.Delivered == nil || n != 0 && n != s.openTry().N) {
		return Candidate{}, err
	}
	attempts := s.Attempts()
	try := s.Closest()
	switch {
	case n < 0 || n > len(attempts):
		return Candidate{}, refusal.Errorf("run %s has no attempt %d; `belay status %[1]s` lists its attempts", s.ID, n)
	case n > 0:
		try = attempts[n-1]
	case s.Delivered != nil:
		try = s.openTry()
	case s.Contract == nil && len(s.Drafts) > 0:
		return Candidate{Origin: s.Spec.Origin, Tree: s.Drafts[len(s.Drafts)-1].Tree, Verdict: unapproved}, nil
	}
	if try == nil || try.Tree() == "" || try.Tree() == s.Contract.Origin {
		return Candidate{}, refusal.Errorf("run %s is %s and has no change to show there; `belay explain %[1]s` says what happened", s.ID, s.Status)
	}
	c := Candidate{Origin: s.Contract.Origin, Tree: try.Tree(), Attempt: try.N, Verdict: cmp.Or(try.Verdict, unfinished)}
	if c.Verdict == policy.Verified && s.Delivered == nil {
		c.Verdict = unapproved
	}
	return c, nil
}

// Diff is a candidate as a patch for "git apply". A verified one needs no repository.
func (st *Store) Diff(ctx context.Context, s *State, c Candidate) ([]byte, error) {
	if c.Verdict == policy.Verified {
		return st.Blobs.Get(s.Delivered.Patch)
	}
	repo, err := st.Repo(ctx, s)
	if err != nil {
		return nil, err
	}
	return repo.PatchFile(ctx, c.Origin, c.Tree)
}

// What a candidate is while it has no final verdict.
const (
	unfinished policy.Verdict = "unfinished"
	unapproved policy.Verdict = "unapproved"
)
