// Package checker judges a candidate tree against a frozen contract, in a
// place that the worker never had.
package checker

import (
	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/workspace"
)

// Env is where the checker works.
type Env struct {
	Repo *workspace.Repo
	// Ground must hide the holdout's folder.
	Ground *site.Ground
	Blobs  blob.Store
	// Home is belay's state folder, which keeps the base's results.
	Home string
	// Progress, if set, is told of each slow step.
	Progress func(string)
}
