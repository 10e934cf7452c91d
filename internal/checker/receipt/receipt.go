// Package receipt writes and reads the in-toto statement that goes with a verified patch.
package receipt

import (
	"github.com/belay/belay/internal/checker"
	"github.com/belay/belay/internal/checker/contract"
	"github.com/belay/belay/internal/host/blob"
)

// Facts are what a run knows once its patch is verified.
type Facts struct {
	RunID, Task string
	Contract    *contract.Contract
	Report      checker.Report
	// Patch is the diff from the contract's origin to the report's tree.
	Patch []byte
	Maker Maker
	// Judge names the engine that read the diff and did not veto it, if one did.
	Judge string
	// Approvals say what a person approved.
	Approvals     []string
	CostUSD       float64
	CostEstimated bool
	Version       string
	// Blobs holds the base's uncommitted work, which the receipt carries to another clone.
	Blobs blob.Store
}

// Maker is who wrote the patch.
type Maker struct {
	Engine          string `json:"engine"`
	Model           string `json:"model,omitempty"`
	EffortRequested string `json:"effort_requested"`
	EffortAchieved  string `json:"effort_achieved"`
	Shape           string `json:"shape"`
}
