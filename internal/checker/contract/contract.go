// Package contract owns what a run is held to: the user's terms, the base
// tree, the protected paths and the base's test results, under one digest.
package contract

import (
	"encoding/json"
	"time"

	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/workspace"
)

// What a term that is left at zero means.
const (
	DefaultK       = 3
	DefaultTimeout = 20 * time.Minute
)

// Terms are what the user asked for. Commands run in the folder where the user stood.
type Terms struct {
	Verify     string `json:"verify"`
	Regression string `json:"regression,omitempty"`
	Check      string `json:"check,omitempty"`
	Setup      string `json:"setup,omitempty"`
	Format     string `json:"format,omitempty"`
	// Regenerate is run by the checker, which keeps what it writes to RegeneratePaths.
	Regenerate      string   `json:"regenerate,omitempty"`
	RegeneratePaths []string `json:"regenerate_paths,omitempty"`
	// Targets name the red tests that must pass. With none, all must.
	Targets []string `json:"targets,omitempty"`
	// Protect adds globs to the read-only paths. One that starts with "!" exempts paths.
	Protect []string `json:"protect,omitempty"`
	// HoldoutDir is absolute. It is read once, at the freeze.
	HoldoutDir string `json:"holdout_dir,omitempty"`
	K          int    `json:"k"`
	Refactor   bool   `json:"refactor,omitempty"`
	// Timeout bounds one test command.
	Timeout time.Duration `json:"timeout_ns"`
}

// Contract is frozen before work starts and never changes.
type Contract struct {
	Terms `json:"terms"`
	// Origin is the user's tree: patches are diffs from it. Base is where work
	// starts: Origin, plus approved tests, plus the tracked changes of the setup.
	Origin workspace.Tree `json:"origin"`
	Base   workspace.Tree `json:"base"`
	// Layer names what the setup installed.
	Layer string `json:"layer,omitempty"`
}

// Digest covers every field of the contract.
func (c *Contract) Digest() blob.Digest {
	data, _ := json.Marshal(c) // plain data always marshals
	return blob.Sum(data)
}
