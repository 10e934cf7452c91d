package ship

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/checker/receipt"
	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/run"
)

// predicateType names the form of a goal's receipt.
const predicateType = "https://github.com/belay/belay/goal-receipt/v1"

// attested is what belay attests of a goal.
type attested struct {
	Goal   string         `json:"goal"`
	Task   string         `json:"task"`
	Belay  string         `json:"belay"`
	Spec   string         `json:"spec,omitempty"`
	Origin workspace.Tree `json:"origin"`
	Branch string         `json:"branch,omitempty"`
	Commit string         `json:"commit,omitempty"`
	// Independent says that whoever wrote the tests and reviewed built nothing.
	Designer    string         `json:"designer"`
	Independent bool           `json:"independent"`
	Evidence    []string       `json:"evidence"`
	Items       []attestedItem `json:"items"`
	Waived      []string       `json:"waived_items,omitempty"`
	Reviews     []Reviewed     `json:"reviews"`
	Approvals   []Approval     `json:"approvals"`
	Deployments []*Deployment  `json:"deployments,omitempty"`
	run.Spend
}

// attestedItem is one merge. Receipt is the digest of its run's own, which `belay recheck` can repeat.
type attestedItem struct {
	ID       string         `json:"id"`
	Title    string         `json:"title"`
	Verify   string         `json:"verify"`
	Tests    []string       `json:"tests,omitempty"`
	Approval string         `json:"approval"`
	Run      string         `json:"run,omitempty"`
	BuiltBy  string         `json:"built_by,omitempty"`
	Receipt  blob.Digest    `json:"receipt,omitempty"`
	Tree     workspace.Tree `json:"tree"`
	Merge    []string       `json:"merge_evidence"`
}

// receiptOf writes an in-toto statement whose subjects are the patch and the tree that it makes.
func receiptOf(st *run.Store, s *State) ([]byte, error) {
	p := attested{Goal: s.ID, Task: s.Spec.Task, Belay: st.Version, Spec: s.Design, Origin: s.Spec.Origin, Commit: s.Delivered.Commit,
		Designer: s.Designer, Independent: !s.Solo, Evidence: s.evidence(), Reviews: s.Reviews, Approvals: s.Approvals, Deployments: s.Deployments, Spend: s.spend()}
	if p.Commit != "" {
		p.Branch = s.Branch
	}
	for _, m := range s.Merges {
		w := s.item(m.Item)
		item := attestedItem{ID: w.ID, Title: w.Title, Verify: w.Verify, Tests: w.Paths, Approval: w.Approval, Run: w.Run, Tree: m.Tree, Merge: m.Evidence}
		if c := s.child(w.Run); c != nil {
			item.BuiltBy, item.Receipt = c.engine(), c.Receipt
		}
		p.Items = append(p.Items, item)
	}
	p.Waived = s.waived()
	data, err := json.MarshalIndent(struct {
		Type          string            `json:"_type"`
		Subject       []receipt.Subject `json:"subject"`
		PredicateType string            `json:"predicateType"`
		Predicate     attested          `json:"predicate"`
	}{receipt.StatementType, []receipt.Subject{
		{Name: "patch", Digest: map[string]string{"sha256": string(s.Delivered.Patch)}},
		{Name: "tree", Digest: map[string]string{"gitTree": string(s.Head)}},
	}, predicateType, p}, "", "  ")
	return append(data, '\n'), err
}

func (c *Child) engine() string {
	if len(c.Attempts) == 0 {
		return ""
	}
	return c.Attempts[len(c.Attempts)-1].Engine
}

func (s *State) waived() (ids []string) {
	for _, w := range s.Items {
		if w.Status == ItemWaived {
			ids = append(ids, w.ID)
		}
	}
	return ids
}

// evidence says in short phrases what a delivered goal rests on, and what it lacks.
func (s *State) evidence() []string {
	list := []string{fmt.Sprintf("%d of %d items merged and verified together", len(s.Merges), len(s.Items))}
	switch r := s.Reviews[len(s.Reviews)-1]; {
	case r.Waived:
		list = append(list, "review waived by the user")
	case r.Advisory:
		list = append(list, fmt.Sprintf("advisory review only: %s is the one engine, and reviewed what it built", r.Engine))
	default:
		list = append(list, fmt.Sprintf("approved in review by %s, which built nothing", r.Engine))
	}
	if slices.ContainsFunc(s.Approvals, func(a Approval) bool { return a.By == byYes }) {
		list = append(list, "design accepted under --yes")
	}
	return list
}
