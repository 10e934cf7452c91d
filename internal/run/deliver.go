package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/belay/belay/internal/checker/receipt"
	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/disk"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/policy"
)

// deliver writes the patch and its receipt.
func (r *Run) deliver(ctx context.Context, try *Try) error {
	if err := r.openResources(ctx); err != nil {
		return err
	}

	s, repo, st := r.state, r.resources.Repo, r.store
	done := &Delivered{Tree: try.Tree()}
	from, to, err := repo.Cleaned(ctx, s.Contract.Origin, done.Tree)
	if err != nil {
		return err
	}
	done.Patch, err = putDiff(ctx, st.Blobs, repo, from, to)
	if err != nil {
		return err
	}

	// The two differ only for files under a git filter, which "git apply" wants cleaned and a recheck does not.
	exact := done.Patch
	if from != s.Contract.Origin || to != done.Tree {
		exact, err = putDiff(ctx, st.Blobs.Local(), repo, s.Contract.Origin, done.Tree)
		if err != nil {
			return err
		}
	}

	changes, err := repo.Changes(ctx, s.Contract.Origin, done.Tree)
	if err != nil {
		return err
	}
	for _, c := range changes {
		done.Files = append(done.Files, FileChange{c.Path, c.Added, c.Deleted})
	}

	facts := receipt.Facts{RunID: s.ID, Task: s.Spec.Task, Contract: s.Contract, Report: s.finalReport(try),
		Patch: exact,
		Maker: receipt.Maker{Engine: try.Engine, Model: try.Model, EffortRequested: string(try.Rung.Effort),
			EffortAchieved: string(try.Achieved), Shape: string(try.Shape)},
		Author: s.authorOf(try), Review: s.reviewOf(try), Earlier: s.Earlier, Message: try.Worked.Message,
		Judge: try.JudgedBy, JudgeModel: try.Judgement.Model, JudgeSameModel: try.Judgement.SameModel,
		Approvals: slices.Concat(s.Approvals, try.Approvals), CostUSD: s.Spend.CostUSD,
		CostEstimated: s.Spend.Estimated, Version: st.Version, Blobs: st.Blobs}
	done.Receipt, err = st.Blobs.PutWritten(func(w io.Writer) error { return receipt.Write(w, facts) })
	if err != nil {
		return err
	}

	if err := st.exportResult(s.ID, done); err != nil {
		return err
	}
	return r.record(ctx, done)
}

func putDiff(
	ctx context.Context, blobs blob.Store, repo *workspace.Repo, from, to workspace.Tree,
) (blob.Digest, error) {
	return blobs.PutWritten(func(w io.Writer) error { return repo.WriteDiff(ctx, w, from, to) })
}

// exportResult writes a verified run's patch and receipt under names that a person can use.
func (st *Store) exportResult(id string, d *Delivered) error {
	export := func(digest blob.Digest, path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(st.Blobs.Copy(file, digest), file.Close()); err != nil {
			return errors.Join(err, os.Remove(path))
		}

		return nil
	}

	err := errors.Join(os.MkdirAll(st.dir(id), 0o700),
		export(d.Patch, st.patchPath(id)), export(d.Receipt, st.receiptPath(id)))
	return disk.Explain(st.Home, err)
}

// Receipt reads a verified run's receipt.
func (st *Store) Receipt(s *State) (*receipt.Statement, error) {
	file, err := st.Blobs.Open(s.Delivered.Receipt)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return receipt.Read(file, st.Blobs.Local(), receipt.Parse)
}

// Candidate is a tree that a run produced, as a change to the user's tree.
type Candidate struct {
	Origin, Tree workspace.Tree
	Attempt      int
	// Verdict is Verified only for the tree that the run delivered.
	Verdict policy.Verdict
}

// Candidate is the tree of a run's attempt n. With n zero it is the verified tree, else
// the tests that await approval, else that of an attempt whose rewritten tests do, else the closest attempt's.
func (st *Store) Candidate(s *State, n int) (Candidate, error) {
	if err := st.RequireUnexpired(s); err != nil && (s.Delivered == nil || n != 0 && n != s.openTry().N) {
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
	case s.Spec.EditTests && s.lastRewriter() != nil:
		try = s.lastRewriter()
	case s.Contract == nil && len(s.Drafts) > 0:
		return Candidate{Origin: s.Spec.Origin, Tree: s.Drafts[len(s.Drafts)-1].Tree, Verdict: unapproved}, nil
	}

	if try == nil || try.Tree() == "" || try.Tree() == s.Contract.Origin {
		return Candidate{},
			refusal.Errorf("run %s is %s and has no change to show there; `belay explain %[1]s` says what happened",
				s.ID, s.Status)
	}

	c := Candidate{Origin: s.Contract.Origin, Tree: try.Tree(), Attempt: try.N,
		Verdict: cmp.Or(try.Verdict, unfinished)}
	if c.Verdict == policy.Verified && s.Delivered == nil {
		c.Verdict = unapproved
	}

	return c, nil
}

// Rewrite is an attempt's change to existing tests, as a change to the contract's own.
// With n zero it is the latest, or a disputed test if there is one.
func (st *Store) Rewrite(s *State, n int) (Candidate, error) {
	if err := st.RequireUnexpired(s); err != nil {
		return Candidate{}, err
	}

	for _, o := range slices.Backward(s.disputed) {
		if n == 0 {
			return Candidate{Origin: o.try.Tree(), Tree: o.Tree, Attempt: o.try.N, Verdict: unapproved}, nil
		}
	}

	for _, try := range slices.Backward(s.Attempts()) {
		if (n == 0 || n == try.N) && !try.Outdated && try.Checked != nil && try.Checked.Report.Rewrite != nil {
			tests := try.Checked.Report.Rewrite.Tests
			return Candidate{Origin: s.Contract.Base, Tree: tests, Attempt: try.N, Verdict: unapproved}, nil
		}
	}

	return Candidate{}, refusal.Errorf("run %s left out no change to existing tests; `belay diff %[1]s` shows its patch",
		s.ID)
}

// Diff is a candidate as a patch for "git apply". A verified one needs no repository.
func (st *Store) Diff(ctx context.Context, s *State, c Candidate) ([]byte, error) {
	digest, err := st.DiffBlob(ctx, s, c)
	if err != nil {
		return nil, err
	}
	return st.Blobs.Get(digest)
}

// DiffBlob is Diff as a blob, which can be read in bounded memory.
func (st *Store) DiffBlob(ctx context.Context, s *State, c Candidate) (blob.Digest, error) {
	if c.Verdict == policy.Verified {
		return s.Delivered.Patch, nil
	}

	repo, err := st.Repo(ctx, s)
	if err != nil {
		return "", err
	}
	from, to, err := repo.Cleaned(ctx, c.Origin, c.Tree)
	if err != nil {
		return "", err
	}
	return putDiff(ctx, st.Blobs.Local(), repo, from, to)
}

// What a candidate is while it has no final verdict.
const (
	unfinished policy.Verdict = "unfinished"
	unapproved policy.Verdict = "unapproved"
)
