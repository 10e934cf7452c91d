package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/checker"
	"github.com/belay/belay/internal/checker/contract"
	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/ship"
	"github.com/belay/belay/internal/web/diff"
)

type runPart struct {
	run.Explanation
	Head   head
	Ladder ladder
	// Candidate is the verified tree, or else the closest. Its Tree is empty when there is none.
	Candidate run.Candidate
	// Checks are those of the verified attempt.
	Checks checks
	Frozen *contract.Contract
	Base   checker.Report
}

// head is what a run and a goal have in common.
type head struct {
	run.Summary
	// Brief is the whole task, where its title leaves some out.
	Brief   string
	Took    time.Duration
	Trouble string
	Ask     *ask
}

// ask is a gate as a form.
type ask struct {
	*run.Gate
	// Budget is the new total that the form starts with.
	Budget float64
}

// Takes reports whether the gate accepts a kind of answer.
func (a ask) Takes(kind string) bool { return slices.Contains(a.Accepts, kind) }

// Offers reports whether the gate suggests an answer, given as it is typed after "--".
func (a ask) Offers(answer string) bool {
	return slices.Contains(a.Commands, "belay answer "+a.ID+" --"+answer)
}

// Consent reports whether approving runs a deployment's commands.
func (a ask) Consent() bool { return a.Subject == ship.AboutConsent }

func (s *Server) head(summary run.Summary, task string) head {
	h := head{Summary: summary, Took: summary.Updated.Sub(summary.Created)}
	if strings.TrimSpace(task) != title(task) {
		h.Brief = task
	}
	if h.Trouble = summary.Error; h.Trouble == "" && summary.Status.Final() {
		h.Trouble = s.carrier.trouble(summary.ID)
	}
	if summary.Gate != nil {
		h.Ask = &ask{summary.Gate, max(2*summary.BudgetUSD, 1)}
	}
	return h
}

func (s *Server) run(r *http.Request) (part, error) {
	state, err := s.Store.Load(r.Context(), r.PathValue("id"))
	if err != nil {
		return part{}, err
	}
	version := fmt.Sprint(state.ID, state.Seq, state.Status, s.carrier.trouble(state.ID))
	return part{template: "run", version: version, build: func() (any, error) {
		p := runPart{Explanation: s.Store.Explain(state), Frozen: state.Contract, Base: state.Base}
		p.Head, p.Ladder = s.head(p.Summary, state.Spec.Task), s.ladder(state, p.Attempts)
		p.Candidate, _ = s.Store.Candidate(state, 0) // a run need not have one
		if state.Delivered != nil {
			p.Checks = p.Ladder.Rungs[len(p.Ladder.Rungs)-1].Checked
		}
		return p, nil
	}}, nil
}

func (s *Server) diff(r *http.Request) (part, error) {
	state, err := s.Store.Load(r.Context(), r.PathValue("id"))
	if err != nil {
		return part{}, err
	}
	attempt, _ := strconv.Atoi(r.FormValue("attempt")) // anything else means the run's own candidate
	candidate, err := s.Store.Candidate(state, attempt)
	if err != nil {
		return part{}, err
	}
	patch, err := s.Store.Diff(r.Context(), state, candidate)
	if err != nil {
		return part{}, err
	}
	parsed, err := diff.Parse(string(patch))
	return part{template: "patch", data: parsed}, err
}

// maxText bounds a log or a request on the page, which then shows its head and tail.
const maxText = 256 << 10

// text shows a request or a log. It serves only what the run's own events name, and so never a holdout.
func (s *Server) text(r *http.Request) (part, error) {
	state, err := s.Store.Load(r.Context(), r.PathValue("id"))
	if err != nil {
		return part{}, err
	}
	digest := blob.Digest(r.PathValue("digest"))
	if !names(state, digest) {
		return part{}, refusal.Errorf("run %s has no such log; `belay explain %[1]s --json` lists its logs", state.ID)
	}
	if err := s.Store.Whole(state); err != nil {
		return part{}, err
	}
	data, err := s.Store.Blobs.Get(digest)
	return part{template: "text", data: text.Clip(readable(data), maxText)}, err
}

func names(s *run.State, digest blob.Digest) bool {
	return slices.ContainsFunc(s.Calls, func(c *run.Called) bool { return c.Request == digest || c.Log == digest }) ||
		slices.ContainsFunc(s.Tries, func(try *run.Try) bool {
			return try.Checked != nil && slices.ContainsFunc(try.Checked.Report.Steps, func(step checker.Step) bool { return step.Log == digest })
		})
}
