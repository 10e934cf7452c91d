package web

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/belay/belay/internal/host/ledger"
	"github.com/belay/belay/internal/run"
)

// The list grows by a page at a time, up to its limit.
const (
	listPage  = 100
	listLimit = 5000
)

type listPart struct {
	Groups []group
	// Waiting counts the open gates. More is the limit that would show older runs, if there are any.
	Waiting, More int
}

type group struct {
	Title string
	Runs  []run.Summary
}

// list puts what needs a person first. An open gate shows however old it is.
func (s *Server) list(r *http.Request) (part, error) {
	limit, _ := strconv.Atoi(r.FormValue("limit")) // anything else means the first page
	limit = min(max(limit, listPage), listLimit)
	parked, err := s.Store.List(r.Context(), ledger.Filter{Status: string(run.Parked), Limit: listLimit})
	if err != nil {
		return part{}, err
	}
	newest, err := s.Store.List(r.Context(), ledger.Filter{Except: string(run.Refused), Limit: limit + 1})
	if err != nil {
		return part{}, err
	}
	l := listPart{Waiting: len(parked)}
	if len(newest) > limit {
		if newest = newest[:limit]; limit < listLimit {
			l.More = 2 * limit
		}
	}
	waiting, working, earlier := group{"Needs you", parked}, group{Title: "In progress"}, group{Title: "Earlier"}
	for _, summary := range newest {
		switch {
		case slices.ContainsFunc(parked, func(p run.Summary) bool { return p.ID == summary.ID }):
		case summary.Status == run.Parked:
			waiting.Runs = append(waiting.Runs, summary)
		case summary.Status.Final() || summary.Status == run.Interrupted:
			earlier.Runs = append(earlier.Runs, summary)
		default:
			working.Runs = append(working.Runs, summary)
		}
	}
	l.Groups = slices.DeleteFunc([]group{waiting, working, earlier}, func(g group) bool { return len(g.Runs) == 0 })
	return part{template: "list", data: l}, nil
}
